package routing

import (
	"bytes"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

const (
	routesCurrentReason = `{.status.conditions[?(@.type=="RoutesCurrent")].reason}`
	classReadyReason    = `{.status.conditions[?(@.type=="GatewayClassReady")].reason}`
	resolvedReason      = `{.status.parents[*].conditions[?(@.type=="ResolvedRefs")].reason}`
)

// leaderWithout starts a leader whose ClusterRole lacks some resources, until grant is called.
func (s scene) leaderWithout(denied ...string) (r replica, grant func()) {
	all := []string{"*"}
	resources := []string{"customresourcedefinitions"}
	for _, kind := range gatewayapi.Kinds {
		resources = append(resources, kind.Resource, kind.Resource+"/status")
	}
	resources = slices.DeleteFunc(resources, func(resource string) bool { return slices.Contains(denied, resource) })
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}, Rules: []rbacv1.PolicyRule{
		{APIGroups: all, Resources: resources, Verbs: all},
		{APIGroups: []string{"", "networking.k8s.io", "discovery.k8s.io", v1alpha1.GroupVersion.Group}, Resources: all, Verbs: all},
	}}
	cluster.Create(s, role, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.namespace}},
	})
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = s.namespace
	r = s.replica(config, Options{})
	operatortest.Run(s, r.Lead)
	return r, func() { s.update(role, func() { role.Rules[0].Resources = all }) }
}

// sharedFleet makes a fleet with the Ingress NAME-ingress and the HTTPRoute NAME.
func (s scene) sharedFleet(name string) (fleet, httpRoute *unstructured.Unstructured) {
	resource := s.fleet(name, spec{Gateway: &v1alpha1.Gateway{ClassName: name}})
	cluster.Apply(s, s.namespace, "Gateway", name, "{gatewayClassName: "+name+", "+onPort80+"}")
	cluster.Create(s, s.ingress(name+"-ingress", name))
	return operatortest.Object("", v1alpha1.Kind, resource.Name), s.route(name, name)
}

// forwards reports whether a rule of the host NAME.test sends requests to a Service.
func (a *agent) forwards(name string) func() any {
	return func() any {
		for _, host := range decoded[route.Host](a, route.KindHost) {
			if host.Name == name+".test" && bytes.Contains(route.Encode(host.Name, &host).Data, []byte("/web/80")) {
				return true
			}
		}
		return false
	}
}

func testDeniedPolicies(s scene) {
	fleet, web := s.sharedFleet("policies")
	own := s.gateway("own", onPort80)
	r, grant := s.leaderWithout("backendtlspolicies", "listenersets", "udproutes")
	a := s.agent(r, "policies", "pod")
	s.expect("[policies-ingress policies]", a.hosts)
	s.expect("<nil>", func() any { return r.Ready(nil) })
	s.expect("true", a.forwards("policies-ingress"))
	if a.forwards("policies")() == true {
		s.Error("the route has a backend, although its policies are unknown")
	}
	cluster.Expect(s, web, resolvedReason, "BackendTLSPolicyUnreadable")
	cluster.Expect(s, fleet, classReadyReason, "GatewayClassIsReady")
	s.expect("3", func() any { return len(s.events(fleet, "add list and watch on that resource")) })
	s.expect("1", func() any { return len(s.events(own, "not allowed to list backendtlspolicies")) })

	grant()
	s.expect("true", a.forwards("policies"))
	cluster.Expect(s, web, resolvedReason, "ResolvedRefs")
	cluster.Expect(s, s.fleetOf("own"), "{.spec.gateway.name}", "own")
}

func testDeniedRoutes(s scene) {
	served, _ := s.sharedFleet("served")
	stop := operatortest.Run(s, s.replica(cluster.Config, Options{}).Lead)
	cluster.Expect(s, served, classReadyReason, "GatewayClassIsReady")
	stop()
	fresh, _ := s.sharedFleet("fresh")

	r, grant := s.leaderWithout("httproutes")
	ofServed, ofFresh := s.agent(r, "served", "pod"), s.agent(r, "fresh", "pod")
	s.expect("[fresh-ingress]", ofFresh.hosts)
	s.expect("<nil>", func() any { return r.Ready(nil) })
	cluster.Expect(s, fresh, classReadyReason, reasonUnreadable)
	cluster.Expect(s, served, routesCurrentReason+" "+classReadyReason, reasonUnreadable+" GatewayClassIsReady")
	if hosts := ofServed.hosts(); hosts != nil {
		s.Errorf("a fleet that has served routes gets the hosts %v without them", hosts)
	}

	grant()
	s.expect("[served-ingress served]", ofServed.hosts)
	s.expect("[fresh-ingress fresh]", ofFresh.hosts)
	cluster.Expect(s, served, routesCurrentReason, "Current")
}

func testDeniedDefinitions(s scene) {
	fleet, _ := s.sharedFleet("crds")
	r, grant := s.leaderWithout("customresourcedefinitions")
	a := s.agent(r, "crds", "pod")
	s.expect("[crds-ingress]", a.hosts)
	s.expect("<nil>", func() any { return r.Ready(nil) })
	cluster.Expect(s, fleet, classReadyReason, reasonUnreadable)
	s.expect("2", func() any { return len(s.events(fleet, "not allowed to read CRDs")) })

	grant()
	s.expect("true", a.forwards("crds"))
}

func testOldPolicies(s scene) {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "backendtlspolicies." + gatewayapi.Group}}
	s.must(cluster.Client.Delete(s.Context(), crd))
	s.expect("true", func() any {
		return apierrors.IsNotFound(cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(crd), crd))
	})
	cluster.Install(s, operatortest.OldBackendTLSPolicies)
	policyIn := func(namespace string) *unstructured.Unstructured {
		policy := operatortest.Object(namespace, "BackendTLSPolicy", "web")
		policy.SetAPIVersion(gatewayapi.Group + "/v1alpha2")
		policy.Object["spec"] = map[string]any{
			"targetRef": map[string]any{"group": "", "kind": "Service", "name": "web"},
			"tls":       map[string]any{"hostname": "web.test", "wellKnownCACerts": "System"},
		}
		cluster.Create(s, policy)
		return policy
	}
	policyIn(s.elsewhere().namespace)
	_, web := s.sharedFleet("old")
	a := s.agent(s.leader(), "old", "pod")
	s.expect("true", a.forwards("old"))

	policy := policyIn(s.namespace)
	s.expect("false", a.forwards("old"))
	s.expect("true", a.forwards("old-ingress"))
	cluster.Expect(s, web, resolvedReason, "BackendTLSPolicyUnreadable")
	s.expect("1", func() any { return len(s.events(web, "install the CRDs of a current Gateway API release")) })

	s.must(cluster.Client.Delete(s.Context(), policy))
	s.expect("true", a.forwards("old"))
}
