package index

import (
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
}

func newSubscriber() subscriber {
	return subscriber{map[string]string{}, map[object.Ref][]problem.Problem{}}
}

func (s subscriber) follow(t *rapid.T, x *Index) {
	delta, changed := x.Flush()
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
	for _, obj := range changed {
		s.Problems[obj] = x.Problems(obj)
	}
	maps.DeleteFunc(s.Problems, func(obj object.Ref, problems []problem.Problem) bool {
		return len(problems) == 0 || obj != x.fleet.Object && x.ingresses[obj] == nil
	})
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
func changeObject(t *rapid.T, cluster *ingresstest.Cluster, x *Index) {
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
	if x.Uses(kind, namespace, name) {
		x.Touch(kind, namespace, name)
	}
}

func TestAnySequenceOfChangesEndsAsAFreshTranslation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster, fleet, ingresses := ingresstest.NewCluster(), ingresstest.Fleet(), map[string]*networkingv1.Ingress{}
		x, got := New(cluster), newSubscriber()
		x.SetFleet(fleet, Options{})
		set := func(t *rapid.T) {
			in := drawIngress(t)
			ingresses[in.Namespace+"/"+in.Name] = in
			x.SetIngress(in)
		}
		compare := func(t *rapid.T) {
			got.follow(t, x)
			fresh, want := New(cluster), newSubscriber()
			fresh.SetFleet(fleet, Options{})
			for _, in := range ingresses {
				fresh.SetIngress(in)
			}
			want.follow(t, fresh)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("(-fresh +changed)\n%s", diff)
			}
			if !slices.Equal(sizes(x), sizes(fresh)) {
				t.Fatalf("the index holds %v, and a fresh one %v", sizes(x), sizes(fresh))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"set":     set,
			"set two": func(t *rapid.T) { set(t); set(t) },
			"delete": func(t *rapid.T) {
				namespace, name := namespaces.Draw(t, "namespace"), names.Draw(t, "name")
				delete(ingresses, namespace+"/"+name)
				x.DeleteIngress(namespace, name)
			},
			"objects": func(t *rapid.T) { changeObject(t, cluster, x); changeObject(t, cluster, x) },
			"fleet":   func(t *rapid.T) { fleet = drawFleet(t); x.SetFleet(fleet, Options{}) },
			"flush":   compare,
			"preview": func(t *rapid.T) {
				compare(t)
				in := drawIngress(t)
				foreseen := slices.DeleteFunc(x.Preview(in), func(p problem.Problem) bool { return strings.HasPrefix(p.Reason, "it would take") })
				ingresses[in.Namespace+"/"+in.Name] = in
				x.SetIngress(in)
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
func sizes(x *Index) []int {
	return []int{
		len(x.ingresses), len(x.byName), len(x.quotas), len(x.records), len(x.leaves.present) + len(x.leaves.good), len(x.reported),
		len(x.entryReads.readers), len(x.entryReads.objects), len(x.recordReads.readers), len(x.recordReads.objects),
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

func load(cluster *ingresstest.Cluster, ingresses []*networkingv1.Ingress) *Index {
	x := New(cluster)
	for _, in := range ingresses {
		x.SetIngress(in)
	}
	x.Flush()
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
		{func() { x.SetIngress(site(7, "5")); x.SetFleet(nil, Options{}); x.Touch(object.Secret, "n7", "other") }, "[] []", 0},
		{func() { x.SetIngress(site(7, "6")) }, "[host/s7.test] []", 1},
		{func() { cluster.SetEndpoints("n7/web", "10.0.0.9"); x.Touch(object.Endpoints, "n7", "web") }, "[backend/n7/web/80] []", 2},
		{func() { cluster.SetCertificate("n7/tls", "s7.test"); x.Touch(object.Secret, "n7", "tls") }, "[certificate/n7/tls] []", 2},
		{func() { x.DeleteIngress("n7", "site") }, "[] [backend/n7/web/80 certificate/n7/tls host/s7.test]", 0},
	} {
		cluster.Reads = 0
		c.change()
		delta, _ := x.Flush()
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

func keys(records []route.Record) (keys []string) {
	for _, record := range records {
		keys = append(keys, record.Key)
	}
	return keys
}

func BenchmarkIndex(b *testing.B) {
	for _, count := range []int{500, 50000} {
		cluster, ingresses := sites(count)
		var x *Index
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
				x.SetIngress(site(7, fmt.Sprint(i+6)))
				x.Flush()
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
