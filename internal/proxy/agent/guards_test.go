//go:build linux

package agent

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// asking is a route behind the auth service at url.
func asking(path, url string) route.Rule {
	return route.Rule{
		Match: route.Match{Path: path, Type: route.Prefix}, Backends: web,
		Guards: route.Guards{ExternalAuth: &route.ExternalAuth{URL: route.Literal(url)}},
	}
}

func TestAnErrorPageIsNoAnswerOfTheAuthService(t *testing.T) {
	t.Parallel()
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	p := startProxy(t, &route.Host{Name: "a.test", Rules: []route.Rule{asking("/", broken.URL)}, Server: &route.Server{Snippet: []route.Directive{
		route.Line("error_page", "502", "=", "/sorry"),
		{Name: "location", Args: []string{"=", "/sorry"}, IsBlock: true, Block: []route.Directive{route.Line("return", "200", "sorry")}},
	}}})
	p.want(500, "http://a.test/")
}

// NGINX skips its access phase in a subrequest.
func TestAnAuthServiceCannotSendItsRequestPastAnotherPathsAuth(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/no" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			w.Header().Set("X-Accel-Redirect", r.URL.Path)
		}
	}))
	defer service.Close()
	h := site("a.test")
	h.Rules = slices.Insert(h.Rules, 0, asking("/admin", service.URL+"/no"), asking("/other", service.URL+"/admin"))
	p := startProxy(t, h)
	p.want(401, "http://a.test/admin")
	if status := statusOn(p.send("18080", "GET /other HTTP/1.1\r\nHost: a.test\r\n\r\n")); status != 500 {
		t.Errorf("got %d, want 500", status)
	}
}

func TestARefusedRequestSkipsNoSnippetOfItsErrorPage(t *testing.T) {
	t.Parallel()
	h := site("a.test", route.Line("return", "403"))
	h.Rules = slices.Insert(h.Rules, 0, route.Rule{Match: route.Match{Path: "/closed", Type: route.Prefix}, Respond: &route.Response{Status: 503}})
	h.Server = &route.Server{Snippet: []route.Directive{route.Line("error_page", "503", "=", "/guarded")}}
	startProxy(t, h).want(403, "http://a.test/closed")
}

func TestSatisfyAnyMirrorsOnce(t *testing.T) {
	t.Parallel()
	var copies atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { copies.Add(1) }))
	defer mirror.Close()
	p := startProxy(t)
	r := asking("/", p.backend.URL)
	r.Mirror, r.SatisfyAny = &route.Mirror{URL: route.Literal(mirror.URL)}, true
	p.put(&route.Host{Name: "a.test", Rules: []route.Rule{r}})
	p.want(200, "http://a.test/")
	p.stop()
	if copies.Load() != 1 {
		t.Errorf("the mirror got %d copies", copies.Load())
	}
}

// Behind a balancer that ends TLS, that header comes from the backend. Subrequests share NGINX's cache of variables.
func TestExternalAuthLeavesTheBackendsHSTS(t *testing.T) {
	t.Parallel()
	settings := testSettings()
	settings.HSTS = "max-age=1"
	p := startProxyWith(t, Options{AllowLoopback: true}, settings)
	p.put(&route.Host{Name: "a.test", Rules: []route.Rule{asking("/", p.backend.URL)}})
	response, err := p.client(nil).Get("http://a.test/hsts")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if got := response.Header.Get("Strict-Transport-Security"); got != "max-age=2" {
		t.Errorf("got %q", got)
	}
}

func TestACapturedDigestRequestExpires(t *testing.T) {
	t.Parallel()
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	secret := hash("alice", "r", "wonderland")
	users := "alice:r:" + secret
	h := site("a.test")
	h.Rules[0].BasicAuth = &route.BasicAuth{Digest: true, Realm: "r", Users: route.Secret(users)}
	p := startProxy(t, h)
	for age, want := range map[int64]int{0: 200, 70: 401} {
		issued := fmt.Sprint(time.Now().Unix() - age)
		signer := hmac.New(sha1.New, []byte(users))
		signer.Write([]byte(issued))
		nonce := issued + "." + hash(string(signer.Sum(nil)))
		request := fmt.Sprintf("GET / HTTP/1.1\r\nHost: a.test\r\nAuthorization: Digest username=alice, uri=/, nonce=%s, nc=1, cnonce=c, response=%s\r\n\r\n",
			nonce, hash(secret, nonce, "1", "c", "auth", hash("GET", "/")))
		if got := statusOn(p.send("18080", request)); got != want {
			t.Errorf("after %d s: got %d, want %d", age, got, want)
		}
	}
}

// Lua's own functions escape the headers that they set, but Host goes through a variable.
func TestALineBreakInAPathStartsNoHeader(t *testing.T) {
	t.Parallel()
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) }))
	defer backend.Close()
	p := startProxy(t, &route.Host{Name: "a.test", Rules: []route.Rule{
		{Match: route.Match{Path: "/([^/]+)", Type: route.Regex}, Backends: web, Filters: route.Filters{UpstreamHost: route.Template{{Group: 1}}}},
	}})
	p.apply(route.Delta{Put: []route.Record{backendRecord("web", backend)}})
	const text = "a%0D%0AX-Injected:1"
	if _, host := p.get("http://a.test/" + text); host != text {
		t.Errorf("the backend got the host %q", host)
	}
}
