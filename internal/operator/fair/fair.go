// Package fair keeps one busy namespace from delaying the others.
package fair

import (
	"k8s.io/client-go/util/workqueue"

	"tidegate.dev/tidegate/internal/translate/object"
)

// NewQueue returns a work queue in which namespaces take turns, so that an object waits for one of each other
// namespace, however many those have queued.
func NewQueue() workqueue.TypedInterface[object.Ref] {
	return workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[object.Ref]{
		Queue: &turns{waiting: map[string][]object.Ref{}},
	})
}

// turns is the order of a work queue, which does the locking and drops duplicates.
type turns struct {
	order   []string
	waiting map[string][]object.Ref
	size    int
}

func (t *turns) Touch(object.Ref) {}

func (t *turns) Len() int { return t.size }

func (t *turns) Push(o object.Ref) {
	if len(t.waiting[o.Namespace]) == 0 {
		t.order = append(t.order, o.Namespace)
	}
	t.waiting[o.Namespace] = append(t.waiting[o.Namespace], o)
	t.size++
}

func (t *turns) Pop() object.Ref {
	namespace := t.order[0]
	line := t.waiting[namespace]
	t.order = t.order[1:]
	if len(line) == 1 {
		delete(t.waiting, namespace)
	} else {
		t.waiting[namespace] = line[1:]
		t.order = append(t.order, namespace)
	}
	t.size--
	return line[0]
}
