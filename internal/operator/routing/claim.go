package routing

import (
	"reflect"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// claim says which Ingresses and Gateways a fleet serves.
type claim struct {
	resource *v1alpha1.NginxIngressController
	// denied is set when the class belongs to someone else.
	denied bool
	rule   selection.Rule
	// badSelector says why the rule takes no namespace.
	badSelector error
	// gatewaysDenied is set when the GatewayClass belongs to someone else.
	gatewaysDenied bool
	// virtual is for a Gateway that has no fleet yet, or may have none. It is translated for its status and ports, and has no feed.
	virtual bool
	// awaitsListing keeps the pipeline from starting until Gateway API has been listed. An earlier feed would take the
	// Gateways' routes from the pods.
	awaitsListing bool
	// paused and ingressesOnly say why a kind that the fleet needs cannot be read. The first keeps the pipeline from
	// starting; one that has started goes on with the objects that it has seen. With the second, the fleet serves no Gateway.
	paused, ingressesOnly string
}

// claimsOf returns the claim of every fleet, oldest first, and then the virtual ones.
func claimsOf(objects *cache.Cache, listing *cache.Listing, opts Options) []claim {
	var claims []claim
	wanted, wantedForGateways := map[string]bool{}, map[string]bool{opts.GatewayClass: true}
	own := map[string]bool{}
	for _, resource := range objects.Fleets() {
		if resource.Spec.OfOneGateway() {
			if fleet.MadeForGateway(resource) {
				claims = append(claims, ownClaim(resource))
				own[resource.Name] = true
			}
			continue
		}
		isDenied := func(name string) (denied bool) {
			switch class := objects.Class(name); {
			case resource.SharesClass():
			case class == nil:
				// The class is about to be made, or made again, and routes must not go meanwhile.
				denied, wanted[name] = wanted[name], true
			default:
				denied = !belongsTo(class, resource)
			}
			return denied
		}
		c := claim{resource: resource, denied: isDenied(resource.Class())}
		c.rule, c.badSelector = selection.For(resource, false)
		c.rule.Additional = slices.DeleteFunc(c.rule.Additional, isDenied)
		for _, name := range append([]string{c.rule.Class}, c.rule.Additional...) {
			class := objects.Class(name)
			c.rule.Classless = c.rule.Classless || class != nil && selection.IsDefault(class)
		}
		if name := c.gatewayClass(); name != "" {
			class := objects.GatewayObject(classRef(name))
			c.gatewaysDenied = class == nil && wantedForGateways[name] || class != nil && !gateways.BelongsTo(class, resource)
			wantedForGateways[name] = true
		}
		claims = append(claims, c)
	}
	for _, gateway := range objects.GatewayObjects(object.Gateway, "") {
		if own[fleet.GatewayFleetName(gateway.GetNamespace(), gateway.GetName())] {
			continue
		}
		if plan := gateways.PlanOf(objects, gateway, opts.FleetNamespaces); plan != nil {
			c := ownClaim(plan.Wanted)
			c.virtual = true
			claims = append(claims, c)
		}
	}
	for i := range claims {
		claims[i].allowForUnreadable(objects, listing)
	}
	return claims
}

func ownClaim(resource *v1alpha1.NginxIngressController) claim {
	rule, _ := selection.For(resource, false) // It takes no Ingress, and reads no selector.
	return claim{resource: resource, rule: rule}
}

// pipelineName is the fleet's, or for a virtual one a name that no fleet can have.
func (c claim) pipelineName() string {
	if c.virtual {
		return c.resource.Name + " (planned)"
	}
	return c.resource.Name
}

func (c claim) gatewayClass() string {
	return ptr.Deref(c.resource.Spec.Gateway, v1alpha1.Gateway{}).ClassName
}

// ownGateway names the Gateway whose own the fleet is, if it is one's.
func (c claim) ownGateway() []object.Ref {
	if spec := &c.resource.Spec; spec.OfOneGateway() {
		return []object.Ref{{Kind: object.Gateway, Namespace: spec.Namespace, Name: spec.Gateway.Name}}
	}
	return nil
}

// granted is the resource without a GatewayClass that is someone else's, or whose Gateways cannot be read.
func (c claim) granted() *v1alpha1.NginxIngressController {
	if !c.gatewaysDenied && c.ingressesOnly == "" {
		return c.resource
	}
	resource := c.resource.DeepCopy()
	resource.Spec.Gateway = nil
	return resource
}

// belongsTo takes either of the two marks, so that one careless edit of the class takes no routes away. An adopted
// class still names the old controller.
func belongsTo(class *networkingv1.IngressClass, resource *v1alpha1.NginxIngressController) bool {
	owned := slices.ContainsFunc(class.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.Kind == v1alpha1.Kind && o.Name == resource.Name
	})
	labelled := labels.SelectorFromSet(fleet.Selector(resource)).Matches(labels.Set(class.Labels))
	return owned || labelled && class.Spec.Controller == fleet.Controller
}

func (c claim) covers(objects *cache.Cache, ingress *networkingv1.Ingress) bool {
	// Until a new namespace's labels are known, a selector that excludes some cannot be judged.
	set, known := objects.NamespaceLabels(ingress.Namespace)
	return !c.denied && (known || c.rule.Namespaces == nil) && c.rule.Takes(ingress, set)
}

func (c claim) same(other claim) bool {
	return other.resource != nil && c.resource.UID == other.resource.UID && c.resource.Generation == other.resource.Generation &&
		c.gatewaysDenied == other.gatewaysDenied && c.ingressesOnly == other.ingressesOnly &&
		(!c.virtual || reflect.DeepEqual(c.resource.Spec, other.resource.Spec)) &&
		c.denied == other.denied && c.rule.Classless == other.rule.Classless && slices.Equal(c.rule.Additional, other.rule.Additional) &&
		reflect.DeepEqual(c.resource.Status.Settings, other.resource.Status.Settings)
}
