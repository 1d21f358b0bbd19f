package compat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"

	"tidegate.dev/tidegate/test/compat/scenario"
)

const (
	clientTrace = "0af7651916cd43dd8448eb211c80319c"
	clientSpan  = "b7ad6b7169203331"
	sampled     = "00-" + clientTrace + "-" + clientSpan + "-01"
	unsampled   = "00-" + clientTrace + "-" + clientSpan + "-00"
)

// receiver is an OTLP service over gRPC.
type receiver struct {
	collector.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []tree
}

func receive(t *testing.T) *receiver {
	t.Helper()
	r, server := &receiver{}, grpc.NewServer()
	collector.RegisterTraceServiceServer(server, r)
	listener := listen(t, claim(t, "192.0.2.43"), 4000)
	go func() { _ = server.Serve(listener) }()
	return r
}

func (r *receiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				r.spans = append(r.spans, tree{
					"traceparent": fmt.Sprintf("00-%x-%x-01", s.GetTraceId(), s.GetSpanId()),
					"parent":      fmt.Sprintf("%x", s.GetParentSpanId()),
					"name":        s.GetName(), "kind": s.GetKind().String(), "status": s.GetStatus().GetCode().String(),
					"state": s.GetTraceState(), "batch": len(scope.GetSpans()),
					"seconds": float64(s.GetEndTimeUnixNano()-s.GetStartTimeUnixNano()) / float64(time.Second),
					"tags":    attributes(slices.Concat(s.GetAttributes(), resource.GetResource().GetAttributes())),
				})
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func attributes(list []*common.KeyValue) open {
	tags := open{}
	for _, pair := range list {
		tags[pair.GetKey()] = pair.GetValue().GetStringValue()
		if whole, ok := pair.GetValue().GetValue().(*common.AnyValue_IntValue); ok {
			tags[pair.GetKey()] = whole.IntValue
		}
	}
	return tags
}

// matching lists the spans that want holds for.
func (r *receiver) matching(want tree) []tree {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.spans), func(span tree) bool { return len(compare(want, span, "")) > 0 })
}

// traceparent sends a request, and returns the context that its backend got.
func (w *world) traceparent(url string, headers tree) string {
	w.t.Helper()
	answer := w.ask(scenario.Request{URL: url, Headers: headers}, 0)
	seen, ok := answer["seen"].(tree)
	if !ok {
		w.t.Fatalf("%s reached no backend: %s", url, brief(answer))
	}
	received, _ := seen["headers"].(open)
	header, _ := received["traceparent"].(string)
	return header
}

// expectSpan sends a request, and compares the span that its backend was given as a parent.
func (r *receiver) expectSpan(w *world, url string, headers, want tree) {
	w.t.Helper()
	same := tree{"traceparent": w.traceparent(url, headers)}
	eventually(w.t, fmt.Sprint("a span arrives with ", same), func() bool { return len(r.matching(same)) > 0 })
	if spans := r.matching(same); len(spans) != 1 || len(compare(want, spans[0], "")) > 0 {
		w.t.Errorf("%s: %q in %s", url, compare(want, spans[0], ""), brief(spans))
	}
}

func TestSpans(t *testing.T) {
	staged(t, "tracing", func(w *world) {
		r := receive(t)
		w.traceparent("http://quiet.example.com/", tree{"traceparent": sampled})
		r.expectSpan(w, "http://shop.example.com/slow?token=secret", tree{"traceparent": sampled, "tracestate": "a=b", "X-Tenant": "\"blue\xff"}, tree{
			"traceparent": "~ ^00-" + clientTrace, "parent": clientSpan, "state": "a=b", "name": "GET /", "kind": "SPAN_KIND_SERVER",
			"status": "STATUS_CODE_ERROR", "seconds": []any{0.19, 15},
			"tags": tree{
				"service.name": "edge", "region": "north", "tenant": "\"blue\ufffd", "url.path": "/slow", "server.address": "shop.example.com",
				"client.address": scenario.DefaultSource, "http.response.status_code": 503, "k8s.ingress.name": "shop",
			},
		})
		fresh := tree{"traceparent": "!~ " + clientTrace, "parent": "", "state": ""}
		r.expectSpan(w, "http://shop.example.com/", nil, fresh)
		r.expectSpan(w, "http://wary.example.com/", tree{"traceparent": sampled, "tracestate": "a=b"}, fresh)
		for _, malformed := range []string{strings.ToUpper(sampled), sampled + "-more", "ff" + sampled[2:], sampled[:36] + "0000000000000000-01"} {
			r.expectSpan(w, "http://shop.example.com/", tree{"traceparent": malformed}, fresh)
		}
		declined := w.traceparent("http://shop.example.com/declined", tree{"traceparent": unsampled})
		if !strings.Contains(declined, clientTrace) || !strings.HasSuffix(declined, "-00") {
			t.Errorf("a trace that the client did not sample went on as %q", declined)
		}
		r.expectSpan(w, "http://named.example.com/", nil, tree{"name": "call named.example.com"})
		if spans := r.matching(tree{}); len(spans) != 8 {
			t.Errorf("want only the 8 spans above, got %s", brief(spans))
		}
	})
}

func TestSpansOfRoutes(t *testing.T) {
	staged(t, "gateway-tracing", func(w *world) {
		r := receive(t)
		for path, written := range map[string]string{"/cart/1": "/cart", "/items/7": `/items/\d+`} {
			r.expectSpan(w, "http://shop.example.com"+path, tree{"traceparent": sampled}, tree{"name": "GET " + written, "tags": tree{
				"http.route": written, "tidegate.route.kind": "HTTPRoute", "tidegate.route.name": "shop", "k8s.ingress.name": nil,
				"k8s.namespace.name": "default", "k8s.service.name": "web",
			}})
		}
	})
}

func TestSampledShare(t *testing.T) {
	staged(t, "tracing", func(w *world) {
		r := receive(t)
		w.retrace(tree{"samplingPercentage": 25})
		told := 0
		for range 400 {
			if strings.HasSuffix(w.traceparent("http://shop.example.com/share", nil), "-01") {
				told++
			}
		}
		r.expectSpan(w, "http://shop.example.com/", tree{"traceparent": sampled}, tree{"parent": clientSpan})
		// The standard deviation is 8.7, so chance alone fails this once in millions of runs.
		got := len(r.matching(tree{"tags": tree{"url.path": "/share"}}))
		if got != told || got < 55 || got > 145 {
			t.Errorf("of 400 requests at 25%%, %d were marked as sampled and %d gave spans", told, got)
		}
		t.Logf("%d spans for 400 requests at 25%%", got)
	})
}

func TestContextPassesWithReportingOff(t *testing.T) {
	staged(t, "tracing", func(w *world) {
		r := receive(t)
		w.retrace(tree{"reportSpans": false})
		if got := w.traceparent("http://shop.example.com/off", tree{"traceparent": sampled}); got != sampled {
			t.Errorf("the backend got %q, want the client's context", got)
		}
		if got := w.traceparent("http://shop.example.com/off", nil); !holds("~ ^00-[0-9a-f]{32}-[0-9a-f]{16}-0[01]$", got) {
			t.Errorf("the backend got %q, want a new context", got)
		}
		// Spans keep their order, so once a later one has come, none of these will.
		w.retrace(tree{"reportSpans": true})
		r.expectSpan(w, "http://shop.example.com/", nil, tree{"name": "GET /"})
		if spans := r.matching(tree{"tags": tree{"url.path": "/off"}}); len(spans) > 0 {
			t.Errorf("reporting was off, yet these came: %s", brief(spans))
		}
	})
}

// retrace changes the fleet's tracing, and waits until that is live.
func (w *world) retrace(changes tree) {
	maps.Copy(branches(w.Fleet["tracing"]), changes)
	before := w.reloads()
	w.rewrite()
	eventually(w.t, "only a new worker is left", func() bool {
		return w.reloads() > before && w.metric("nginx_process_num_procs", "") == 2
	})
}

func TestTracingByConfigKeys(t *testing.T) {
	staged(t, "tracing-keys", func(w *world) {
		r := receive(t)
		r.expectSpan(w, "http://shop.example.com/a", tree{"traceparent": sampled}, tree{
			"name": "fleet /a", "parent": "", "tags": tree{"service.name": "front"},
		})
		// This Ingress trusts the client's trace, and the fleet overrules its choice not to sample.
		r.expectSpan(w, "http://trusting.example.com/", tree{"traceparent": unsampled}, tree{"parent": clientSpan})
		w.expect(scenario.Request{URL: "http://shop.example.com/many", Repeat: 9, Want: tree{"status": 200}})
		many := tree{"name": "fleet /many", "batch": []any{1, 2}}
		eventually(t, "all spans arrive in small batches", func() bool { return len(r.matching(many)) == 9 })

		maps.Copy(w.Config, tree{"otel-sampler": "TraceIdRatioBased", "otel-sampler-ratio": 0.5})
		w.rewrite()
		eventually(t, "about half are sampled", func() bool {
			told := 0
			for range 100 {
				told += strings.Count(w.traceparent("http://shop.example.com/", nil)[52:], "-01")
			}
			return 35 <= told && told <= 65
		})
	})
}
