//go:build linux

package agent

import (
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

// spoilt has some bytes of a response removed, repeated or replaced by a piece of HTTP's syntax.
func spoilt(random *rand.Rand, text string) string {
	pieces := []string{"", "\r\n", "\r", "\n", "\x00", "\xff", ":", " ", "0", "-1", "ffffffff", "99999999999999999999", "Content-Length: 1\r\n", text}
	for range 1 + random.IntN(3) {
		at := random.IntN(len(text) + 1)
		text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(4), len(text)):]
	}
	return text
}

// FuzzAuthorizerResponse reads with replies.lua. Starting NGINX takes far longer than a request, so each input stands for many.
func FuzzAuthorizerResponse(f *testing.F) {
	f.Add(uint64(1), "HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 200 OK\r\nX-User: ann\r\nContent-Length: 2\r\n\r\nok")
	f.Add(uint64(2), "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nwho\r\n0\r\nA: b\r\n\r\n")
	admits := regexp.MustCompile(`(^|\r\n\r\n)HTTP/1\.[01] 200[ \x00\r]`)
	f.Fuzz(func(t *testing.T, seed uint64, text string) {
		texts, random := []string{text}, rand.New(rand.NewPCG(seed, 0))
		for range 300 {
			texts = append(texts, spoilt(random, text))
		}
		p := startProxy(t)
		p.serve("raw", nil, func(w http.ResponseWriter, r *http.Request) {
			at, _ := strconv.Atoi(r.URL.Path[1:])
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, texts[at])
				_ = conn.Close()
			}
		})
		p.route(route.Rule{Backends: web, Guards: route.Guards{Authorizer: &route.Authorizer{
			Target: route.Target{Backend: "raw"}, ResponseHeaders: []route.HeaderName{"X-User"},
		}}})
		client := p.client(nil)
		client.Transport.(*http.Transport).DisableCompression = true
		for i, text := range texts {
			target := "/" + strconv.Itoa(i)
			switch status, body := fetch(client, "http://a.test"+target); {
			case status == http.StatusOK && (body != target || !admits.MatchString(text)):
				t.Errorf("%q admitted the request, which got %q", text, body)
			case status != http.StatusOK && status != http.StatusServiceUnavailable && (status == 0 || !strings.Contains(text, " "+strconv.Itoa(status))):
				t.Errorf("%q came as %d %.200q", text, status, body)
			}
		}
	})
}
