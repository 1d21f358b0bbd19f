package gateway

import (
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Parent is a Gateway or a ListenerSet.
type Parent struct {
	merge.Origin
	generation int64
	gateway    object.Ref
	listeners  []*Listener
	// rejected are why none of its listeners counts. unresolved and ignored are a Gateway's.
	rejected, unresolved, ignored []finding
	insecure                      bool
	sets                          int32
}

// Listeners are all those of a fleet.
type Listeners struct {
	Parents map[object.Ref]*Parent
	// Holders are the listeners that hold a port and a hostname, by route.InTable.
	Holders map[string]*Listener
	// Open are the ports that serve, beyond those of the fleet's Ingresses, and Ports also those that are only held.
	Open     []route.Listener
	Ports    []v1alpha1.GatewayPort
	KeyVault []KeyVaultListener
}

// gateway is one Gateway while its listeners, and those of its sets, are read.
type gateway struct {
	*Translator
	*Parent
	Object   object.Ref
	spec     *gatewayv1.GatewaySpec
	objects  Reader
	identity *route.Certificate
	checks   map[string]*clientCheck
}

// Listeners reads the fleet's Gateways and their ListenerSets.
func (t *Translator) Listeners(objects Reader) *Listeners {
	all := &Listeners{Parents: map[object.Ref]*Parent{}, Holders: map[string]*Listener{}}
	ports, sets := t.newPorts(all), map[object.Ref][]*gatewayapi.Object{}
	for _, obj := range objects.GatewayObjects(object.ListenerSet, "") {
		if to := NamedParents(obj)[0]; !to.OfMesh {
			sets[to.Ref] = append(sets[to.Ref], obj)
		}
	}
	for _, obj := range oldestFirst(t.gateways(objects)) {
		g := &gateway{Translator: t, Parent: newParent(obj, obj.Ref()), Object: obj.Ref(), spec: &obj.Typed.(*gatewayv1.Gateway).Spec, objects: objects, checks: map[string]*clientCheck{}}
		all.Parents[g.Object] = g.Parent
		allowed := g.read(ports)
		for _, set := range oldestFirst(sets[g.Object]) {
			all.Parents[set.Ref()] = g.readSet(set, allowed, ports)
		}
	}
	ports.finish()
	return all
}

func (t *Translator) gateways(objects Reader) []*gatewayapi.Object {
	if t.isShared() {
		return slices.DeleteFunc(slices.Clone(objects.GatewayObjects(object.Gateway, "")), func(obj *gatewayapi.Object) bool {
			return string(obj.Typed.(*gatewayv1.Gateway).Spec.GatewayClassName) != t.Spec.Gateway.ClassName
		})
	}
	if obj := objects.GatewayObject(object.Ref{Kind: object.Gateway, Namespace: t.Backends.PodNamespace, Name: t.Spec.Gateway.Name}); obj != nil {
		return []*gatewayapi.Object{obj}
	}
	return nil
}

func oldestFirst(all []*gatewayapi.Object) []*gatewayapi.Object {
	return slices.SortedFunc(slices.Values(all), func(a, b *gatewayapi.Object) int { return older(originOf(a), originOf(b)) })
}

func newParent(obj *gatewayapi.Object, gateway object.Ref) *Parent {
	p := &Parent{Origin: originOf(obj), generation: obj.GetGeneration(), gateway: gateway}
	if obj.Unread != "" {
		p.rejected = []finding{unread(invalid, obj.Unread)}
	}
	return p
}

// read gives the namespaces whose ListenerSets the Gateway takes.
func (g *gateway) read(ports *ports) namespaces {
	g.readIdentity()
	if g.spec.DefaultScope == gatewayv1.GatewayDefaultScopeAll {
		g.ignored = []finding{find("", "spec.defaultScope", problem.NotSupported, "default Gateways are not supported, so only routes that name this one attach", "remove it")}
		g.ignored[0].Effect = problem.Unsupported
	}
	misplaced := g.checkShared()
	g.rejected = append(g.rejected, misplaced...)
	for i, given := range g.spec.Listeners {
		l := g.readListener(g.Object, i, given)
		l.holds = l.holds && misplaced == nil
		g.listeners = append(g.listeners, l)
	}
	ports.claim(g.Parent)

	from := ptr.Deref(ptr.Deref(g.spec.AllowedListeners, gatewayv1.AllowedListeners{}).Namespaces, gatewayv1.ListenerNamespaces{})
	allowed, found := readNamespaces("spec.allowedListeners.namespaces", ptr.Deref(from.From, gatewayv1.NamespacesFromNone), from.Selector, g.Object.Namespace)
	g.ignored = append(g.ignored, found...)
	return allowed
}

// checkShared rejects what only a fleet of its own can give. A Gateway that asks for an internal address must not be served on
// a public one.
func (g *gateway) checkShared() (found []finding) {
	if !g.isShared() {
		return nil
	}
	const fix = "remove it, or use the class tidegate, which gives each Gateway a fleet of its own"
	shares := fmt.Sprintf("the Gateways of the class %s share the pods and the address of fleet %s", g.spec.GatewayClassName, g.Fleet.Object.Name)
	if slices.ContainsFunc(g.spec.Addresses, func(a gatewayv1.GatewaySpecAddress) bool { return a.Value != "" }) {
		found = append(found, find("UnsupportedAddress", "spec.addresses", problem.NotAllowed, shares, fix))
	}
	if own := g.spec.Infrastructure; own != nil && (len(own.Labels)+len(own.Annotations) > 0 || own.ParametersRef != nil) {
		found = append(found, find("InvalidParameters", "spec.infrastructure", problem.NotAllowed, shares, fix))
	}
	return found
}

func (g *gateway) readSet(obj *gatewayapi.Object, allowed namespaces, ports *ports) *Parent {
	set := newParent(obj, g.Object)
	switch {
	case !allowed.has(set.Object.Namespace, g.objects):
		set.rejected = []finding{find("NotAllowed", "spec.parentRef", problem.NotAllowed, g.Object.String()+" allows no ListenerSet from this namespace",
			"allow the namespace in its spec.allowedListeners")}
		return set
	case g.whyNotAccepted() != nil:
		set.rejected = []finding{find("ParentNotAccepted", "spec.parentRef", problem.UnusableObject, g.Object.String()+" is not accepted", "see its status")}
		return set
	}
	for i, given := range obj.Typed.(*gatewayv1.ListenerSet).Spec.Listeners {
		set.listeners = append(set.listeners, g.readListener(set.Object, i, gatewayv1.Listener(given)))
	}
	ports.claim(set)
	if set.whyNotAccepted() == nil {
		g.sets++
	}
	return set
}

// RoutesAlike reports whether routes attach to both in the same way. Either may be nil.
func (p *Parent) RoutesAlike(other *Parent) bool {
	return p != nil && other != nil && reflect.DeepEqual(p.listeners, other.listeners) && slices.Equal(p.rejected, other.rejected)
}

// idle are the findings of the listeners that do not count: for a Gateway those that are not accepted, and for a set all that
// do not serve.
func (p *Parent) idle() (found []finding) {
	for _, l := range p.listeners {
		if len(l.rejected) > 0 || p.Object.Kind == object.ListenerSet && !l.serves() {
			found = append(found, l.whyIdle()[0].as(listenersNotValid))
		}
	}
	return found
}

func (p *Parent) whyNotAccepted() []finding {
	switch idle := p.idle(); {
	case p.rejected != nil:
		return p.rejected
	case len(p.listeners) == 0:
		return []finding{noListeners}
	case len(idle) == len(p.listeners):
		return idle
	}
	return nil
}

var noListeners = find(listenersNotValid, "spec.listeners", problem.InvalidValue, "there are no listeners", "add a listener")

// Status is told how many routes are attached to each listener.
func (p *Parent) Status(attached func(Section) int) *Status {
	status, c := &Status{Generation: p.generation, ListenerSets: p.sets}, conditions{generation: p.generation}
	rejected := p.whyNotAccepted()
	if idle := p.idle(); rejected == nil && idle != nil {
		c.add(accepted, metav1.ConditionTrue, listenersNotValid, message(idle))
	} else {
		c.unless(accepted, rejected)
	}
	unresolved := slices.Clone(p.unresolved)
	for _, l := range p.listeners {
		status.Listeners = append(status.Listeners, l.status(p.generation, attached(l.Section)))
		for _, f := range l.unresolved {
			unresolved = append(unresolved, f.as("ListenersNotResolved"))
		}
	}
	switch {
	case p.Object.Kind == object.ListenerSet:
		c.unless(programmed, rejected)
	case rejected != nil:
		c.unless(programmed, []finding{rejected[0].as(invalid)})
	case p.sets == 0 && !slices.ContainsFunc(p.listeners, (*Listener).serves):
		c.unless(programmed, p.listeners[0].whyIdle())
	default:
		c.unless(programmed, nil)
	}
	if p.Object.Kind == object.Gateway {
		c.unless(resolvedRefs, unresolved)
	}
	if p.insecure {
		c.add("InsecureFrontendValidationMode", metav1.ConditionTrue, "ConfigurationChanged", "clients without a valid certificate are allowed")
	}
	status.Conditions = c.list
	return status
}

// Problems are its own and its listeners'.
func (p *Parent) Problems() []problem.Problem {
	problems := problemsOf(p.Object, p.rejected, p.unresolved, p.ignored)
	if p.rejected == nil && len(p.listeners) == 0 {
		problems = append(problems, problemsOf(p.Object, []finding{noListeners})...)
	}
	for _, l := range p.listeners {
		problems = append(problems, problemsOf(p.Object, l.rejected, l.unresolved)...)
	}
	return problems
}
