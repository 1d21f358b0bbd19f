package live

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/klauspost/compress/gzhttp"
)

// Prefix starts the path of every request of this API.
const Prefix = "/live/"

// An operator wants a ticket in TicketHeader. A request for TicketPath makes it leave one in the annotation of an Event.
const (
	TicketPath       = "ticket"
	TicketHeader     = "Tidegate-Ticket"
	TicketEvent      = "tidegate-live-ticket"
	TicketAnnotation = "tidegate.dev/ticket"
)

// StatusError is a response other than 200.
type StatusError struct {
	Status  int
	Message string
}

func (e StatusError) Error() string { return e.Message }

// HasStatus reports whether err is a StatusError with that status.
func HasStatus(err error, status int) bool {
	response, ok := errors.AsType[StatusError](err)
	return ok && response.Status == status
}

// Proxy is a Source that the operator also asks for Events.
type Proxy interface {
	Source
	// Faults gives the errors that last, and that an owner should fix.
	Faults(ctx context.Context, q Query) ([]Error, error)
}

// Handler serves a Source, or all of a Proxy. It checks no rights.
func Handler(source Source) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+Prefix+"traffic", Respond(source.Traffic))
	mux.Handle("GET "+Prefix+"inspect", Respond(source.Inspect))
	mux.Handle("GET "+Prefix+"config", Respond(source.Config))
	if proxy, ok := source.(Proxy); ok {
		mux.Handle("GET "+Prefix+"faults", Respond(proxy.Faults))
	}
	return mux
}

// Compressed is for a Handler whose clients may be far away. Traffic shrinks to a twentieth.
func Compressed(handler http.Handler) http.Handler { return gzhttp.GzipHandler(handler) }

// Respond serves one function's result as JSON.
func Respond[T any](get func(context.Context, Query) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := get(r.Context(), parseQuery(r.URL.Query()))
		if err != nil {
			failure := StatusError{Status: http.StatusServiceUnavailable}
			errors.As(err, &failure)
			http.Error(w, err.Error(), failure.Status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // It fails only if the client has gone.
	}
}

func (q *Query) texts() map[string]*string {
	return map[string]*string{
		"fleet": &q.Fleet, "pod": &q.Pod, "namespace": &q.Namespace, "host": &q.Host, "ruleHost": &q.RuleHost, "match": &q.Match,
		"sourceKind": &q.Source.Kind, "sourceNamespace": &q.Source.Namespace, "sourceName": &q.Source.Name,
	}
}

func parseQuery(values url.Values) Query {
	q := Query{TLS: values.Get("tls") == "true", Connect: values.Get("connect") == "true"}
	for name, field := range q.texts() {
		*field = values.Get(name)
	}
	seconds, _ := strconv.Atoi(values.Get("seconds"))
	q.Seconds = min(max(seconds, 1), MaxSeconds)
	return q
}

func (q Query) encode() string {
	values := url.Values{"seconds": {strconv.Itoa(q.Seconds)}, "tls": {strconv.FormatBool(q.TLS)}, "connect": {strconv.FormatBool(q.Connect)}}
	for name, field := range q.texts() {
		if *field != "" {
			values.Set(name, *field)
		}
	}
	return values.Encode()
}
