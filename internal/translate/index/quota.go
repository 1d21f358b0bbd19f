package index

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/translate/ingress"
)

// quota counts the profiles that one namespace asks for.
type quota struct {
	entries sets.Set[*entry]
	users   map[uint64]int
	// exceeded says that some Ingress was refused at the last Flush.
	exceeded bool
}

func (x *Index) charge(e *entry) {
	if len(e.parsed.Profiles) == 0 {
		return
	}
	q := x.quotas[e.id.Namespace]
	if q == nil {
		q = &quota{entries: sets.New[*entry](), users: map[uint64]int{}}
		x.quotas[e.id.Namespace] = q
	}
	q.entries.Insert(e)
	for _, profile := range e.parsed.Profiles {
		q.users[profile]++
	}
}

func (x *Index) release(e *entry) {
	q := x.quotas[e.id.Namespace]
	for _, profile := range e.parsed.Profiles {
		q.entries.Delete(e)
		if q.users[profile]--; q.users[profile] == 0 {
			delete(q.users, profile)
		}
	}
}

// settle decides who is over the limit. Only a namespace that is or was over it pays for a look at all its Ingresses.
func (x *Index) settle(namespace string) {
	q := x.quotas[namespace]
	switch {
	case q == nil:
	case len(q.entries) == 0:
		delete(x.quotas, namespace)
	case q.exceeded || len(q.users) > ingress.MaxProfiles:
		refused := q.refused(nil)
		q.exceeded = len(refused) > 0
		for e := range q.entries {
			if e.parsed.OverLimit != refused.Has(e.parsed) {
				e.parsed.OverLimit = !e.parsed.OverLimit
				x.touchHosts(e)
			}
		}
	}
}

// refused serves the oldest Ingresses first, whatever the order in which they arrived. preview may be nil.
func (q *quota) refused(preview *ingress.Ingress) sets.Set[*ingress.Ingress] {
	var all []*ingress.Ingress
	for e := range q.entries {
		if preview == nil || preview.Object != e.id {
			all = append(all, e.parsed)
		}
	}
	if preview != nil {
		all = append(all, preview)
	}
	slices.SortFunc(all, ingress.Older)
	granted, refused := sets.New[uint64](), sets.New[*ingress.Ingress]()
	for _, in := range all {
		if more := slices.DeleteFunc(slices.Clone(in.Profiles), granted.Has); len(granted)+len(more) > ingress.MaxProfiles {
			refused.Insert(in)
		} else {
			granted.Insert(more...)
		}
	}
	return refused
}

// wouldRefuse works on a nil quota too.
func (q *quota) wouldRefuse(preview *ingress.Ingress) bool {
	if q == nil {
		q = &quota{}
	}
	return len(q.users)+len(preview.Profiles) > ingress.MaxProfiles && q.refused(preview).Has(preview)
}
