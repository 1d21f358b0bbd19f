package compare

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
)

func controller(t *testing.T, handler http.HandlerFunc) Address {
	chain, key, err := cert.GenerateSelfSignedCertKey("shop.test", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		t.Fatal(err)
	}
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	return Address{"http": plain.Listener.Addr().String(), "https": secure.Listener.Addr().String()}
}

func options(before, after Address) Options {
	return Options{Old: before, New: after, Rate: 1000, Timeout: time.Minute, Progress: func(int, int) {}}
}

func TestTellsNoiseFromDifferences(t *testing.T) {
	var flaky atomic.Int32
	handler := func(side string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !isSafe(r.Method) || r.URL.Path == "/followed" {
				t.Errorf("got %s %s", r.Method, r.URL)
			}
			w.Header().Set("Server", side)
			w.Header().Set("X-Ignored", side)
			w.Header().Set("X-Trace", rand.Text())
			w.Header().Set("X-Seen", r.Host+r.RequestURI)
			http.SetCookie(w, &http.Cookie{Name: "session", Value: rand.Text(), Secure: r.URL.Path == "/cookie" && side == "old"})
			switch r.URL.Path {
			case "/status":
				w.Header().Set("X-Side", side)
				w.WriteHeader(map[string]int{"old": 200, "new": 403}[side])
			case "/flaky":
				w.WriteHeader(map[bool]int{true: 500, false: 200}[flaky.Add(1) == 1])
			case "/login":
				http.Redirect(w, r, "/followed?state="+rand.Text(), http.StatusFound)
			case "/moved":
				http.Redirect(w, r, "/"+side+"?state="+rand.Text(), http.StatusFound)
			case "/lost":
				if side == "new" {
					w.Header().Del("X-Trace")
				}
			}
		}
	}
	plan := newPlan()
	for _, target := range []string{"/", "//a%2Fb", "/status", "/flaky", "/login", "/moved", "/lost", "/cookie"} {
		plan.add(Request{Method: "GET", Scheme: "http", Host: "shop.test", Target: target})
	}
	plan.add(Request{Method: "HEAD", Scheme: "https", Host: "shop.test", Target: "/tls"})
	plan.add(Request{Method: "DELETE", Scheme: "http", Host: "shop.test", Target: "/"})
	o := options(controller(t, handler("old")), controller(t, handler("new")))
	o.IgnoreHeaders = []string{"x-ignored"}
	report, err := Run(t.Context(), plan, o)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range report.Differences {
		got = append(got, d.Request.Target+" "+d.Field)
	}
	want := []string{"/status status", "/moved redirect", "/lost header X-Trace", "/cookie header Set-Cookie", "/tls certificate"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if report.Summary != (Summary{Same: 4, Different: 5}) || report.Noise["status"] != 1 || report.Skipped[unsafeMethod] != 1 {
		t.Errorf("got %+v, noise %v, skipped %v", report.Summary, report.Noise, report.Skipped)
	}
}

func TestKeepsToTheRate(t *testing.T) {
	plan := newPlan()
	for i := range 11 {
		plan.add(Request{Method: "GET", Scheme: "http", Host: "shop.test", Target: fmt.Sprint("/", i)})
	}
	address := controller(t, func(http.ResponseWriter, *http.Request) {})
	o := options(address, address)
	o.Rate = 25
	start := time.Now()
	if _, err := Run(t.Context(), plan, o); err != nil || time.Since(start) < 390*time.Millisecond {
		t.Errorf("11 requests at 25 a second took %s (%v)", time.Since(start), err)
	}
}

func TestAClosedAddressIsAnError(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	o := options(controller(t, nil), Address{"http": closed.Listener.Addr().String()})
	if _, err := Run(t.Context(), newPlan(), o); err == nil || !strings.Contains(err.Error(), o.New["http"]) {
		t.Errorf("got %v", err)
	}
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]Address{
		"192.0.2.1":                    {"http": "192.0.2.1:80", "https": "192.0.2.1:443"},
		"2001:db8::1":                  {"http": "[2001:db8::1]:80", "https": "[2001:db8::1]:443"},
		"lb.test:8080":                 {"http": "lb.test:8080"},
		"[::1]:8080,8443":              {"http": "[::1]:8080", "https": "[::1]:8443"},
		"https://lb.test/":             {"https": "lb.test:443"},
		"http://a.test,https://b.test": {"http": "a.test:80", "https": "b.test:443"},
		"":                             nil,
		"ftp://lb.test":                nil,
		"http://lb.test/path":          nil,
	} {
		if got, err := ParseAddress(text); !cmp.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func ingresses(t *testing.T) *manifest.Set {
	set, _, err := manifest.Read([]string{"-"}, strings.NewReader(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations: {nginx.ingress.kubernetes.io/enable-cors: "true", nginx.ingress.kubernetes.io/server-alias: alias.test}
spec:
  rules: [{host: "*.shop.test", http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]`))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func spell(plan *Plan) (requests []string) {
	for _, r := range plan.Requests {
		requests = append(requests, r.String())
	}
	return requests
}

func TestFromIngresses(t *testing.T) {
	plan, err := FromIngresses(preview.Input{Set: ingresses(t)})
	if err != nil {
		t.Fatal(err)
	}
	const host = "://tidegate-compare.shop.test"
	for _, want := range []string{
		"GET http" + host + "/api", "GET https" + host + "/api/", "GET http" + host + "/apix", "GET http" + host + "/API", "GET http" + host + "/",
		"OPTIONS https" + host + "/api", "GET http://alias.test/", "GET http://tidegate-compare.invalid/",
	} {
		if !slices.Contains(spell(plan), want) {
			t.Errorf("%s is not among %q", want, spell(plan))
		}
	}
}

func TestSampleMatchesItsPattern(t *testing.T) {
	for _, pattern := range []string{`/api(/|$)(.*)`, `/v[0-9]+/[^/]{3}\.json$`, `/(shop|cart)/?(\d*)`, `/?(.*)`, `/a.b`} {
		if got := sample(pattern); !regexp.MustCompile("^" + pattern).MatchString(got) {
			t.Errorf("%s does not take %s", pattern, got)
		}
	}
}

const sampleLog = `192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /api/a?q=\x22b HTTP/2.0" 200 5 "-" "curl [x]" 80 0.002 [default-web-80] [] 10.0.0.1:80 5 0.002 200 abc
[pod/a/controller] 2026-03-01T10:00:00Z {"vhost": "b.test", "path": "/b c", "request_query": "x=1", "method": "HEAD", "scheme": "https"}
{"host": "c.test", "request": "GET /c HTTP/1.1", "scheme": "http"}
{"host": "c.test", "request": "GET /c HTTP/1.1", "scheme": "http"}

{"host": "c.test", "request": "POST /c HTTP/1.1"}
192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /gone HTTP/1.1" 404 5 "-" "-" 80 0.002 [default-gone-80] [] - - - - abc
I0301 10:00:00.000000       7 controller.go:195] "Configuration changes detected"
`

func TestLog(t *testing.T) {
	log := Log{Limit: 10, Ingresses: func() (*manifest.Set, error) { return ingresses(t), nil }}
	plan, err := log.Read(strings.NewReader("\ufeff" + strings.ReplaceAll(sampleLog, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"GET http://tidegate-compare.shop.test/api/a?q=%22b", "GET https://tidegate-compare.shop.test/api/a?q=%22b",
		"HEAD https://b.test/b%20c?x=1", "GET http://c.test/c",
	}
	if diff := cmp.Diff(want, spell(plan)) + cmp.Diff(map[string]int{unsafeMethod: 1, noHost: 1, notARequest: 1}, plan.Skipped); diff != "" {
		t.Error(diff)
	}

	log = Log{Name: "log", Limit: 1, Ingresses: func() (*manifest.Set, error) { return nil, errors.New("no cluster") }}
	if _, err := log.Read(strings.NewReader(sampleLog)); err == nil || !strings.Contains(err.Error(), "log: entry 1 has no host") {
		t.Errorf("got %v", err)
	}
	log.Host = "given.test"
	if plan, err := log.Read(strings.NewReader(sampleLog)); err != nil || len(plan.Requests) != 1 || plan.Requests[0].Host != log.Host || plan.Skipped[overLimit] == 0 {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func TestLogInOtherShapes(t *testing.T) {
	const a, b = `{"host": "a.test", "request": "GET /a HTTP/1.1", "scheme": "http"}`, `{"host": "b.test", "method": "GET", "uri": "/b", "scheme": "http"}`
	wrapped := fmt.Sprintf(`{"log": %q, "host": "node-1"}`, a+"\n")
	for _, text := range []string{a + "\r" + b, "[\r\n" + a + ",\r\n" + strings.ReplaceAll(b, " ", "\r\n") + "]", wrapped + "\n" + b} {
		plan, err := (&Log{Limit: 10}).Read(strings.NewReader(text))
		if err != nil || !cmp.Equal(spell(plan), []string{"GET http://a.test/a", "GET http://b.test/b"}) {
			t.Errorf("%q gives %+v, %v", text, plan, err)
		}
	}
}

func FuzzLog(f *testing.F) {
	for line := range strings.Lines(sampleLog) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := (&Log{Limit: 10, Host: "a.test"}).Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, r := range plan.Requests {
			if !isSafe(r.Method) || strings.ContainsAny(r.Host+r.Target, " \r\n") {
				t.Errorf("%q gives %q", text, r)
			}
		}
	})
}
