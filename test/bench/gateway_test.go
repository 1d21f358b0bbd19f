//go:build bench

package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
)

const (
	gatewayName = "edge"
	// The API server spends far more on validating a route than on an EndpointSlice.
	routeStormRate = 50
)

// httpRoute is named after its host.
func httpRoute(host, backend string) *gatewayv1.HTTPRoute {
	route := &gatewayv1.HTTPRoute{ObjectMeta: meta(host)}
	route.Spec.ParentRefs = []gatewayv1.ParentReference{{Name: gatewayName, Namespace: new(gatewayv1.Namespace(v1alpha1.DefaultNamespace))}}
	route.Spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(host)}
	to := gatewayv1.HTTPBackendRef{}
	to.Name, to.Port = gatewayv1.ObjectName(backend), new(gatewayv1.PortNumber(80))
	route.Spec.Rules = []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{to}}}
	return route
}

// createEach makes the objects of that many hosts.
func (in *installation) createEach(hosts int, objects func(i int) []client.Object) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range hosts {
		for _, object := range objects(i) {
			group.Go(func() error { return in.Client.Create(in.t.Context(), object) })
		}
	}
	check(in.t, group.Wait())
}

// addGateway gives the same installation, with the fleet of a new Gateway in the place of its own.
func (in *installation) addGateway() *installation {
	in.Apply(in.t, v1alpha1.DefaultNamespace, v1alpha1.ParametersKind, gatewayName, "{}")
	in.Apply(in.t, "", "GatewayClass", gatewayName, `{controllerName: `+v1alpha1.GatewayController+`,
  parametersRef: {group: tidegate.dev, kind: FleetParameters, namespace: `+v1alpha1.DefaultNamespace+`, name: `+gatewayName+`}}`)
	in.Apply(in.t, v1alpha1.DefaultNamespace, "Gateway", gatewayName, `{gatewayClassName: `+gatewayName+`,
  listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}`)
	own := *in
	own.feedDir, own.resource = in.t.TempDir(), &v1alpha1.NginxIngressController{}
	key := client.ObjectKey{Name: fleet.GatewayFleetName(v1alpha1.DefaultNamespace, gatewayName)}
	until(in.t, "the Gateway has a fleet", func() bool { return in.Client.Get(in.t.Context(), key, own.resource) == nil })
	own.fetchIdentity()
	return &own
}

func (in *installation) isAccepted(host string) bool {
	route := &gatewayv1.HTTPRoute{}
	check(in.t, in.Client.Get(in.t.Context(), client.ObjectKey{Namespace: "default", Name: host}, route))
	return len(route.Status.Parents) == 1 && slices.ContainsFunc(route.Status.Parents[0].Conditions, func(c metav1.Condition) bool {
		return c.Type == string(gatewayv1.RouteConditionAccepted) && c.Status == metav1.ConditionTrue
	})
}

// timeNewRoutes gives milliseconds from the start of each write to its end, to the first 200, and to the status.
func (in *installation) timeNewRoutes() (times [3][]float64) {
	for i := range samples {
		route, began := httpRoute(fmt.Sprintf("new-%d.test", i), serviceOf(0)), time.Now()
		note := func(stage int) { times[stage] = append(times[stage], time.Since(began).Seconds()*1000) }
		check(in.t, in.Client.Create(in.t.Context(), route))
		note(0)
		until(in.t, "a new route responds", func() bool { return get(in.http, httpPort, route.Name, "/") != "" })
		note(1)
		until(in.t, "a new route has its status", func() bool { return in.isAccepted(route.Name) })
		note(2)
		check(in.t, in.Client.Delete(in.t.Context(), route))
		time.Sleep(20 * time.Millisecond)
	}
	return times
}

// changeRoute goes round a hundred routes, and gives each other backends, weights and a header.
func (in *installation) changeRoute(i int) error {
	patch := fmt.Sprintf(`{"spec": {"rules": [{"backendRefs": [{"name": "web-%d", "port": 80, "weight": %d}, {"name": "web-0", "port": 80}],
		"filters": [{"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "X-Change", "value": "%[2]d"}]}}]}]}}`, i%19, i)
	return in.Client.Patch(in.t.Context(), httpRoute(hostName(i%100), ""), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// compareCost gives each proxy's microseconds of CPU for a request, round by round. They are loaded at the same time on one
// core, since its speed varies by more from one second to the next than they differ.
func compareCost(t *testing.T, load generator, proxies ...proxy) [][]float64 {
	costs := make([][]float64, len(proxies))
	for round := range *rounds + 1 {
		var running sync.WaitGroup
		for i := range proxies {
			running.Go(func() {
				before := proxies[i].cpu()
				answered := load(t, proxies[i].address, 2**turn)
				time.Sleep(150 * time.Millisecond) // The agent counts the last requests.
				if round > 0 {                     // The first only warms caches and compilers up.
					costs[i] = append(costs[i], float64((proxies[i].cpu()-before).Microseconds())/float64(answered))
				}
			})
		}
		running.Wait()
	}
	return costs
}

func TestGateway(t *testing.T) {
	in, count := install(t), *routesArg
	in.Install(t, operatortest.GatewayAPI)
	check(t, gatewayv1.Install(in.Client.Scheme()))
	operator, _ := in.startOperator()
	own := in.addGateway()
	in.createEach(count, func(i int) []client.Object {
		objects := []client.Object{httpRoute(hostName(i), serviceOf(i))}
		if i%ingressesPerService == 0 {
			objects = append(objects, service(serviceOf(i)), endpoints(serviceOf(i), backendAddress))
		}
		return objects
	})
	agent, _ := own.startAgent()
	for i := range count {
		until(t, "every route is served, and says so", func() bool { return in.isAccepted(hostName(i)) && get(in.http, httpPort, hostName(i), "/") != "" })
	}
	in.scrape()
	rows := [][]string{
		{"HTTPRoutes", fmt.Sprint(count)},
		{"proxy: MiB (without program files)", agent.describeMemory()}, {"operator: MiB (without program files)", operator.describeMemory()},
	}
	for i, times := range in.timeNewRoutes() {
		rows = append(rows, []string{
			"a new route " + []string{"is written", "responds", "has its status"}[i] + ", ms: median, p99", fmt.Sprintf("%.1f, %.1f", median(times), quantile(times, 0.99)),
		})
	}
	rows = append(rows, []string{"requests failed while routes change", in.storm(routeStormRate, in.changeRoute)})
	agent.stop()

	// Now the same hosts are also Ingresses, on a fleet of their own, and the routes are plain again.
	for i := range 100 {
		check(t, in.Client.Delete(t.Context(), httpRoute(hostName(i), "")))
		check(t, in.Client.Create(t.Context(), httpRoute(hostName(i), serviceOf(i))))
	}
	const quiet = `{config: {disable-access-log: "true"}}`
	in.Apply(t, v1alpha1.DefaultNamespace, v1alpha1.ParametersKind, gatewayName, quiet)
	in.Apply(t, "", v1alpha1.Kind, class, quiet)
	until(t, "the Gateway's fleet logs no request either", func() bool {
		check(t, in.Client.Get(t.Context(), client.ObjectKeyFromObject(own.resource), own.resource))
		return own.resource.Spec.Config["disable-access-log"] == "true"
	})
	in.createEach(count, func(i int) []client.Object { return []client.Object{ingress(hostName(i), serviceOf(i), root)} })
	stayOnLoadCore(t)
	ofRoutes, ofIngresses := own.launchAgent(proxyCore, "127.0.2.2"), in.launchAgent(proxyCore, "127.0.2.3")
	for i := range count {
		ofRoutes.awaitHost(hostName(i))
		ofIngresses.awaitHost(hostName(i))
	}
	for i, load := range []generator{only(hostName(0) + "/"), wrk(count, func(i int) string { return hostName(i) + "/" })} {
		costs, hosts := compareCost(t, load, ofRoutes, ofIngresses), []string{"one host", "all hosts"}[i]
		rows = append(rows,
			[]string{"CPU for a request to " + hosts + ", µs: HTTPRoute, Ingress", fmt.Sprintf("%.1f, %.1f", median(costs[0]), median(costs[1]))},
			[]string{"HTTPRoute ÷ Ingress, " + hosts, spread("%.2f", ratios(costs[0], costs[1]))})
	}
	report(t, "gateway", rows)
}
