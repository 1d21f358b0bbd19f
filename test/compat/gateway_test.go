package compat

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// serveEcho starts a gRPC server that sends each message back. Its header "story" has its name and the request's "version".
func (w *world) serveEcho(service int) {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		_ = stream.SetHeader(metadata.MD{"story": append([]string{w.Services[service].Name}, metadata.ValueFromIncomingContext(stream.Context(), "version")...)})
		for message := new(healthpb.HealthCheckRequest); stream.RecvMsg(message) == nil; {
			_ = stream.SendMsg(message)
		}
		return nil
	}))
	listener := listen(w.t, w.Endpoints(service)[0].Address, 80+scenario.PortOffset)
	go func() { _ = server.Serve(listener) }()
	w.t.Cleanup(server.Stop)
}

// callEcho gives the story of a call, or the code of its failure.
func callEcho(ctx context.Context, conn *grpc.ClientConn, call string) string {
	method, version, _ := strings.Cut(call, " ")
	if version != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "version", version)
	}
	var header metadata.MD
	if err := conn.Invoke(ctx, method, &healthpb.HealthCheckRequest{Service: "hello"}, new(healthpb.HealthCheckRequest), grpc.Header(&header)); err != nil {
		return status.Code(err).String()
	}
	return strings.Join(header["story"], ", ")
}

func TestGatewayGRPC(t *testing.T) {
	staged(t, "gateway-grpc", func(w *world) {
		for service := range 3 {
			w.serveEcho(service)
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		const host = "rpc.example.com"
		for port, security := range map[string]credentials.TransportCredentials{"80": insecure.NewCredentials(), "443": credentials.NewTLS(w.clientTLS(scenario.Request{}, host))} {
			conn, err := grpc.NewClient("passthrough:///"+proxyAddress+":"+port, grpc.WithNoProxy(), grpc.WithAuthority(host), grpc.WithTransportCredentials(security))
			must(t, err)
			defer func() { _ = conn.Close() }()
			for call, want := range map[string]string{
				"/shop.Cart/List": "a", "/shop.Cart/Pay": "b", "/shop.Cart/Payment": "a", "/shop.Cart/Ping": "a", "/shop.Other/Ping": "c",
				"/shop.Cart/List two": "c, two", "/shop.Cart/Pay two": "b, two", "/v2.Search/FindAll": "b", "/v22.Search/FindAll": "Unimplemented",
				"/shop.Carts/List": "Unimplemented", "/shop.Absent/List": "Unavailable", "/shop.Empty/List": "Unavailable",
				"/shop.Edited/List two": "a, set, added", "/shop.Copied/List": "a",
			} {
				if got := callEcho(ctx, conn, call); got != want {
					t.Errorf("port %s, %s: got %q, want %q", port, call, got, want)
				}
			}
			shares := tally{}
			for range 90 {
				shares[callEcho(ctx, conn, "/shop.Split/List")]++
			}
			if got := fmt.Sprint(slices.Sorted(maps.Keys(shares))); got != "[Unavailable a b]" {
				t.Errorf("port %s: the weighted calls went to %v", port, shares)
			}
			stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/shop.Cart/Chat")
			must(t, err)
			// Together they pass the limit that an HTTPRoute's body has.
			for range 3 {
				message := &healthpb.HealthCheckRequest{Service: scenario.Text("{500000 bytes}")}
				_ = stream.SendMsg(message) // The next call has the status.
				must(t, stream.RecvMsg(message))
			}
		}
		eventually(t, "both calls are mirrored", func() bool { return len(w.callsFrom(0)) == 2 })
		if differences := compare(tree{"path": "/shop.Copied/List", "protocol": "HTTP/2.0", "body": "~ hello"}, w.callsFrom(0)[0], ""); differences != nil {
			t.Errorf("the mirror's call: %q", differences)
		}
	})
}

func TestGatewayDatagrams(t *testing.T) {
	staged(t, "gateway-datagrams", func(w *world) {
		for i, name := range []string{"a", "b", "c"} {
			answerDatagrams(t, net.JoinHostPort(claim(t, "10.244.9.1"), strconv.Itoa(6001+i)), name)
		}
		for port, want := range map[string]tree{"5300": {"a": []any{115, 185}, "b": []any{15, 85}, "c": 0}, "5301": {"c": 200}} {
			shares := tally{}
			for range 200 {
				shares[exchangeDatagram(t, net.JoinHostPort(proxyAddress, port))]++
			}
			if differences := compare(want, shares, ""); differences != nil {
				t.Errorf("port %s: %q", port, differences)
			}
		}
	})
}

// gatewayChanges each replace the object of the same kind and name, or add one.
const gatewayChanges = `
- {object: {name: new, rules: [{backendRefs: [next]}]}, request: {url: "http://new.example.com/", want: {service: next}}}
- {object: {name: new, hostnames: ["*.new.test"], rules: [{backendRefs: [next]}]}, request: {url: "http://new.example.com/", want: {status: 404}}}
- object: {name: busy, rules: [{backendRefs: [{name: web, port: 80, weight: 0}, next]}]}
  request: {url: "http://busy.example.com/", repeat: 10, want: {service: next}}
- object: {name: busy, rules: [{backendRefs: [web, next, h2]}]}
  request: {url: "http://busy.example.com/", repeat: 20, want: {endpoints: 3}}
- object: {name: shop, rules: [{matches: [{method: GET, headers: [{name: a, type: RegularExpression, value: b+}], queryParams: [{name: c, value: d}]}], backendRefs: [next]}]}
  request: {url: "http://shop.example.com/?c=d", headers: {a: bb}, want: {service: next}}
- object: {name: shop, rules: [{backendRefs: [web], filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Real-IP, value: a}, {name: X-New, value: b}]}}]}]}
  request: {want: {seen: {headers: {X-Real-IP: a, X-New: b}}}}
- object: {name: shop, rules: [{backendRefs: [web], filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: X-New, value: c}]}}]}]}
  request: {want: {headers: {X-New: c}}}
- object: {name: shop, rules: [{backendRefs: [web], filters: [{type: URLRewrite, urlRewrite: {hostname: inner, path: {type: ReplaceFullPath, replaceFullPath: /new}}}]}]}
  request: {want: {seen: {path: /new}}}
- {object: {name: shop, rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}, request: {want: {status: 302}}}
- object: {name: shop, rules: [{backendRefs: [web], filters: [{type: CORS, cors: {allowOrigins: ["https://a.test"]}}]}]}
  request: {headers: {Origin: "https://a.test"}, want: {headers: {Access-Control-Allow-Origin: "https://a.test"}}}
- object: {name: shop, rules: [{backendRefs: [next], filters: [{type: RequestMirror, requestMirror: {backendRef: {name: deny, port: 80}}}]}]}
  request: {want: {service: next, calls: {deny: {count: 1}}}}
- object: {name: shop, rules: [{backendRefs: [web], filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: deny, port: 80}, http: {}}}]}]}
  request: {want: {status: 401}}
- object: {name: shop, rules: [{backendRefs: [flaky], timeouts: {request: 20s}, retry: {codes: [500], backoff: 1ms}}]}
  request: {want: {status: 200, service: flaky}}
- {object: {name: shop, rules: [{backendRefs: [{name: web, namespace: team, port: 80}]}]}, request: {want: {status: 500}}}
- object: {kind: ReferenceGrant, name: grant, namespace: team, from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: "", kind: Service}]}
  request: {want: {service: team/web}}
- object: {kind: ReferenceGrant, name: grant, namespace: team, from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: other}], to: [{group: "", kind: Service}]}
  request: {want: {status: 500}}
- {object: {kind: GRPCRoute, name: rpc, rules: [{backendRefs: [h2]}]}, request: {url: "http://rpc.example.com/a.B/C", alpn: [h2], want: {service: h2}}}
- object: {kind: ListenerSet, name: set, listeners: [{name: own, port: 443, protocol: HTTPS, hostname: shop.example.com, tls: {certificateRefs: [{name: second}]}}]}
  request: {url: "https://shop.example.com/", want: {status: 404, tls: {certificate: second}}}
- {object: {kind: TCPRoute, name: tcp, rules: [{backendRefs: [web]}]}, request: {port: 9000, want: {service: web}}}
- {object: {kind: TCPRoute, name: tcp, rules: [{backendRefs: [next]}]}, request: {port: 9000, want: {service: next}}}
- {object: {kind: TLSRoute, name: tls, rules: [{backendRefs: [next]}]}, request: {url: "https://tls.example.com/", port: 9001, want: {service: next}}}
`

func TestGatewayChangesNeedNoReload(t *testing.T) {
	staged(t, "gateway-changes", func(w *world) {
		var steps []struct {
			Object  scenario.Object
			Request scenario.Request
		}
		must(t, yaml.Unmarshal([]byte(gatewayChanges), &steps))
		traffic := w.busy("busy.example.com", 4, 10*time.Millisecond)
		defer traffic.stop()
		before := w.reloads()
		apply := func(change any, r scenario.Request) {
			if r.URL == "" {
				r.URL = "http://shop.example.com/"
			}
			w.rewrite()
			w.await(r)
			if now := w.reloads(); now != before {
				t.Errorf("%s made NGINX reload", brief(change))
				before = now
			}
		}
		for _, step := range steps {
			w.Objects = slices.DeleteFunc(w.Objects, func(o scenario.Object) bool { return o.Kind == step.Object.Kind && o.Name == step.Object.Name })
			w.Objects = append(w.Objects, step.Object)
			apply(step.Object, step.Request)
		}
		renewed, err := w.Issue()
		must(t, err)
		maps.Copy(w.keys, renewed)
		apply("a new certificate", get("https://busy.example.com/", tree{"tls": tree{"certificate": "first"}}))
		apply("a new certificate", scenario.Request{URL: "https://tls.example.com/", Port: 9001, Want: tree{"tls": tree{"certificate": "first"}}})

		// A new port does reload, which shows that the counter moves. That loses no request either.
		edge := w.Objects[0].Spec
		edge["listeners"] = append(edge["listeners"].([]any), tree{"name": "more", "port": 8000, "protocol": "HTTP"})
		w.rewrite()
		w.await(scenario.Request{URL: "http://busy.example.com/", Port: 8000, Want: tree{"status": 200}})
		eventually(t, "a new port counts as a reload", func() bool { return w.reloads() == before+1 })
		traffic.await(20)
	})
}

func TestSeriesOutlastAMoveToARoute(t *testing.T) {
	staged(t, "gateway-series", func(w *world) {
		eventually(t, "each backend is counted under its Service", func() bool {
			web, next := w.metric("requests", `ingress="split".*service="web"`), w.metric("requests", `ingress="split".*service="next"`)
			return web > 0 && next > 0 && web+next == 40
		})
		w.Ingresses = nil
		w.rewrite()
		w.await(get("http://shop.example.com/old", tree{"headers": tree{"By": "route"}}))
		eventually(t, "the Ingress's series goes on", func() bool { return w.metric("requests", `ingress="shop".*path="/old".*service="web"`) > 30 })
		if own := w.metric("requests", `ingress="moved"`); own != 0 {
			t.Errorf("%v requests are in a new series", own)
		}
	})
}
