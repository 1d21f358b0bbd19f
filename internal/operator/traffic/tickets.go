package traffic

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/live"
)

// The API server's proxy does not say who is calling, and a user's own credentials must not reach the operator. So the
// operator leaves a random ticket in an Event of a namespace, and whoever comes back with it has the right to read there.
// That works with every kind of credential, with impersonation, and with the role "view".

const (
	ticketLife = 5 * time.Minute
	// issueEvery bounds the writes that callers, who are not known yet, can cause in one namespace.
	issueEvery = 10 * time.Second
)

type tickets struct {
	Options
	client client.Client
	// namespaces has that of each valid ticket.
	namespaces *utilcache.Expiring
	// writes has the latest write in each namespace, as a function that gives its result.
	mu     sync.Mutex
	writes *utilcache.Expiring
}

func newTickets(api client.Client, options Options) *tickets {
	return &tickets{Options: options, client: api, namespaces: utilcache.NewExpiring(), writes: utilcache.NewExpiring()}
}

// issue responds alike whether or not the namespace exists.
func (t *tickets) issue(_ context.Context, q live.Query) (struct{}, error) {
	if _, exists := t.Routes.Cache().NamespaceLabels(q.Namespace); !exists {
		return struct{}{}, nil
	}
	t.mu.Lock()
	write, recent := t.writes.Get(q.Namespace)
	if !recent {
		write = sync.OnceValue(func() error { return t.write(q.Namespace) })
		t.writes.Set(q.Namespace, write, issueEvery)
	}
	t.mu.Unlock()
	return struct{}{}, write.(func() error)()
}

// write is shared by the callers, so none of them can cancel it.
func (t *tickets) write(namespace string) error {
	ctx, cancel := context.WithTimeout(context.Background(), issueEvery)
	defer cancel()
	ticket, now := rand.Text(), metav1.Now()
	t.namespaces.Set(ticket, namespace, ticketLife)
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: namespace, Name: live.TicketEvent, Annotations: map[string]string{live.TicketAnnotation: ticket}},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: namespace, Name: namespace},
		Type:           corev1.EventTypeNormal,
		Reason:         "LiveDataRequested",
		Message:        "Live traffic data was requested. Whoever can read this Event can see it for five minutes.",
		Source:         corev1.EventSource{Component: "tidegate"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": event.Annotations}, "lastTimestamp": now})
	if err == nil {
		err = t.client.Create(ctx, event)
	}
	if apierrors.IsAlreadyExists(err) {
		err = t.client.Patch(ctx, event, client.RawPatch(types.MergePatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("the operator cannot write the Event %s/%s: %w", namespace, live.TicketEvent, err)
	}
	return nil
}

// require holds a request to its ticket's namespace. A ticket from the operator's namespace is for all of them.
func (t *tickets) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		namespace, valid := t.namespaces.Get(r.Header.Get(live.TicketHeader))
		switch {
		case !valid:
			http.Error(w, "the ticket is missing or has expired", http.StatusUnauthorized)
		case namespace != t.Namespace && (r.URL.Query().Get("namespace") != namespace || r.URL.Path == live.Prefix+"config"):
			http.Error(w, fmt.Sprintf("this needs the permission to get Events in the operator's namespace, %s", t.Namespace), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
