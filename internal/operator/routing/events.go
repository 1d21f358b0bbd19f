package routing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

const (
	// maxNotes bounds the writes that one object can cause in a turn.
	maxNotes = 20
	// renewEvery keeps an event for as long as its problem. The API server deletes one an hour after its last write,
	// which leaves room to miss a round.
	renewEvery = 25 * time.Minute
)

// note is a warning for an object's owner.
type note struct{ reason, message string }

// notesOn lists what the translator and the fleet's agents have against an object.
func (r *reporter) notesOn(p *pipeline, o object.Ref) []note {
	h, _ := r.agentStatusOf(p.name)
	var notes []note
	for _, found := range gravestFirst(slices.Concat(h.rejections[o], p.store.problemsOf(o))) {
		notes = append(notes, note{string(found.Cause), found.String()})
	}
	return notes
}

// confinementNotes explain why a Secret that is there is said to be missing.
func (r *reporter) confinementNotes(obj *networkingv1.Ingress) []note {
	if r.cache.ReadsSecrets(obj.Namespace) || len(ingress.SecretsOf(obj)) == 0 {
		return nil
	}
	return []note{confined(obj.Namespace)}
}

func confined(namespace string) note {
	return note{string(problem.NotAllowed), fmt.Sprintf("Tidegate is not allowed to read Secrets in namespace %s; ask an administrator to add it to the chart's secretNamespaces", namespace)}
}

// events keeps one event for each note for as long as it holds. client-go's recorder would not do: it merges an object's events
// from the tenth on, and drops those that do not fit its queue.
type events struct {
	client client.Client

	mu sync.Mutex
	// told has the names of the events that have been written for each object's present notes.
	told map[object.Ref][]string
}

func newEvents(c client.Client) *events {
	return &events{client: c, told: map[object.Ref][]string{}}
}

func (e *events) forget(o object.Ref) { e.remember(o, nil) }

func (e *events) remember(o object.Ref, names []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(names) == 0 {
		delete(e.told, o)
	} else {
		e.told[o] = names
	}
}

// tell takes all of an object's notes, and writes the new ones.
func (e *events) tell(ctx context.Context, o object.Ref, version schema.GroupVersion, obj client.Object, notes []note) error {
	if len(notes) > maxNotes {
		notes = append(notes[:maxNotes:maxNotes], note{"MoreProblems", "there are more problems; `tidegate check` lists them all"})
	}
	e.mu.Lock()
	before := e.told[o]
	e.mu.Unlock()

	var told []string
	for _, n := range notes {
		event := eventFor(o, version, obj, n)
		if !slices.Contains(before, event.Name) && !slices.Contains(told, event.Name) {
			err := e.write(ctx, event)
			if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
				return fmt.Errorf("writing an event: %w", err)
			}
		}
		told = append(told, event.Name)
	}
	e.remember(o, told)
	return nil
}

// write makes an event, or renews it.
func (e *events) write(ctx context.Context, event *corev1.Event) error {
	if err := e.client.Create(ctx, event); !apierrors.IsAlreadyExists(err) {
		return err
	}
	patch := fmt.Appendf(nil, `{"lastTimestamp":%q}`, event.LastTimestamp.UTC().Format(time.RFC3339))
	return e.client.Patch(ctx, event, client.RawPatch(types.MergePatchType, patch))
}

// renewEvents has every event that is in force written again.
func (r *reporter) renewEvents(context.Context) {
	r.events.mu.Lock()
	defer r.events.mu.Unlock()
	for o := range r.events.told {
		r.report(o)
	}
	clear(r.events.told)
}

// eventFor names the event after its content, so that a new leader does not make a second one.
func eventFor(o object.Ref, version schema.GroupVersion, obj client.Object, n note) *corev1.Event {
	sum := sha256.Sum256([]byte(string(obj.GetUID()) + n.reason + n.message))
	now := metav1.Now()
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(o.Namespace, metav1.NamespaceDefault),
			Name:      fmt.Sprintf("%s.%x", strings.TrimRight(fmt.Sprintf("%.200s", o.Name), ".-"), sum[:8]),
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: version.String(), Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, UID: obj.GetUID(),
		},
		Type:           corev1.EventTypeWarning,
		Reason:         n.reason,
		Message:        apply.Note(n.message),
		Source:         corev1.EventSource{Component: "tidegate"},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
}
