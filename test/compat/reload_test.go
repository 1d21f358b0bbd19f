package compat

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"tidegate.dev/tidegate/test/compat/scenario"
)

func TestValuesChangeWithoutReload(t *testing.T) {
	staged(t, "changes", func(w *world) {
		var steps []struct {
			Ingress     int
			Annotations tree
			Request     scenario.Request
		}
		must(t, yaml.Unmarshal([]byte(`
- {ingress: 1, annotations: {canary-weight: 100}, request: {repeat: 10, want: {service: next}}}
- {ingress: 1, annotations: {canary-weight: 0}, request: {repeat: 10, want: {service: web}}}
- {annotations: {proxy-read-timeout: 1}, request: {url: /slow, method: POST, want: {status: 504}}}
- {annotations: {proxy-connect-timeout: 7, proxy-send-timeout: 8, upstream-vhost: inner}, request: {want: {seen: {headers: {Host: inner}}}}}
- {annotations: {allowlist-source-range: 203.0.113.0/24}, request: {want: {status: 403}}}
- {annotations: {allowlist-source-range: 192.0.2.0/24}, request: {want: {status: 200}}}
- {annotations: {denylist-source-range: 192.0.2.100}, request: {want: {status: 403}}}
- {annotations: {permanent-redirect: "https://a.example.com"}, request: {want: {status: 301, headers: {Location: "https://a.example.com"}}}}
- {annotations: {temporal-redirect: "https://b.example.com"}, request: {want: {status: 302, headers: {Location: "https://b.example.com"}}}}
- {annotations: {force-ssl-redirect: true}, request: {want: {status: 308}}}
- {annotations: {app-root: /app}, request: {want: {status: 302, headers: {Location: "~ /app$"}}}}
- {annotations: {rewrite-target: /one}, request: {want: {seen: {path: /one}}}}
- {annotations: {rewrite-target: /two, x-forwarded-prefix: /old}, request: {want: {seen: {path: /two, headers: {X-Forwarded-Prefix: /old}}}}}
- annotations: {enable-cors: true, cors-allow-origin: "https://a.example.com", cors-max-age: 5}
  request: {method: OPTIONS, headers: {Origin: "https://a.example.com"}, want: {status: 204, headers: {Access-Control-Max-Age: 5}}}
- {annotations: {custom-headers: default/headers}, request: {want: {headers: {X-Frame-Options: DENY}}}}
- {annotations: {configuration-snippet: 'more_set_headers "X-Note: a";'}, request: {want: {headers: {X-Note: a}}}}
- {annotations: {configuration-snippet: 'more_set_headers "X-Note: b";'}, request: {want: {headers: {X-Note: b}}}}
- {annotations: {proxy-body-size: 7}, request: {method: POST, body: "{8 bytes}", want: {status: 413}}}
- {annotations: {proxy-cookie-path: "/ /new"}, request: {url: /cookie, want: {headers: {Set-Cookie: "a=b; Path=/new"}}}}
- {annotations: {auth-type: basic, auth-secret: users}, request: {want: {status: 401}}}
- {annotations: {proxy-http-version: "1.0"}, request: {want: {status: 200}}}
- {annotations: {auth-url: "http://deny.default.svc.cluster.local:8080/", auth-signin: "https://in.example.com/"}, request: {want: {status: 302}}}
- {annotations: {backend-protocol: HTTPS}, request: {want: {status: 502}}}
- {annotations: {custom-http-errors: 413, default-backend: next, proxy-body-size: 1}, request: {method: POST, body: ab, want: {service: next}}}
- {annotations: {limit-connections: 1}, request: {url: /slow, repeat: 2, parallel: true, want: {log: "~ limiting connections"}}}
- {annotations: {mirror-target: "http://deny.default.svc.cluster.local:8080/"}, request: {want: {calls: {deny: {count: 1}}}}}
- annotations: {proxy-buffer-size: 32k, proxy-buffering: "on", proxy-next-upstream: "off", limit-rate: 99, upstream-vhost: tuned}
  request: {want: {seen: {headers: {Host: tuned}}}}
`), &steps))
		before := w.reloads()
		for _, step := range steps {
			changed := &w.Ingresses[step.Ingress]
			if step.Ingress == 0 {
				changed.Annotations = tree{}
			}
			maps.Copy(changed.Annotations, step.Annotations)
			w.rewrite()
			step.Request.URL = "http://shop.example.com" + cmp.Or(step.Request.URL, "/")
			w.await(step.Request)
			if now := w.reloads(); now != before {
				t.Errorf("%v made NGINX reload", step.Annotations)
				before = now
			}
		}
		// A counter that never moved would prove nothing.
		w.Ingresses[0].Annotations = tree{"configuration-snippet": "expires 1h;"}
		w.rewrite()
		eventually(t, "a new directive counts as a reload", func() bool { return w.reloads() == before+1 })
	})
}

func TestReloadsLoseNothing(t *testing.T) {
	staged(t, "changes", func(w *world) {
		socket, err := w.connect(get("http://shop.example.com/", nil))
		must(t, err)
		defer func() { _ = socket.Close() }()
		status, _, _, err := sendHTTP1(socket, w.encode(scenario.Request{URL: "http://shop.example.com/", WebSocket: true}, 0))
		if err != nil || status != http.StatusSwitchingProtocols {
			t.Fatalf("WebSocket: status %d, %v", status, err)
		}
		must(t, socket.SetDeadline(time.Time{}))

		traffic := w.busy("shop.example.com", 16, 2*time.Millisecond)
		defer traffic.stop()
		before := w.reloads()
		const reloads = 4
		for i := range reloads {
			traffic.await(200)
			// The busy route itself moves to each new profile.
			path := fmt.Sprint("/round-", i)
			w.Ingresses[0].Annotations = tree{"configuration-snippet": "proxy_cookie_path / " + path + ";"}
			w.rewrite()
			w.await(get("http://shop.example.com/cookie", tree{"headers": tree{"Set-Cookie": "a=b; Path=" + path}}))
		}
		traffic.await(200)
		eventually(t, "each change has reloaded NGINX", func() bool { return w.reloads() >= before+reloads })
		if err := bounce(socket, socket); err != nil {
			t.Errorf("the WebSocket did not survive: %v", err)
		}
	})
}

// traffic is clients that each send a POST after each answer and a pause, and fail the test unless it gets a 200.
type traffic struct {
	t        *testing.T
	answered atomic.Int64
	stop     func()
}

// busy starts clients for a host: on kept HTTP/1.1 connections, and one in four over HTTP/2.
func (w *world) busy(host string, clients int, pause time.Duration) *traffic {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	load := &traffic{t: w.t, stop: func() { cancel(); running.Wait() }}
	for i := range clients {
		url := "http://" + host + "/"
		if i%4 == 3 {
			url = "https://" + host + "/"
		}
		dial := func(context.Context, string, string) (net.Conn, error) {
			conn, err := w.connect(scenario.Request{URL: url, ALPN: []string{"h2"}})
			if err == nil {
				err = conn.SetDeadline(time.Time{})
			}
			return conn, err
		}
		// Go sends a POST again only if the server cannot have begun it, so it hides no loss.
		client := &http.Client{Timeout: patience, Transport: &http.Transport{DialContext: dial, DialTLSContext: dial, ForceAttemptHTTP2: true}}
		running.Go(func() {
			defer client.CloseIdleConnections()
			for ctx.Err() == nil {
				if err := post(context.WithoutCancel(ctx), client, url); err != nil {
					w.t.Errorf("after %d answers: %v", load.answered.Load(), err)
					return
				}
				load.answered.Add(1)
				time.Sleep(pause)
			}
		})
	}
	return load
}

func post(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("order"))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, response.Status)
	}
	return err
}

// await returns after that many more answers.
func (l *traffic) await(answers int64) {
	l.t.Helper()
	goal := l.answered.Load() + answers
	eventually(l.t, "more requests are answered", func() bool { return l.answered.Load() >= goal || l.t.Failed() })
}
