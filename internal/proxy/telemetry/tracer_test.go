package telemetry

import (
	"context"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"tidegate.dev/tidegate/internal/route"
)

// test/compat checks what spans hold, through NGINX. These tests are about the receiver's side.

var spanLine = strings.NewReplacer(
	"$tg_span", `{\"trace\":\"0af7651916cd43dd8448eb211c80319c\",\"id\":\"b7ad6b7169203331\"}`,
	"$msec", "1700000000.123", "$request_time", "0.020", "$status", "200",
).Replace(SpanFormat) + "\n"

// receiver counts spans. It answers no export until open is closed.
type receiver struct {
	collector.UnimplementedTraceServiceServer
	open  chan struct{}
	spans atomic.Int64
}

func (r *receiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	<-r.open
	r.spans.Add(int64(len(request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans())))
	return &collector.ExportTraceServiceResponse{}, nil
}

// exportWhileStalled gives a tracer some lines while its receiver hangs, and returns how many spans arrive in the end.
func exportWhileStalled(t *testing.T, tracing route.Tracing, lines string) int64 {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r, server := &receiver{open: make(chan struct{})}, grpc.NewServer()
	collector.RegisterTraceServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	tracer := NewTracer()
	tracing.Endpoint = listener.Addr().String()
	if err := tracer.Configure(&tracing); err != nil {
		t.Fatal(err)
	}
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_, _ = to.WriteString(lines)
		_ = to.Close()
	}()
	tracer.ReadSpans(from)
	close(r.open)
	tracer.Close()
	return r.spans.Load()
}

func TestCloseSendsWhatIsQueued(t *testing.T) {
	lines := spanLine + spanLine[:40] + "\n{}\n" + spanLine
	if got := exportWhileStalled(t, route.Tracing{DelayMillis: 3_600_000}, lines); got != 2 {
		t.Errorf("%d spans arrived, want the 2 that were whole", got)
	}
}

func TestAStalledReceiverCostsOnlySpans(t *testing.T) {
	if got := exportWhileStalled(t, route.Tracing{QueueSize: 10, BatchSize: 5}, strings.Repeat(spanLine, 1000)); got < 10 || got > 15 {
		t.Errorf("%d spans arrived, want the queue's 10 and at most a batch of 5", got)
	}
}
