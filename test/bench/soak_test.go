//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	soakIngresses = 500
	// Each step makes a host that was never seen before, and removes the one of so many steps ago.
	soakStep, soakLifeSteps = 250 * time.Millisecond, 20
	// One host in so many has directives of its own, and so causes a reload.
	soakReloadSteps = 240
	soakSamples     = 10
)

// scraperToken may read the operator's metrics.
func (in *installation) scraperToken() string {
	account := &corev1.ServiceAccount{ObjectMeta: meta("scraper")}
	check(in.t, in.Client.Create(in.t.Context(), account))
	check(in.t, in.Client.Create(in.t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta("scraper"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: account.Namespace, Name: account.Name}},
	}))
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(86400))}}
	check(in.t, in.Client.SubResource("token").Create(in.t.Context(), account, token))
	return token.Status.Token
}

// usage gives a process's memory, descriptors and goroutines.
func usage(p *process, address, url, token string) []string {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	check(p.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := clientFor(address, false).Do(request)
	check(p.t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	check(p.t, err)
	goroutines := regexp.MustCompile(`(?m)^go_goroutines\S* (\d+)$`).FindSubmatch(metrics)
	if goroutines == nil {
		p.t.Fatalf("%s counts no goroutines: %.200s", url, metrics)
	}
	descriptors := 0
	for _, proc := range p.family() {
		open, _ := proc.FileDescriptorsLen() // An old worker may just have ended.
		descriptors += open
	}
	return []string{fmt.Sprintf("%.0f", p.anonymousMebibytes()), strconv.Itoa(descriptors), string(goroutines[1])}
}

// churnObjects are a host with its own Service, endpoints and certificate, and a value that is reported.
func (in *installation) churnObjects(step int) []client.Object {
	name := fmt.Sprint("churn-", step)
	annotations := []string{"rewrite-target", "/$1", "limit-rps", "100", "proxy-read-timeout", "60s"}
	if step%soakReloadSteps == 0 {
		annotations = append(annotations, "configuration-snippet", fmt.Sprintf("expires %ds;", step))
	}
	object := ingress(name+".test", name, []string{"/(.*)"}, annotations...)
	return []client.Object{service(name), endpoints(name, backendAddress), secured(in.t, in.ca, object), object}
}

func TestSoak(t *testing.T) {
	in := install(t)
	in.grow(soakIngresses)
	operator, _ := in.startOperator()
	agent, _ := in.startAgent()
	token := in.scraperToken()

	ctx, stop := context.WithCancel(t.Context())
	var sent, failed atomic.Int64
	var requests sync.WaitGroup
	requests.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if get(in.http, httpPort, hostName(int(sent.Add(1))%soakIngresses), "/") == "" {
				failed.Add(1)
			}
		}
	})

	rows := [][]string{{"minute", "hosts made and removed", "proxy: MiB", "descriptors", "goroutines", "operator: MiB", "descriptors", "goroutines"}}
	var alive [][]client.Object
	began, pace := time.Now(), time.NewTicker(soakStep)
	defer pace.Stop()
	for step := 1; len(rows) <= soakSamples; step++ {
		<-pace.C
		alive = append(alive, in.churnObjects(step))
		for _, object := range alive[len(alive)-1] {
			check(t, in.Client.Create(ctx, object))
		}
		if len(alive) > soakLifeSteps {
			// A request and a handshake make the worker hold its own copies, which it then has to forget.
			host := fmt.Sprintf("churn-%d.test", step-soakLifeSteps)
			until(t, host+" is served", func() bool { return get(in.http, httpPort, host, "/") != "" && in.certificateOf(host) != nil })
			for _, object := range alive[0] {
				check(t, in.Client.Delete(ctx, object))
			}
			alive = alive[1:]
		}
		if elapsed := time.Since(began); elapsed >= *soak*time.Duration(len(rows))/soakSamples {
			row := append([]string{fmt.Sprintf("%.0f", elapsed.Minutes()), strconv.Itoa(step)}, usage(agent, agentAddress, "http://proxy:"+statusPort+"/metrics", "")...)
			rows = append(rows, append(row, usage(operator, "127.0.0.1", "https://operator:9445/metrics", token)...))
			t.Log(rows[len(rows)-1])
		}
	}
	stop()
	requests.Wait()
	report(t, "soak", rows)
	if t.Logf("%d of %d requests failed", failed.Load(), sent.Load()); failed.Load() > 0 {
		t.Fail()
	}
}
