//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/authority"
	"tidegate.dev/tidegate/test/e2e/harness"
	"tidegate.dev/tidegate/test/programs"
)

var otherDashboards = flag.String("dashboards", "", "a pattern for further Grafana dashboards, whose empty queries TestPrometheus logs")

func TestPrometheus(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	f := s.Fleet()
	s.App("web")
	s.AppWithSlowPod("mixed")
	s.Create(f.Ingress("mixed", "mixed.test", "mixed"))
	f.Await(http.StatusOK, "http://mixed.test/")
	defer f.Steady(20, "http://mixed.test/").Stop()
	s.Create(s.TLSSecret("shop", "shop.test"), harness.WithTLS(f.Ingress("shop", "shop.test", "web"), "shop"), f.Ingress("counted", "counted.test", "web"))
	f.Await(http.StatusOK, "https://shop.test/")
	f.Await(http.StatusOK, "http://counted.test/")
	query := startPrometheus(t, s, f)

	load := f.Steady(10, "https://shop.test/", "https://shop.test/status/500")
	defer load.Stop()
	for status, sent := range map[int]int{http.StatusAccepted: 200, http.StatusTeapot: 7} {
		for range sent {
			if response, err := f.Get(fmt.Sprint("http://counted.test/status/", status)); err != nil || response.StatusCode != status {
				t.Fatalf("got %v, %v", response, err)
			}
		}
		s.Eventually("the count of the requests sent", func() error {
			got, err := query(fmt.Sprintf(`nginx_ingress_controller_requests{exported_namespace=%q, ingress="counted", status="%d"}`, s.Namespace, status))
			if len(got) != 1 || int(got[0].Value) != sent {
				return errors.Join(err, fmt.Errorf("sent %d, counted %v", sent, got))
			}
			return nil
		})
	}

	empty := func(queries []string) (found []string) {
		for _, text := range queries {
			if got, err := query(text); len(got) == 0 || got[0].Value.String() == "NaN" {
				found = append(found, fmt.Sprintf("%s (error: %v)", text, err))
			}
		}
		return found
	}
	own := dashboardQueries(t, programs.Checkout("charts", "tidegate", "files", "dashboard.json"), f.Resource.Name)
	alerts, err := os.ReadFile(programs.Checkout("charts", "tidegate", "files", "alerts.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	needed := slices.Concat(own, regexp.MustCompile(`(tidegate|nginx_ingress_controller)_\w+`).FindAllString(string(alerts), -1))
	keda, err := os.ReadFile(programs.Checkout("examples", "keda.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	needed = append(needed, strings.Replace(regexp.MustCompile(`query: (.+)`).FindStringSubmatch(string(keda))[1], `"shop"`, `"`+s.Namespace+`"`, 1))
	s.Eventually("data for each query of the dashboard and each metric of the alerts", func() error {
		if found := empty(needed); len(found) > 0 {
			return errors.New(strings.Join(found, "\n"))
		}
		return nil
	})
	t.Logf("all %d queries of the dashboard have data", len(own))

	others, _ := filepath.Glob(*otherDashboards)
	for _, path := range others {
		queries := dashboardQueries(t, path, f.Resource.Name)
		found := empty(queries)
		t.Logf("%s: %d of %d queries are empty:\n%s", path, len(found), len(queries), strings.Join(found, "\n"))
	}
}

// dashboardQueries lists a dashboard's queries, with a fleet chosen and "All" for every other variable.
func dashboardQueries(t *testing.T, path, fleet string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]string{"__rate_interval": "30s", "fleet": fleet}
	var queries []string
	for _, match := range regexp.MustCompile(`"(?:expr|query)": ("(?:\\.|[^"\\])*")`).FindAllSubmatch(data, -1) {
		var text string
		if err := json.Unmarshal(match[1], &text); err != nil {
			t.Fatal(err)
		}
		text = labelValues.ReplaceAllString(text, `count by ($2) ($1)`)
		if strings.Contains(text, "(") { // The rest name data sources.
			queries = append(queries, os.Expand(text, func(name string) string { return cmp.Or(values[name], ".*") }))
		}
	}
	return queries
}

// labelValues is Grafana's query for a variable.
var labelValues = regexp.MustCompile(`^label_values\((.*),\s*(\w+)\s*\)\s*$`)

// prometheusConfig scrapes as the chart's ServiceMonitors would: the target's namespace is a label, and the operator
// needs a token and its own CA.
const prometheusConfig = `
global: {scrape_interval: 1s}
scrape_configs:
- job_name: fleet
  static_configs: [{targets: ["%[1]s:10254"], labels: {namespace: %[2]s, service: metrics}}]
- job_name: operator
  scheme: https
  authorization: {credentials: %[3]q}
  tls_config: {server_name: tidegate-operator.%[2]s.svc, ca: %[4]q}
  static_configs: [{targets: %[5]s}]
`

func startPrometheus(t *testing.T, s *harness.Sandbox, f *harness.Fleet) (query func(string) (model.Vector, error)) {
	t.Helper()
	namespace, binding := f.Meta().Namespace, s.Namespace+"-metrics"
	s.Create(&corev1.ServiceAccount{ObjectMeta: s.Meta("prometheus")}, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: binding},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "tidegate-metrics-reader"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: "prometheus", Namespace: s.Namespace}},
	})
	ca := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: authority.SecretName}}
	var operators corev1.PodList
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err = errors.Join(err, s.Refresh(ca), s.Client.List(t.Context(), &operators,
		client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/component": "operator"})); err != nil {
		t.Fatal(err)
	}
	var targets []string
	for _, pod := range operators.Items {
		if pod.Status.PodIP != "" {
			targets = append(targets, `"`+pod.Status.PodIP+`:8443"`)
		}
	}
	folder, address := t.TempDir(), listener.Addr().String()
	config := fmt.Sprintf(prometheusConfig, f.Pods()[0].Status.PodIP, namespace,
		strings.TrimSpace(s.Kubectl("create", "token", "prometheus")), ca.Data["ca.crt"], "["+strings.Join(targets, ",")+"]")
	prometheus := exec.CommandContext(t.Context(), "prometheus",
		"--config.file="+folder+"/config.yaml", "--storage.tsdb.path="+folder, "--web.listen-address="+address, "--log.level=warn")
	prometheus.Stderr = t.Output()
	connection, err := api.NewClient(api.Config{Address: "http://" + address})
	if err = errors.Join(err, listener.Close(), os.WriteFile(folder+"/config.yaml", []byte(config), 0o600), prometheus.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = prometheus.Wait() })
	return func(text string) (model.Vector, error) {
		value, _, err := promv1.NewAPI(connection).Query(t.Context(), text, time.Time{})
		vector, _ := value.(model.Vector)
		return vector, err
	}
}
