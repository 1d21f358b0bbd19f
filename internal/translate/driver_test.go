package translate

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"pgregory.net/rapid"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// TestMain seeds the property test. -rapid.seed tries other sequences.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// subscriber knows only what Flush has told it.
type subscriber struct {
	Records  map[string]string
	Problems map[object.Ref][]problem.Problem
	Statuses map[object.Ref]*gateway.Status
}

func newSubscriber() subscriber {
	return subscriber{map[string]string{}, map[object.Ref][]problem.Problem{}, map[object.Ref]*gateway.Status{}}
}

func drain(x *Driver) (delta route.Delta, changed []object.Ref) {
	changed = x.Flush(func(published route.Delta) { delta = published })
	return delta, changed
}

func (s subscriber) follow(t *rapid.T, x *Driver) {
	delta, changed := drain(x)
	s.take(t, delta)
	for _, obj := range changed {
		s.Problems[obj], s.Statuses[obj] = x.Problems(obj), x.Status(obj)
	}
	maps.DeleteFunc(s.Statuses, func(_ object.Ref, status *gateway.Status) bool { return status == nil })
	maps.DeleteFunc(s.Problems, func(_ object.Ref, problems []problem.Problem) bool { return len(problems) == 0 })
}

func (s subscriber) take(t *rapid.T, delta route.Delta) {
	for _, record := range delta.Put {
		if s.Records[record.Key] == string(record.Data) {
			t.Fatalf("%s was sent again unchanged", record.Key)
		}
		s.Records[record.Key] = string(record.Data)
	}
	for _, key := range delta.Delete {
		if s.Records[key] == "" {
			t.Fatalf("%s was deleted, and never sent", key)
		}
		delete(s.Records, key)
	}
}

// The pools are small, so that objects keep running into each other.
var (
	namespaces  = rapid.SampledFrom([]string{"a", "b"})
	names       = rapid.SampledFrom([]string{"one", "two", "web"})
	hosts       = rapid.SampledFrom([]string{"", "x.test", "www.x.test", "y.test", "*.test"})
	paths       = rapid.SampledFrom([]string{"/", "/a", "/a/", "/(b"})
	annotations = rapid.SampledFrom([]string{
		"canary=true", "canary-weight=5", "use-regex=true", "rewrite-target=/a", "from-to-www-redirect=true", "affinity=cookie",
		"server-alias=y.test", "server-alias=z.test,*.x.test", "limit-rps=bad", "auth-type=basic", "auth-secret=one",
		"auth-tls-secret=a/two", "proxy-ssl-secret=a/one", "backend-protocol=HTTPS", "custom-headers=b/one", "default-backend=two",
		"service-upstream=true", "ssl-passthrough=true", "server-snippet=add_header A b;", "app-root=/r", "proxy-body-size=2m",
		"allowlist-source-range=10.0.0.0/8", "denylist-source-range=10.0.0.0/8", "server-alias=*.test,x.*",
		"server-snippet=set $v 1; location @a { return 204; }", "configuration-snippet=set $v 2;", "configuration-snippet=add_header A $v;",
		"configuration-snippet=error_page 403 @a; location /b { deny all; }", "upstream-vhost=$v",
	})
)

func drawIngress(t *rapid.T) *networkingv1.Ingress {
	given := map[string]string{}
	for _, pair := range rapid.SliceOfN(annotations, 0, 3).Draw(t, "annotations") {
		name, text, _ := strings.Cut(pair, "=")
		given[name] = text
	}
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "="}).Draw(t, "type") + hosts.Draw(t, "host") + paths.Draw(t, "path")
	}), 0, 3).Draw(t, "rules")
	in := ingresstest.Ingress(namespaces.Draw(t, "namespace")+"/"+names.Draw(t, "name"), rapid.IntRange(1, 3).Draw(t, "day"), given, rules...)
	if rapid.Bool().Draw(t, "fallback") {
		in.Spec.DefaultBackend = new(ingresstest.Backend(names.Draw(t, "service")))
	}
	if rapid.Bool().Draw(t, "tls") {
		in.Spec.TLS = []networkingv1.IngressTLS{{Hosts: rapid.SliceOfN(hosts, 0, 1).Draw(t, "hosts"), SecretName: names.Draw(t, "secret")}}
	}
	return in
}

func drawFleet(t *rapid.T) *v1alpha1.NginxIngressController {
	fleet := ingresstest.Fleet(rapid.SampledFrom([][]string{
		nil, {"allow-cross-namespace-resources", "true"}, {"add-headers", "a/one"}, {"whitelist-source-range", "bad"},
		{"allow-snippet-annotations", "true", "annotations-risk-level", "Critical"},
	}).Draw(t, "config")...)
	if rapid.Bool().Draw(t, "fields") {
		one := &v1alpha1.ObjectReference{Namespace: "a", Name: "one"}
		fleet.Spec.DefaultBackendService, fleet.Spec.DefaultSSLCertificate = one, &v1alpha1.DefaultSSLCertificate{Secret: one}
		fleet.Spec.EnableSSLPassthrough = true
		fleet.Spec.HostBindings = []v1alpha1.HostBinding{{Host: "y.test", Namespaces: []string{"a"}}}
	}
	return fleet
}

// changeObject makes, changes or deletes something that Ingresses name.
func changeObject(t *rapid.T, cluster *ingresstest.Cluster, x *Driver, got subscriber) {
	kind := rapid.SampledFrom([]string{object.Service, object.Endpoints, object.Secret, object.ConfigMap}).Draw(t, "kind")
	namespace, name, variant := namespaces.Draw(t, "namespace"), names.Draw(t, "name"), rapid.IntRange(0, 3).Draw(t, "variant")
	key := namespace + "/" + name
	switch kind {
	case object.Service:
		before := cluster.Slices[key]
		cluster.SetService(key).Spec.ClusterIP = []string{"", "None", "10.96.0.1", "10.96.0.2"}[variant]
		if cluster.Slices[key] = before; variant == 0 {
			delete(cluster.Services, key)
		}
	case object.Endpoints:
		cluster.SetEndpoints(key, []string{"10.0.0.3", "10.0.0.2", "10.0.0.1"}[:variant]...)
	case object.Secret:
		if cluster.SetCertificate(key, []string{"x.test", "www.x.test", "*.test"}[:variant]...); variant == 0 {
			delete(cluster.Secrets, key)
		}
	default:
		if cluster.ConfigMaps[key] = (&corev1.ConfigMap{Data: map[string]string{"X-A": fmt.Sprint(variant)}}); variant == 0 {
			delete(cluster.ConfigMaps, key)
		}
	}
	// As in the operator.
	ref := ingresstest.Ref(kind, key)
	if kind == object.Service || kind == object.Endpoints {
		x.FlushEndpoints([]object.Ref{ref}, func(delta route.Delta) { got.take(t, delta) })
	}
	if kind != object.Endpoints {
		x.Touch(ref)
	}
}

func (s subscriber) compare(t *rapid.T, x *Driver, cluster *ingresstest.Cluster, fleet *v1alpha1.NginxIngressController) {
	s.follow(t, x)
	fresh, want := New(cluster), newSubscriber()
	fresh.SetFleet(fleet, Options{}, ingresstest.All)
	want.follow(t, fresh)
	if diff := cmp.Diff(want, s); diff != "" {
		t.Fatalf("(-fresh +changed)\n%s", diff)
	}
	if !slices.Equal(sizes(x), sizes(fresh)) {
		t.Fatalf("the index holds %v, and a fresh one %v", sizes(x), sizes(fresh))
	}
}

func TestAnySequenceOfChangesEndsAsAFreshTranslation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster, fleet := ingresstest.NewCluster(), ingresstest.Fleet()
		x, got := New(cluster), newSubscriber()
		x.SetFleet(fleet, Options{}, ingresstest.All)
		x.Panicked = func(err error) { t.Fatal(err) }
		set := func(t *rapid.T) { x.Touch(cluster.SetIngress(drawIngress(t))) }
		compare := func(t *rapid.T) { got.compare(t, x, cluster, fleet) }
		t.Repeat(map[string]func(*rapid.T){
			"set":     set,
			"set two": func(t *rapid.T) { set(t); set(t) },
			"delete": func(t *rapid.T) {
				x.Touch(cluster.DeleteIngress(namespaces.Draw(t, "namespace") + "/" + names.Draw(t, "name")))
			},
			"objects": func(t *rapid.T) { changeObject(t, cluster, x, got); changeObject(t, cluster, x, got) },
			"fleet":   func(t *rapid.T) { fleet = drawFleet(t); x.SetFleet(fleet, Options{}, ingresstest.All) },
			"flush":   compare,
			"preview": func(t *rapid.T) {
				compare(t)
				in := drawIngress(t)
				foreseen := slices.DeleteFunc(x.Preview(in), func(p problem.Problem) bool { return strings.HasPrefix(p.Reason, "it would take") })
				x.Touch(cluster.SetIngress(in))
				compare(t)
				if actual := got.Problems[object.Ref{Kind: object.Ingress, Namespace: in.Namespace, Name: in.Name}]; !slices.Equal(foreseen, actual) {
					t.Fatalf("previewed %v, got %v", foreseen, actual)
				}
			},
		})
		compare(t)
	})
}

// sizes shows a leak as an index that holds more than a fresh one.
func sizes(x *Driver) []int {
	return []int{
		len(x.ingresses), len(x.byName), len(x.quotas), len(x.records.sums), len(x.endpoints.sums), len(x.parts), len(x.users), len(x.reported),
		x.leaves.Len(), x.entries.Len(), x.records.Len(), x.endpoints.Len(),
		x.gateways.read.Len(), len(x.gateways.routes), len(x.gateways.byName), len(x.gateways.byHost), len(x.gateways.attached), len(x.gateways.byPolicy),
	}
}

func site(i int, timeout string) *networkingv1.Ingress {
	in := ingresstest.Ingress(fmt.Sprintf("n%d/site", i), 1, map[string]string{"proxy-read-timeout": timeout}, fmt.Sprintf("s%d.test/", i))
	in.Spec.TLS = []networkingv1.IngressTLS{{SecretName: "tls"}}
	return in
}

// sites makes a cluster in which each Ingress has a host, a Service and a certificate of its own.
func sites(count int) (*ingresstest.Cluster, []*networkingv1.Ingress) {
	cluster, ingresses := ingresstest.NewCluster(), make([]*networkingv1.Ingress, count)
	for i := range ingresses {
		cluster.SetService(fmt.Sprintf("n%d/web", i), "10.0.0.1", "10.0.0.2")
		cluster.SetCertificate(fmt.Sprintf("n%d/tls", i), fmt.Sprintf("s%d.test", i))
		ingresses[i] = site(i, "5")
	}
	return cluster, ingresses
}

func load(cluster *ingresstest.Cluster, ingresses []*networkingv1.Ingress) *Driver {
	x := New(cluster)
	for _, in := range ingresses {
		cluster.SetIngress(in)
	}
	x.SetFleet(nil, Options{}, ingresstest.All)
	drain(x)
	return x
}

func TestAChangeCostsOnlyWhatItTouches(t *testing.T) {
	cluster, ingresses := sites(100)
	x := load(cluster, ingresses)
	for _, c := range []struct {
		change func()
		want   string
		reads  int
	}{
		{func() {
			x.Touch(cluster.SetIngress(site(7, "5")))
			x.SetFleet(nil, Options{}, ingresstest.All)
			x.Touch(ingresstest.Ref(object.Secret, "n7/other"))
		}, "[] []", 0},
		{func() { x.Touch(cluster.SetIngress(site(7, "6"))) }, "[host/s7.test] []", 1},
		{func() {
			cluster.SetEndpoints("n7/web", "10.0.0.9")
			x.Touch(ingresstest.Ref(object.Endpoints, "n7/web"))
		}, "[backend/n7/web/80] []", 2},
		{func() { cluster.SetCertificate("n7/tls", "s7.test"); x.Touch(ingresstest.Ref(object.Secret, "n7/tls")) }, "[certificate/n7/tls] []", 2},
		{func() { x.Touch(cluster.DeleteIngress("n7/site")) }, "[] [backend/n7/web/80 certificate/n7/tls host/s7.test]", 0},
	} {
		cluster.Reads = 0
		c.change()
		delta, _ := drain(x)
		if got := fmt.Sprint(keys(delta.Put), delta.Delete); got != c.want || cluster.Reads != c.reads {
			t.Errorf("got %s after %d reads, want %s after %d", got, cluster.Reads, c.want, c.reads)
		}
	}
}

func TestPreviewTellsWhatAnOldIngressWouldTake(t *testing.T) {
	cluster := ingresstest.NewCluster()
	cluster.SetService("a/web")
	x := load(cluster, []*networkingv1.Ingress{
		ingresstest.Ingress("a/old", 1, nil, "old.test/"),
		ingresstest.Ingress("a/young", 2, nil, "young.test/x"),
		ingresstest.Ingress("b/bank", 2, nil, "bank.test/"),
	})
	for rule, want := range map[string]string{
		"young.test/x": "a path on young.test from Ingress a/young", "bank.test/x": "the host bank.test from Ingress b/bank", "young.test/y": "[]",
	} {
		if got := fmt.Sprint(x.Preview(ingresstest.Ingress("a/old", 1, nil, rule))); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", rule, got, want)
		}
	}
}

// trap is a source that panics when it is asked for anything named "trap".
type trap struct{ *ingresstest.Cluster }

func spring(name string) {
	if name == "trap" {
		panic("a bug")
	}
}

func (s trap) Secret(namespace, name string) *corev1.Secret {
	spring(name)
	return s.Cluster.Secret(namespace, name)
}

func (s trap) Service(namespace, name string) *corev1.Service {
	spring(name)
	return s.Cluster.Service(namespace, name)
}

func TestAnIngressFollowsTheVariablesOfItsNeighbour(t *testing.T) {
	cluster := ingresstest.NewCluster()
	cluster.SetService("a/web")
	x := New(cluster)
	x.SetFleet(ingresstest.Fleet("allow-snippet-annotations", "true", "annotations-risk-level", "Critical"), Options{}, func(*networkingv1.Ingress) bool { return true })
	put := func(name, snippet, rule string) {
		cluster.Ingresses["a/"+name] = ingresstest.Ingress("a/"+name, 1, map[string]string{"configuration-snippet": snippet}, rule)
		x.Touch(ingresstest.Ref(object.Ingress, "a/"+name))
		drain(x)
	}
	put("reader", "add_header A $v;", "x.test/a")
	for _, step := range []struct {
		snippet, rule string
		served        bool
	}{{"set $v 1;", "x.test/b", true}, {"set $w 1;", "x.test/b", false}, {"set $v 2;", "x.test/b", true}, {"set $v 2;", "y.test/b", false}} {
		put("writer", step.snippet, step.rule)
		if problems := x.Problems(ingresstest.Ref(object.Ingress, "a/reader")); (len(problems) == 0) != step.served {
			t.Errorf("beside %q on %s the reader has %v", step.snippet, step.rule, problems)
		}
	}
}

func TestAPanicHarmsOneObjectAlone(t *testing.T) {
	for stage, spoil := range map[string]func(*networkingv1.Ingress){
		"its annotations": func(in *networkingv1.Ingress) { in.Annotations[annotation.Prefix+"auth-secret"] = "trap" },
		"its backend":     func(in *networkingv1.Ingress) { in.Spec.Rules[0].HTTP.Paths[0].Backend = ingresstest.Backend("trap") },
		"its certificate": func(in *networkingv1.Ingress) {
			in.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{"x.test"}, SecretName: "trap"}}
		},
	} {
		t.Run(stage, func(t *testing.T) {
			cluster := ingresstest.NewCluster()
			cluster.SetService("a/web", "10.0.0.1")
			cluster.SetCertificate("a/users")
			bad := ingresstest.Ingress("a/bad", 1, map[string]string{"auth-type": "basic", "auth-secret": "users"}, "x.test/admin")
			spoil(bad)
			culprit, neighbour := cluster.SetIngress(bad), cluster.SetIngress(ingresstest.Ingress("a/good", 2, nil, "x.test/"))
			x, panics := New(trap{cluster}), 0
			x.Panicked = func(error) { panics++ }
			x.SetFleet(nil, Options{}, ingresstest.All)
			delta, _ := drain(x)
			var host route.Host
			if err := json.Unmarshal(delta.Put[slices.Index(keys(delta.Put), "host/x.test")].Data, &host); err != nil {
				t.Fatal(err)
			}
			if admin, root := host.Find(route.Request{Path: "/admin"}), host.Find(route.Request{Path: "/"}); admin.DirectStatus() != 404 || len(root.Backends) != 1 {
				t.Errorf("/admin has %+v, and / has %+v", admin, root)
			}
			if panics == 0 || x.Serves(culprit) || !x.Serves(neighbour) || len(x.Problems(neighbour)) > 0 || !strings.Contains(fmt.Sprint(x.Problems(culprit), x.Preview(bad)), "a bug") {
				t.Errorf("%d panics; the culprit has %v, and its neighbour %v", panics, x.Problems(culprit), x.Problems(neighbour))
			}
		})
	}
}

func TestAnAddressListIsOneRecord(t *testing.T) {
	cluster, ingresses := sites(3)
	x := load(cluster, ingresses)
	x.SetFleet(ingresstest.Fleet("whitelist-source-range", "192.0.2.0/24"), Options{}, ingresstest.All)
	delta, _ := drain(x)
	holders := slices.DeleteFunc(delta.Put, func(r route.Record) bool { return !strings.Contains(string(r.Data), "192.0.2.0") })
	if len(holders) != 1 || !strings.HasPrefix(holders[0].Key, "ranges/") {
		t.Errorf("the list is in %v", holders)
	}
}

func keys(records []route.Record) (keys []string) {
	for _, record := range records {
		keys = append(keys, record.Key)
	}
	return keys
}

func BenchmarkDriver(b *testing.B) {
	for _, count := range []int{500, 50000} {
		cluster, ingresses := sites(count)
		var x *Driver
		b.Run(fmt.Sprint("load/", count), func(b *testing.B) {
			before := heap()
			for b.Loop() {
				x = load(cluster, ingresses)
			}
			b.ReportMetric(float64(heap()-before)/float64(count), "bytes/ingress")
		})
		b.Run(fmt.Sprint("change/", count), func(b *testing.B) {
			if x == nil {
				x = load(cluster, ingresses)
			}
			for i := 0; b.Loop(); i++ {
				x.Touch(cluster.SetIngress(site(7, fmt.Sprint(i+6))))
				drain(x)
			}
		})
	}
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
