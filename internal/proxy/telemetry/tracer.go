package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"tidegate.dev/tidegate/internal/route"
)

// flushWait is how long a receiver gets to take the last spans.
const flushWait = 3 * time.Second

// Tracer sends the spans that NGINX logs to an OTLP receiver. It is safe for concurrent use. A receiver that is slow or
// away costs spans, once the queue is full, and never holds up NGINX.
type Tracer struct {
	mu       sync.Mutex
	export   export
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	retiring sync.WaitGroup
}

// export is the part of route.Tracing that concerns the agent. Lua takes care of sampling and tags.
type export struct {
	endpoint, service   string
	tls                 bool
	queue, batch, delay int
}

// NewTracer returns a tracer that drops spans until Configure names a receiver.
func NewTracer() *Tracer { return &Tracer{} }

// Configure says where spans go from now on; nil, or no Endpoint, drops them. It does not wait for the network.
func (t *Tracer) Configure(tracing *route.Tracing) error {
	var next export
	if tracing != nil && tracing.Endpoint != "" {
		next = export{
			endpoint: tracing.Endpoint, service: tracing.ServiceName, tls: tracing.TLS,
			queue: tracing.QueueSize, batch: tracing.BatchSize, delay: tracing.DelayMillis,
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if next == t.export {
		return nil
	}
	if old := t.provider; old != nil {
		t.retiring.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), flushWait)
			defer cancel()
			_ = old.Shutdown(ctx) // The SDK has logged each export that failed.
		})
	}
	t.export, t.provider, t.tracer = export{}, nil, nil
	if next.endpoint == "" {
		return nil
	}
	provider, err := next.open()
	if err != nil {
		return fmt.Errorf("send spans to %s: %w", next.endpoint, err)
	}
	t.export, t.provider, t.tracer = next, provider, provider.Tracer("tidegate")
	return nil
}

func (e export) open() (*sdk.TracerProvider, error) {
	options := []otlptracegrpc.Option{otlptracegrpc.WithEndpoint(e.endpoint)}
	if !e.tls {
		options = append(options, otlptracegrpc.WithInsecure())
	}
	exporter, err := otlptracegrpc.New(context.Background(), options...)
	if err != nil {
		return nil, err
	}
	return sdk.NewTracerProvider(
		sdk.WithBatcher(exporter,
			sdk.WithMaxQueueSize(cmp.Or(e.queue, sdk.DefaultMaxQueueSize)),
			sdk.WithMaxExportBatchSize(cmp.Or(e.batch, sdk.DefaultMaxExportBatchSize)),
			sdk.WithBatchTimeout(time.Duration(cmp.Or(e.delay, sdk.DefaultScheduleDelay))*time.Millisecond)),
		sdk.WithSampler(sdk.AlwaysSample()),
		sdk.WithIDGenerator(loggedIDs{}),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", cmp.Or(e.service, "nginx")))),
	), nil
}

// ReadSpans exports the lines of SpanFormat in a pipe. It returns when the pipe ends or is closed.
func (t *Tracer) ReadSpans(pipe *os.File) {
	readLines(pipe, func(line []byte) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.tracer == nil {
			return
		}
		if span, err := parseSpan(line); err == nil {
			span.record(t.tracer)
		}
	})
}

// Close sends the spans that are queued, waiting a few seconds at most.
func (t *Tracer) Close() {
	_ = t.Configure(nil) // Only opening a receiver can fail.
	t.retiring.Wait()
}
