//go:build bench

package bench

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/pki/pkitest"
	"tidegate.dev/tidegate/internal/route"
)

const (
	// One in so many Ingresses brings a Service, and one in so many a certificate.
	ingressesPerService, ingressesPerSecret = 5, 10
	samples                                 = 200
	stormRate, stormSeconds                 = 200, 5
	crowd                                   = 100

	feedAddress, agentAddress = "127.0.0.1:9443", "127.0.2.1"
)

// installation is an API server with a fleet, and an operator and an agent as processes.
type installation struct {
	*operatortest.Cluster
	t         *testing.T
	ca        pkitest.CA
	resource  *v1alpha1.NginxIngressController
	ingresses int
	feedDir   string
	http      *http.Client
}

func serviceOf(i int) string { return fmt.Sprint("web-", i/ingressesPerService) }

// grow adds Ingresses, with their Services, endpoints and certificates, until there are that many.
func (in *installation) grow(to int) {
	var group errgroup.Group
	group.SetLimit(32)
	for ; in.ingresses < to; in.ingresses++ {
		i := in.ingresses
		object := ingress(hostName(i), serviceOf(i), root)
		objects := []client.Object{object}
		if i%ingressesPerService == 0 {
			objects = append(objects, service(serviceOf(i)), endpoints(serviceOf(i), backendAddress))
		}
		if i%ingressesPerSecret == 0 {
			objects = append(objects, secured(in.t, in.ca, object))
		}
		for _, object := range objects {
			group.Go(func() error { return in.Client.Create(in.t.Context(), object) })
		}
	}
	check(in.t, group.Wait())
}

// startOperator returns once the feed has every record.
func (in *installation) startOperator() (*process, time.Duration) {
	began := time.Now()
	operator := start(in.t, "tidegate", "operator", "--kubeconfig", write(in.t, in.t.TempDir(), "kubeconfig", string(in.Environment.KubeConfig)),
		"--feed-address", feedAddress, "--metrics-address", "127.0.0.1:9445", "--probe-address", "127.0.0.1:9446")
	in.fetchIdentity()
	probes := clientFor("127.0.0.1", true)
	until(in.t, "the operator is ready", func() bool { return get(probes, "9446", "", "/readyz") != "" })
	in.connect(1)
	return operator, time.Since(began)
}

func (in *installation) fetchIdentity() {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: fleet.FeedSecretName(in.resource)}
	until(in.t, "the fleet has a certificate", func() bool { return in.Client.Get(in.t.Context(), key, &secret) == nil })
	for name, data := range secret.Data {
		write(in.t, in.feedDir, name, string(data))
	}
}

type arrival struct{ done func() }

func (arrival) Update(context.Context, []route.Record) {}

func (a arrival) Apply(context.Context, route.Delta) (route.Outcome, error) {
	a.done()
	return route.Outcome{}, nil
}

// connect times bare feed clients, all at once, until the last has every record.
func (in *installation) connect(clients int) time.Duration {
	began := time.Now()
	var group sync.WaitGroup
	for i := range clients {
		group.Go(func() {
			ctx, cancel := context.WithTimeout(in.t.Context(), 5*time.Minute)
			defer cancel()
			_ = feed.NewClient(feed.Options{
				Fleet: in.resource.Name, Pod: fmt.Sprint("bare-", i), Operator: feedAddress,
				Identity: pki.FromDir(in.feedDir), Sink: arrival{cancel}, Log: slog.New(slog.DiscardHandler),
			}).Run(ctx)
			if ctx.Err() != context.Canceled {
				in.t.Error("a feed client never got the records")
			}
		})
	}
	group.Wait()
	return time.Since(began)
}

// startAgent returns once it is ready.
func (in *installation) startAgent() (*process, time.Duration) {
	agent := in.launchAgent(nil, agentAddress)
	return agent.process, until(in.t, "the agent is ready", func() bool { return get(in.http, statusPort, "", "/readyz") != "" })
}

func (in *installation) launchAgent(core []string, address string) proxy {
	return proxy{start(in.t, slices.Concat(core, []string{
		"tidegate-agent", "--fleet", in.resource.Name, "--operator", feedAddress, "--feed-dir", in.feedDir, "--address", address, "--drain-wait", "0s",
	})...), address}
}

// timeStarts gives the seconds of five starts, and leaves the last running.
func timeStarts(start func() (*process, time.Duration)) (running *process, seconds []float64) {
	for range 5 {
		if running != nil {
			running.stop()
		}
		var took time.Duration
		running, took = start()
		seconds = append(seconds, took.Seconds())
	}
	return running, seconds
}

// visitAll sends a request to every host, a handshake to every certificate, and scrapes the metrics.
func (in *installation) visitAll() {
	for i := range in.ingresses {
		if get(in.http, httpPort, hostName(i), "/") == "" || i%ingressesPerSecret == 0 && in.certificateOf(hostName(i)) == nil {
			in.t.Fatalf("%s is not served", hostName(i))
		}
	}
	in.scrape()
}

func (in *installation) scrape() {
	time.Sleep(time.Second)
	response, err := in.http.Get("http://proxy:" + statusPort + "/metrics")
	check(in.t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	check(in.t, err)
}

func (in *installation) certificateOf(host string) []byte {
	connection, err := tls.Dial("tcp", agentAddress+":"+httpsPort, &tls.Config{ServerName: host, InsecureSkipVerify: true})
	if err != nil {
		return nil
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0].Raw
}

// timeChanges gives milliseconds from the start of each write to the first right answer.
func (in *installation) timeChanges(change func(i int) (write func() error, live func() bool)) []float64 {
	var times []float64
	for i := range samples {
		write, live := change(i)
		began := time.Now()
		check(in.t, write())
		until(in.t, "a change is live", live)
		times = append(times, time.Since(began).Seconds()*1000)
		time.Sleep(10 * time.Millisecond)
	}
	return times
}

var backendAddresses = []string{otherBackendAddress, backendAddress}

func (in *installation) timeEachKind() [3][]float64 {
	ctx := in.t.Context()
	return [3][]float64{
		in.timeChanges(func(i int) (func() error, func() bool) {
			if i > 0 {
				check(in.t, in.Client.Delete(ctx, ingress(fmt.Sprintf("new-%d.test", i-1), "", nil)))
				time.Sleep(10 * time.Millisecond)
			}
			object := ingress(fmt.Sprintf("new-%d.test", i), serviceOf(0), root)
			if i == samples-1 {
				object.Name = fmt.Sprint("last-", in.ingresses)
				object.Spec.Rules[0].Host = object.Name
			}
			return func() error { return in.Client.Create(ctx, object) }, func() bool { return get(in.http, httpPort, object.Name, "/") != "" }
		}),
		in.timeChanges(func(i int) (func() error, func() bool) {
			return func() error { return in.Client.Update(ctx, endpoints(serviceOf(0), backendAddresses[i%2])) },
				func() bool { return get(in.http, httpPort, hostName(0), "/") == backendAddresses[i%2] }
		}),
		in.timeChanges(func(int) (func() error, func() bool) {
			secret := secured(in.t, in.ca, ingress(hostName(0), "", nil))
			leaf, _ := pem.Decode(secret.Data[corev1.TLSCertKey])
			return func() error { return in.Client.Update(ctx, secret) }, func() bool { return slices.Equal(in.certificateOf(hostName(0)), leaf.Bytes) }
		}),
	}
}

// moveEndpoints goes round twenty Services.
func (in *installation) moveEndpoints(i int) error {
	return in.Client.Update(in.t.Context(), endpoints(fmt.Sprint("web-", i%20), backendAddresses[i/20%2]))
}

// storm makes so many changes a second, or as many as the API server takes, while clients ask for the first hundred hosts.
func (in *installation) storm(perSecond int, change func(i int) error) string {
	ctx, stop := context.WithCancel(in.t.Context())
	var sent, failed atomic.Int64
	var clients sync.WaitGroup
	var writers errgroup.Group
	writers.SetLimit(16)
	for range 4 {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if get(in.http, httpPort, hostName(int(sent.Add(1))%100), "/") == "" {
					failed.Add(1)
				}
			}
		})
	}
	began := time.Now()
	for i := range perSecond * stormSeconds {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		writers.Go(func() error { return change(i) })
	}
	if err := writers.Wait(); err != nil {
		in.t.Error(err)
	}
	rate := float64(perSecond*stormSeconds) / time.Since(began).Seconds()
	stop()
	clients.Wait()
	return fmt.Sprintf("%d of %d, at %.0f a second", failed.Load(), sent.Load(), rate)
}

func install(t *testing.T) *installation {
	startBackend(t, backendPort)
	in := &installation{
		Cluster: operatortest.Start(t), t: t, ca: pkitest.New(t), feedDir: t.TempDir(), http: clientFor(agentAddress, true),
		resource: &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: class}},
	}
	in.resource.Spec.Config = map[string]string{"allow-snippet-annotations": "true", "annotations-risk-level": "Critical"}
	check(t, in.Client.Create(t.Context(), in.resource))
	return in
}

func TestChanges(t *testing.T) {
	in := install(t)
	rows := [][]string{
		{"Ingresses"}, {"a new Ingress, ms: median, p99"}, {"an endpoint, ms"}, {"a certificate, ms"}, {"requests failed in the endpoint storm"},
		{"proxy: start to ready, s"}, {"proxy: MiB (without program files)"}, {"operator: start to first feed, s"}, {"operator: MiB (without program files)"},
		{fmt.Sprintf("%d agents connecting at once, s", crowd)},
	}
	var bars []series
	for size := range strings.SplitSeq(*sizesArg, ",") {
		count, err := strconv.Atoi(size)
		check(t, err)
		in.grow(count)
		operator, operatorStarts := timeStarts(in.startOperator)
		agent, agentStarts := timeStarts(in.startAgent)
		in.visitAll()
		agentMemory := agent.describeMemory()
		column, bar := []string{size}, series{name: size + " Ingresses"}
		for _, times := range in.timeEachKind() {
			column = append(column, fmt.Sprintf("%.1f, %.1f", median(times), quantile(times, 0.99)))
			bar.values = append(bar.values, median(times))
		}
		column = append(column, in.storm(stormRate, in.moveEndpoints), spread("%.2f", agentStarts), agentMemory,
			spread("%.2f", operatorStarts), operator.describeMemory(), fmt.Sprintf("%.1f", in.connect(crowd).Seconds()))
		for i := range rows {
			rows[i] = append(rows[i], column[i])
		}
		bars = append(bars, bar)
		agent.stop()
		operator.stop()
	}
	report(t, "changes", rows)
	plotBars(t, "changes.png", "from the write to the response, median ms", []string{"a new Ingress", "an endpoint", "a certificate"}, bars...)
}

func TestFiles(t *testing.T) {
	startBackend(t, backendPort)
	folder, client := t.TempDir(), clientFor(agentAddress, true)
	writeHosts(t, folder, 0, manyHosts)
	var starts, changes, checks []float64
	for round := range 5 {
		server := serve(t, nil, agentAddress, folder)
		starts = append(starts, until(t, "serve is ready", func() bool { return get(client, statusPort, "", "/readyz") != "" }).Seconds())
		host := fmt.Sprintf("changed-%d.test", round)
		write(t, folder, "changed.yaml", manifest(t, ingress(host, "web-0", root)))
		changes = append(changes, 1000*until(t, "the change is live", func() bool { return get(client, httpPort, host, "/") != "" }).Seconds())
		server.stop()
		began := time.Now()
		check(t, exec.Command("tidegate", "check", "-f", folder, "-o", "json").Run())
		checks = append(checks, time.Since(began).Seconds())
	}
	report(t, "files", [][]string{
		{"`serve`: start, s", "`serve`: one changed file, ms", "`check`, s"},
		{spread("%.2f", starts), spread("%.0f", changes), spread("%.2f", checks)},
	})
}
