//go:build linux

package agent

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"tidegate.dev/tidegate/internal/route"
)

// telling is a host that answers with a variable's value in X-Value.
func telling(name, variable string) *route.Host {
	host := site(name)
	host.Rules[0].ResponseHeaders = []route.ResponseHeader{{Name: "X-Value", Value: route.Template{{Variable: variable}}}}
	return host
}

func (p *proxy) answer(client *http.Client, url string) *http.Response {
	p.t.Helper()
	response, err := client.Head(url)
	if err != nil {
		p.t.Fatal(err)
	}
	response.Body.Close()
	return response
}

func TestARequestInheritsNothingFromTheOneBefore(t *testing.T) {
	t.Parallel()
	open, rewritten := site("cors.test"), telling("rewrite.test", "uri")
	open.Rules[0].CORS = &route.CORS{AnyOrigin: true}
	rewritten.Rules[0].Rewrite = route.Template{{Text: "/"}, {Group: 1}}
	grouped := site("groups.test")
	grouped.Rules[0].Path, grouped.Rules[0].Type = "/(.*)", route.Regex
	p := startProxy(t, open, rewritten, grouped)
	client := p.client(nil)
	for range 200 { // Enough for LuaJIT to compile each way.
		p.answer(client, "http://groups.test/secret")
		if got := p.answer(client, "http://cors.test/").Header.Get("Access-Control-Allow-Origin"); got != "*" {
			t.Fatalf("the CORS route allows %q", got)
		}
		got := p.answer(client, "http://rewrite.test/")
		if got.StatusCode != http.StatusOK || got.Header.Get("X-Value") != "/" || got.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Fatalf("status %d, headers %v", got.StatusCode, got.Header)
		}
	}
}

func TestRequestsLeaveNothingInAWorker(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("profile.test", route.Line("client_max_body_size", "2m"), route.Line("return", "204")))
	client := p.client(nil)
	residentAfter := func(requests int) int {
		for range requests {
			p.answer(client, "http://profile.test/")
		}
		worker, err := procfs.NewProc(p.processes.current()[0])
		if err != nil {
			t.Fatal(err)
		}
		status, err := worker.NewStatus()
		if err != nil {
			t.Fatal(err)
		}
		return int(status.RssAnon)
	}
	// One table entry for each request would be 4 MiB.
	if warm, later := residentAfter(15_000), residentAfter(45_000); later-warm > 1<<20 {
		t.Errorf("the worker grew by %d KiB", (later-warm)>>10)
	}
}

func TestEachRequestHasAnIDOfItsOwn(t *testing.T) {
	t.Parallel()
	p := startProxy(t, telling("id.test", "request_id"))
	client, seen, form := p.client(nil), map[string]bool{}, regexp.MustCompile(`^[0-9a-f]{32}$`)
	for range 400 { // The pool of digits holds 128.
		id := p.answer(client, "http://id.test/").Header.Get("X-Value")
		if seen[id] || !form.MatchString(id) {
			t.Fatalf("request %d has the id %q", len(seen), id)
		}
		seen[id] = true
	}
}

func TestNoControlCharacterOfAPathReachesAHeader(t *testing.T) {
	t.Parallel()
	p := startProxy(t, telling("path.test", "uri"))
	client := p.client(nil)
	for character := 1; character < 128; character++ {
		sent := fmt.Sprintf("/a%%%02Xz", character)
		want := fmt.Sprintf("/a%cz", character)
		if character < ' ' || character == 127 {
			want = sent
		}
		if got := p.answer(client, "http://path.test"+sent).Header.Get("X-Value"); got != want {
			t.Errorf("%s became %q", sent, got)
		}
	}
}

func TestAHostIsFoundAfterManyThatDoNotExist(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("old.test"))
	client := p.client(nil)
	for i := range 1100 { // More than a worker remembers.
		if got := p.answer(client, fmt.Sprintf("http://%d.test/", i)).StatusCode; got != http.StatusNotFound {
			t.Fatalf("%d.test: status %d", i, got)
		}
	}
	p.want(404, "http://"+strings.Repeat("long.", 60)+"test/")
	p.want(200, "http://old.test/")
	p.put(site("0.test"), site("1099.test"))
	p.want(200, "http://0.test/")
	p.want(200, "http://1099.test/")
}

// A request with its own id takes the router's location, and one without takes a bare twin.
func TestBareLocationsTellABackendTheSame(t *testing.T) {
	t.Parallel()
	p, pods := startProxy(t), startPods(t, 1)
	pods[0].breakWith(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			w.Header().Set("X-Accel-Redirect", to)
		}
		if r.Header.Get("X-Request-ID") != "" {
			r.Header.Set("X-Request-ID", "some")
		}
		_, _ = fmt.Fprint(w, r.Host, r.Header)
	})
	p.serveFrom(site("a.test"), pods)
	for _, url := range []string{"http://a.test/", "https://a.test/", "http://A.test.:80/"} {
		var told [2]string
		for i, id := range []string{"", "7"} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
			if id != "" {
				request.Header.Set("X-Request-ID", id)
			}
			response, err := p.client(nil).Do(request)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			told[i], _ = string(body), response.Body.Close()
		}
		if told[0] != told[1] || !strings.Contains(told[0], "X-Forwarded-Port") {
			t.Errorf("%s:\n%s\n%s", url, told[0], told[1])
		}
	}
	for _, location := range []string{"@bare_https", "@plain"} {
		p.want(http.StatusInternalServerError, "http://a.test/?to="+location)
	}
}

// The first gets the rule's buffer, and later ones a wider one.
func TestLargeResponsesArriveWhole(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.Tuning.BufferResponses = new(false)
	p, pods := startProxyWith(t, Options{AllowLoopback: true}, settings), startPods(t, 1)
	var want strings.Builder
	for i := range 150_000 {
		fmt.Fprintln(&want, i)
	}
	pods[0].breakWith(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(want.String()))
	})
	p.serveFrom(site("a.test"), pods)
	for turn := range 140 {
		if status, body := p.get([]string{"http://a.test/", "https://a.test/"}[turn%2]); body != want.String() {
			t.Fatalf("response %d: status %d with %d bytes", turn, status, len(body))
		}
	}
}
