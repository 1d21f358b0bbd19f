// Package remote reaches the live data of a cluster's fleets, through the API server's proxy to the operator. The user's
// credentials go only to the API server; operator/traffic says how a ticket stands for them.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// The API server picks a replica by chance for each request, and only the leader serves. With five replicas, 60 attempts
// miss it once in 650,000 times.
const (
	attempts   = 60
	retryAfter = 10 * time.Millisecond
)

// Operator is a live.Source. It is not safe for concurrent use.
type Operator struct {
	client    live.Client
	api       kubernetes.Interface
	transport http.RoundTripper
	// namespace is the operator's, and scope the one whose ticket is used.
	namespace, scope string
	ticket           string
}

// Open takes the widest view that the user may have. It also returns the namespace to which queries have to keep, which is
// fallback for a user who may not see all, and otherwise empty.
func Open(ctx context.Context, config *rest.Config, operatorNamespace, fallback string) (*Operator, string, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, "", err
	}
	o := &Operator{api: api, namespace: operatorNamespace, scope: operatorNamespace}
	if o.transport, err = rest.TransportFor(config); err != nil {
		return nil, "", err
	}
	proxy := api.CoreV1().RESTClient().Get().Namespace(operatorNamespace).Resource("services").Name("https:" + fleet.OperatorService + ":webhook").SubResource("proxy").URL()
	proxy.RawQuery = ""
	o.client = live.Client{Transport: o, URL: proxy.String()}

	review, err := api.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: operatorNamespace, Verb: "get", Resource: "events", Name: live.TicketEvent},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, "", fmt.Errorf("asking %s for your permissions: %w", config.Host, err)
	}
	if review.Status.Allowed {
		return o, "", nil
	}
	o.scope = fallback
	return o, fallback, nil
}

// RoundTrip adds the ticket, and repeats the request until it reaches the leader.
func (o *Operator) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(live.TicketHeader, o.ticket)
	for attempt := 1; ; attempt++ {
		response, err := o.transport.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusMisdirectedRequest || attempt == attempts {
			return response, err
		}
		_, _ = io.Copy(io.Discard, response.Body) // It keeps the connection.
		_ = response.Body.Close()
		time.Sleep(retryAfter)
	}
}

func (o *Operator) fetchTicket(ctx context.Context) error {
	if _, err := live.Get[struct{}](ctx, o.client, live.TicketPath, live.Query{Namespace: o.scope}); live.HasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("namespace %s has no operator that serves live data; upgrade it, or name its namespace with --operator-namespace", o.namespace)
	} else if err != nil {
		return o.explain(err)
	}
	event, err := o.api.CoreV1().Events(o.scope).Get(ctx, live.TicketEvent, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("live data needs the permission to get Events in a namespace, which -n names: %w", err)
	}
	o.ticket = event.Annotations[live.TicketAnnotation]
	return nil
}

// explain makes a sentence of the API server's own errors, which are JSON.
func (o *Operator) explain(err error) error {
	var status metav1.Status
	failure, ok := errors.AsType[live.StatusError](err)
	if !ok || !strings.HasPrefix(failure.Message, "{") || json.Unmarshal([]byte(failure.Message), &status) != nil {
		return err
	}
	if failure.Status == http.StatusForbidden {
		return fmt.Errorf("%s; if the operator is in namespace %s, have yourself added to the chart's live.subjects, and otherwise give --operator-namespace", status.Message, o.namespace)
	}
	return fmt.Errorf("reaching the operator in namespace %s: %s", o.namespace, status.Message)
}

// withTicket gets a new ticket when there is none, when it has expired, and when the leader has changed.
func withTicket[T any](ctx context.Context, o *Operator, q live.Query, get func(context.Context, live.Query) (T, error)) (result T, err error) {
	if o.ticket != "" {
		if result, err = get(ctx, q); !live.HasStatus(err, http.StatusUnauthorized) {
			return result, o.explain(err)
		}
	}
	if err := o.fetchTicket(ctx); err != nil {
		return result, err
	}
	result, err = get(ctx, q)
	return result, o.explain(err)
}

// Traffic implements live.Source.
func (o *Operator) Traffic(ctx context.Context, q live.Query) ([]live.Traffic, error) {
	return withTicket(ctx, o, q, o.client.Traffic)
}

// Inspect implements live.Source.
func (o *Operator) Inspect(ctx context.Context, q live.Query) ([]live.Inspection, error) {
	return withTicket(ctx, o, q, o.client.Inspect)
}

// Config implements live.Source.
func (o *Operator) Config(ctx context.Context, q live.Query) (*live.Config, error) {
	return withTicket(ctx, o, q, o.client.Config)
}
