package telemetry

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// SpanFormat is the NGINX log format, with escape=json, that ReadSpans reads. $tg_span is the JSON that trace.lua
// wrote when the request began; the rest is known only at its end.
const SpanFormat = `{"span":"$tg_span","end":"$msec","duration":"$request_time","status":"$status",` +
	`"received":"$request_length","sent":"$bytes_sent","upstream":"$upstream_addr"}`

// loggedSpan is one line of SpanFormat.
type loggedSpan struct {
	Span, End, Duration, Status, Received, Sent, Upstream string

	begun struct {
		Trace, ID, Parent, State, Name string
		Tags                           map[string]string
	}
	traceID trace.TraceID
	spanID  trace.SpanID
}

func parseSpan(line []byte) (*loggedSpan, error) {
	var s loggedSpan
	err := json.Unmarshal(line, &s)
	if err != nil {
		return nil, err
	}
	if err = json.Unmarshal([]byte(s.Span), &s.begun); err != nil {
		return nil, err
	}
	if s.traceID, err = trace.TraceIDFromHex(s.begun.Trace); err != nil {
		return nil, err
	}
	s.spanID, err = trace.SpanIDFromHex(s.begun.ID)
	return &s, err
}

func (s *loggedSpan) record(tracer trace.Tracer) {
	ctx := context.WithValue(context.Background(), loggedIDs{}, s)
	if parent, err := trace.SpanIDFromHex(s.begun.Parent); err == nil {
		state, _ := trace.ParseTraceState(s.begun.State) // W3C lets a malformed state be dropped.
		ctx = trace.ContextWithRemoteSpanContext(ctx,
			trace.NewSpanContext(trace.SpanContextConfig{TraceID: s.traceID, SpanID: parent, TraceState: state}))
	}
	status := digits(s.Status)
	attributes := []attribute.KeyValue{
		attribute.Int64("http.response.status_code", status),
		attribute.Int64("http.request.size", digits(s.Received)),
		attribute.Int64("http.response.size", digits(s.Sent)),
	}
	if s.Upstream != "" {
		attributes = append(attributes, attribute.StringSlice("tidegate.upstream.addresses", strings.Split(s.Upstream, ", ")))
	}
	for name, value := range s.begun.Tags {
		attributes = append(attributes, attribute.String(name, value))
	}
	end := time.UnixMilli(digits(s.End))
	start := end.Add(-time.Duration(digits(s.Duration)) * time.Millisecond)
	_, span := tracer.Start(ctx, s.begun.Name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	if status >= http.StatusInternalServerError {
		span.SetStatus(codes.Error, "")
	}
	span.End(trace.WithTimestamp(end))
}

// loggedIDs makes the SDK use the IDs that the backend has already been told. It is also their key in the context.
type loggedIDs struct{}

func (loggedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	s, _ := ctx.Value(loggedIDs{}).(*loggedSpan)
	return s.traceID, s.spanID
}

func (ids loggedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := ids.NewIDs(ctx)
	return id
}

// digits reads a number of bytes, or a time as milliseconds: NGINX writes those with three decimals.
func digits(field string) int64 {
	number, _ := strconv.ParseInt(strings.Replace(field, ".", "", 1), 10, 64) // Zero stands for one that is absent.
	return number
}
