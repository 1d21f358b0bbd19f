//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/test/e2e/harness"
	"tidegate.dev/tidegate/test/programs"
)

// moveToRoutes takes a host with auth, a rewrite and a canary from Ingresses to routes, one path at a time, and back.
func moveToRoutes(t *testing.T) {
	const site, token = "http://move.test", "Bearer sesame"
	s := harness.New(t)
	f := s.Fleet(func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Gateway = &v1alpha1.Gateway{ClassName: s.Namespace}
	})
	for _, app := range []string{"web", "cart", "next"} {
		s.App(app)
	}
	ingress := func(name, path, app string, annotations ...string) *networkingv1.Ingress {
		in := f.Ingress(name, "move.test", app, append(annotations, "auth-url", "http://web."+s.Namespace+".svc.cluster.local/auth")...)
		harness.Path(in).Path, harness.Path(in).PathType = path, new(networkingv1.PathTypeImplementationSpecific)
		return in
	}
	shop, api := ingress("shop", "/", "web"), ingress("api", "/api(/|$)(.*)", "cart", "rewrite-target", "/v1/$2")
	cart, canary := ingress("shop", "/cart", "cart"), ingress("canary", "/cart", "next", "canary", "true", "canary-weight", "50")
	paths := &shop.Spec.Rules[0].HTTP.Paths
	*paths = append(*paths, *harness.Path(cart))
	s.Create(shop.DeepCopy(), api.DeepCopy(), canary.DeepCopy())

	answersAsBefore := func() {
		t.Helper()
		var seen []string
		s.Eventually("each path's backends", func() error {
			for _, path := range slices.Repeat([]string{"/about", "/api/items", "/cart"}, 100) {
				if response, err := f.Get(site+path, "Authorization", token); err == nil && response.StatusCode == http.StatusOK {
					seen = append(seen, fmt.Sprint(path, " ", response.Echo.App, response.Echo.URI))
				}
			}
			slices.Sort(seen)
			if seen = slices.Compact(seen); !slices.Equal(seen, []string{"/about web/about", "/api/items cart/v1/items", "/cart cart/cart", "/cart next/cart"}) {
				return fmt.Errorf("they have been %q", seen)
			}
			return nil
		})
	}
	s.Eventually("the canary", func() error {
		if response, err := f.Get(site+"/cart", "Authorization", token); err != nil || response.Echo.App != "next" {
			return fmt.Errorf("got %+v: %w", response, err)
		}
		return nil
	})
	answersAsBefore()
	workers := func() (all []int) {
		for _, pod := range f.Pods() {
			all = append(all, s.Workers(pod)...)
		}
		return slices.Sorted(slices.Values(all))
	}
	before, urls := workers(), []string{site + "/about", site + "/api/items", site + "/cart"}
	admitted, strangers := f.SteadyPostsWith(http.Header{"Authorization": {token}}, 60, urls...), f.SteadyPosts(60, urls...)

	migrate := exec.CommandContext(t.Context(), programs.Checkout("bin", "tidegate"), "migrate", "--to", "gateway-api", "--namespace", s.Namespace, "--class", f.Resource.Class())
	var notes strings.Builder
	migrate.Stderr = &notes
	routes, err := migrate.Output()
	if err != nil {
		t.Fatalf("migrate: %v\n%s", err, &notes)
	}
	applyNamed(s, string(routes))
	awaitField(s, f.Address, "{.items[*].status.addresses[*].value}", "gateways")
	awaitShadowed := func(want ...string) {
		t.Helper()
		s.Eventually(fmt.Sprint("routes that stand back for ", want), func() error {
			messages := s.Kubectl("get", "httproutes", "--output=jsonpath={.items[*].status.parents[*].conditions[*].message}")
			for _, path := range []string{"/cart", "/api", "/"} {
				if strings.Contains(messages, fmt.Sprintf("has %q", path)) != slices.Contains(want, path) {
					return fmt.Errorf("their status says: %s", messages)
				}
			}
			return nil
		})
		answersAsBefore()
	}
	awaitShadowed("/cart", "/api", "/")

	live := shop.DeepCopy()
	s.Update(live, func() { live.Spec.Rules[0].HTTP.Paths = (*paths)[:1] })
	s.Delete(canary)
	awaitShadowed("/api", "/")
	s.Delete(api)
	awaitShadowed("/")
	s.Delete(shop)
	awaitShadowed()

	live = ingress("shop", "/", "web")
	s.Create(live)
	awaitShadowed("/")
	s.Create(api.DeepCopy())
	awaitShadowed("/api", "/")
	s.Create(canary.DeepCopy())
	s.Update(live, func() { live.Spec = shop.Spec })
	awaitShadowed("/cart", "/api", "/")
	s.Kubectl("delete", "httproutes,gateways", "--all")
	answersAsBefore()

	admitted.StopWithoutLoss()
	strangers.StopWithOnly(http.StatusUnauthorized)
	if after := workers(); len(before) == 0 || !slices.Equal(before, after) {
		t.Errorf("NGINX's workers were %v, and are %v", before, after)
	}
	awaitField(s, f.Address, "{.status.loadBalancer.ingress[*].ip}", "ingress/shop")
}
