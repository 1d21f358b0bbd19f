package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/input/snapshot"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Gateway is the status of one Gateway, as the operator has written it.
type Gateway struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Class     string `json:"class"`
	// Fleet is empty while it has none.
	Fleet      string   `json:"fleet,omitempty"`
	Addresses  []string `json:"addresses,omitempty"`
	Programmed bool     `json:"programmed"`
	// Warnings are the conditions that need attention.
	Warnings []string `json:"warnings,omitempty"`
	// Listeners include those of its ListenerSets.
	Listeners []Listener `json:"listeners"`
	// Troubled are its ListenerSets, routes and policies that have warnings.
	Troubled []ObjectWarnings `json:"troubled"`
}

// Listener is the status of one listener.
type Listener struct {
	Name string `json:"name"`
	// ListenerSet is NAMESPACE/NAME, or empty for the Gateway's own.
	ListenerSet string   `json:"listenerSet,omitempty"`
	Port        int32    `json:"port"`
	Protocol    string   `json:"protocol"`
	Hostname    string   `json:"hostname,omitempty"`
	Routes      int32    `json:"routes"`
	Warnings    []string `json:"warnings,omitempty"`
}

// ObjectWarnings are those of an object that is not accepted, or not served in full.
type ObjectWarnings struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Warnings  []string `json:"warnings"`
}

// gatewayAPI reads what it can, and says what it could not. Fleets are worth showing either way.
func (c *Cluster) gatewayAPI(ctx context.Context) (objects *manifest.Set, unseen string) {
	live, err := snapshot.Read(ctx, c.config, snapshot.Request{Gateways: true, Progress: func(string, int) {}})
	switch {
	case err != nil:
		return manifest.NewSet(), err.Error()
	case live.Unseen != nil:
		unseen = "you do not have permission to list " + strings.Join(live.Unseen, ", ")
	}
	return live.Set, unseen
}

// gateways lists the Gateways of some fleets, and with fleetless also those of Tidegate's classes that have no fleet.
// clean redacts each message.
func (c *Cluster) gateways(objects *manifest.Set, fleets []v1alpha1.NginxIngressController, fleetless bool, clean func(string) string) []Gateway {
	all, classes := []Gateway{}, preview.Input{Set: objects}.Classes()
	w := warner{clean}
	// places has the index in all for each Gateway and each ListenerSet.
	places := map[object.Ref]int{}
	for _, obj := range objects.AllOfGatewayAPI(object.Gateway) {
		live := obj.GatewayValue().Typed.(*gatewayv1.Gateway)
		g := Gateway{Namespace: obj.Namespace, Name: obj.Name, Class: preview.ClassOf(obj), Listeners: []Listener{}, Troubled: []ObjectWarnings{}}
		g.Fleet = c.fleetOf(g, fleets)
		if g.Fleet == "" && (!fleetless || !classes.Ours(g.Class)) {
			continue
		}
		g.Programmed = meta.IsStatusConditionTrue(live.Status.Conditions, string(gatewayv1.GatewayConditionProgrammed))
		g.Warnings = w.ofObject(live.Status.Conditions, live.Generation)
		for _, address := range live.Status.Addresses {
			g.Addresses = append(g.Addresses, address.Value)
		}
		for _, l := range live.Spec.Listeners {
			g.Listeners = append(g.Listeners, w.listener(l, live.Status.Listeners))
		}
		places[obj.Ref()] = len(all)
		all = append(all, g)
	}
	addWarnings := func(at int, obj *manifest.Object, warnings []string) {
		if len(warnings) > 0 {
			all[at].Troubled = append(all[at].Troubled, ObjectWarnings{obj.Kind, obj.Namespace, obj.Name, warnings})
		}
	}
	for _, obj := range objects.AllOfGatewayAPI(object.ListenerSet) {
		live, parent := obj.GatewayValue().Typed.(*gatewayv1.ListenerSet), gateway.NamedParents(obj.GatewayValue())[0]
		if at, ours := places[parent.Ref]; ours && parent.Kind == object.Gateway {
			places[obj.Ref()] = at
			all[at].Listeners = append(all[at].Listeners, w.listenersOf(live)...)
			addWarnings(at, obj, w.ofObject(live.Status.Conditions, live.Generation))
		}
	}
	for _, obj := range objects.AllOfGatewayAPI(append(slices.Clone(gatewayapi.RouteKinds), object.BackendTLSPolicy)...) {
		for at, warnings := range w.byGateway(obj, places) {
			addWarnings(at, obj, slices.Compact(warnings))
		}
	}
	return all
}

func (c *Cluster) fleetOf(g Gateway, fleets []v1alpha1.NginxIngressController) string {
	for i := range fleets {
		r := &fleets[i]
		if of := r.Spec.Gateway; of != nil && (of.ClassName == g.Class || of.Name == g.Name && fleet.Namespace(r, c.namespace) == g.Namespace) {
			return r.Name
		}
	}
	return ""
}

// warner describes the conditions that need attention.
type warner struct{ clean func(string) string }

// badIfTrue are the conditions that report a problem when they are True. All others do when they are not.
var badIfTrue = []string{"Conflicted", "PartiallyInvalid", "OverlappingTLSConfig", "InsecureFrontendValidationMode"}

const notSeen = "the operator has not processed the latest spec yet; check that it is running"

func (w warner) of(conditions []metav1.Condition) (warnings []string) {
	var said []string
	for _, c := range conditions {
		good := c.Status == metav1.ConditionTrue && c.Reason != string(gatewayv1.GatewayReasonListenersNotValid)
		if slices.Contains(badIfTrue, c.Type) {
			good = c.Status == metav1.ConditionFalse
		}
		if text := cmp.Or(c.Message, c.Reason); !good && !slices.Contains(said, text) {
			said = append(said, text)
			warnings = append(warnings, fmt.Sprintf("%s is %s (%s): %s", c.Type, c.Status, c.Reason, strings.ReplaceAll(w.clean(text), "\n", ". ")))
		}
	}
	return warnings
}

func (w warner) ofObject(conditions []metav1.Condition, generation int64) []string {
	if !slices.ContainsFunc(conditions, func(c metav1.Condition) bool { return c.ObservedGeneration == generation }) {
		return append([]string{notSeen}, w.of(conditions)...)
	}
	return w.of(conditions)
}

func (w warner) listener(given gatewayv1.Listener, statuses []gatewayv1.ListenerStatus) Listener {
	l := Listener{Name: string(given.Name), Port: given.Port, Protocol: string(given.Protocol), Hostname: string(ptr.Deref(given.Hostname, ""))}
	for _, status := range statuses {
		if status.Name == given.Name {
			l.Routes, l.Warnings = status.AttachedRoutes, w.of(status.Conditions)
		}
	}
	return l
}

func (w warner) listenersOf(set *gatewayv1.ListenerSet) (listeners []Listener) {
	var statuses []gatewayv1.ListenerStatus
	for _, status := range set.Status.Listeners {
		statuses = append(statuses, gatewayv1.ListenerStatus{Name: status.Name, AttachedRoutes: status.AttachedRoutes, Conditions: status.Conditions})
	}
	for _, entry := range set.Spec.Listeners {
		l := w.listener(gatewayv1.Listener{Name: entry.Name, Hostname: entry.Hostname, Port: entry.Port, Protocol: entry.Protocol}, statuses)
		l.ListenerSet = set.Namespace + "/" + set.Name
		listeners = append(listeners, l)
	}
	return listeners
}

// byGateway groups the warnings of a route or a policy by the index of each parent's Gateway.
func (w warner) byGateway(obj *manifest.Object, places map[object.Ref]int) map[int][]string {
	var live struct {
		Status struct {
			Parents   []gatewayv1.RouteParentStatus    `json:"parents"`
			Ancestors []gatewayv1.PolicyAncestorStatus `json:"ancestors"`
		} `json:"status"`
	}
	_ = obj.Decode(&live) // It has been read into its own type already.
	entries := live.Status.Parents
	for _, a := range live.Status.Ancestors {
		entries = append(entries, gatewayv1.RouteParentStatus{ParentRef: a.AncestorRef, ControllerName: a.ControllerName, Conditions: a.Conditions})
	}
	warnings, hasStatus := map[int][]string{}, map[object.Ref]bool{}
	for _, entry := range entries {
		ref := entry.ParentRef
		parent := object.Ref{Kind: string(ptr.Deref(ref.Kind, object.Gateway)), Namespace: cmp.Or(string(ptr.Deref(ref.Namespace, "")), obj.Namespace), Name: string(ref.Name)}
		if at, ours := places[parent]; ours && entry.ControllerName == v1alpha1.GatewayController {
			hasStatus[parent] = true
			warnings[at] = append(warnings[at], w.ofObject(entry.Conditions, obj.GatewayValue().GetGeneration())...)
		}
	}
	for _, parent := range gateway.NamedParents(obj.GatewayValue()) {
		if at, ours := places[parent.Ref]; ours && !parent.OfMesh && !hasStatus[parent.Ref] {
			warnings[at] = append(warnings[at], "it has no status for "+parent.String()+" yet")
		}
	}
	return warnings
}
