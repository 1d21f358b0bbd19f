//go:build scale

package scale

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/top"
	"tidegate.dev/tidegate/test/e2e/harness"
	"tidegate.dev/tidegate/test/programs"
)

const (
	topIngresses, topPods = 5000, 3
	// At topRate, every Ingress has requests in every window of 10 s.
	topRate      = 1000
	topRefreshes = 15
)

// TestTop times whole runs of the command, which take longer than a refresh of its screen.
func TestTop(t *testing.T) {
	s := harness.New(t)
	s.App("web")
	f := s.Fleet(func(spec *v1alpha1.NginxIngressControllerSpec) {
		spec.Scaling = v1alpha1.Scaling{MinReplicas: new(int32(topPods)), MaxReplicas: new(int32(topPods))}
		spec.Config = map[string]string{"disable-access-log": "true"}
	})
	t.Cleanup(func() {
		s.Kubectl("delete", "--raw", "/apis/networking.k8s.io/v1/namespaces/"+s.Namespace+"/ingresses")
	})
	var urls []string
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range topIngresses {
		host := fmt.Sprintf("host-%d.test", i)
		urls = append(urls, "http://"+host+"/")
		creating.Go(func() error { return s.Client.Create(t.Context(), f.Ingress(fmt.Sprint("ingress-", i), host, "web")) })
	}
	must(t, creating.Wait())
	s.Eventually("every Ingress to have its address", func() error {
		var list networkingv1.IngressList
		err := s.Client.List(t.Context(), &list, client.InNamespace(s.Namespace))
		if slices.ContainsFunc(list.Items, func(i networkingv1.Ingress) bool { return i.Status.LoadBalancer.Ingress == nil }) {
			time.Sleep(2 * time.Second) // The list is large.
			return errors.New("some have none")
		}
		return err
	})
	f.Await(http.StatusOK, "http://unknown.test/healthz")

	read := func(args ...string) (report top.Report, took time.Duration) {
		began := time.Now()
		output, err := exec.Command("tidegate", append([]string{"top", f.Resource.Name, "--namespace", s.Namespace, "-o", "json"}, args...)...).Output()
		took = time.Since(began)
		must(t, errors.Join(err, json.Unmarshal(output, &report)))
		return report, took
	}
	load := f.Steady(topRate, urls...)
	read("--window", "10s")
	var seconds, rates []float64
	for range topRefreshes {
		time.Sleep(time.Second) // Or it would get the reading that the last run has caused.
		report, took := read()
		if len(report.Routes) != topIngresses || report.Fleets[0].Pods != topPods {
			t.Fatalf("got %d routes from %+v", len(report.Routes), report.Fleets)
		}
		seconds, rates = append(seconds, took.Seconds()), append(rates, report.Fleets[0].RequestsPerSecond)
	}
	sent := load.Stop()
	time.Sleep(time.Second)
	report, _ := read()

	spread := func(format string, values []float64) string {
		slices.Sort(values)
		return fmt.Sprintf(format+" ("+format+" to "+format+")", values[len(values)/2], values[0], values[len(values)-1])
	}
	table := fmt.Sprintf("| %d Ingresses on %d pods | Median of %d, and range |\n|---|---|\n| `top -o json`, s | %s |\n"+
		"| Requests per second, of %d sent | %s |\n| Total requests, of %d sent | %d |\n",
		topIngresses, topPods, topRefreshes, spread("%.2f", seconds), topRate, spread("%.1f", rates), sent.Requests, report.Fleets[0].Requests)
	t.Log("\n" + table)
	out := programs.Checkout("out", "scale")
	must(t, os.MkdirAll(out, 0o755))
	must(t, os.WriteFile(filepath.Join(out, "top.md"), []byte(table), 0o644))
	if report.Fleets[0].Requests != sent.Requests {
		t.Errorf("top has counted %d of %d requests", report.Fleets[0].Requests, sent.Requests)
	}
}
