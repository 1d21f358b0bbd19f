package index

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/ingress"
	"tidegate.dev/tidegate/internal/ingress/problem"
)

// leaves are the TLS Secrets that records have read.
type leaves struct {
	// present has each one as it is now, if it exists.
	present map[problem.Object]*ingress.Leaf
	// good has the last content that could be served, and kept those of them that stand in for their Secrets.
	good, kept map[problem.Object]*ingress.Leaf
	now        func() time.Time
}

func newLeaves() leaves {
	type byObject = map[problem.Object]*ingress.Leaf
	return leaves{present: byObject{}, good: byObject{}, kept: byObject{}, now: time.Now}
}

func (l leaves) forget(object problem.Object) {
	delete(l.present, object)
	delete(l.good, object)
	delete(l.kept, object)
}

func (w *world) Leaf(namespace, name string) *ingress.Leaf {
	object, l := w.note(problem.Secret, namespace, name), w.index.leaves
	leaf := l.present[object]
	if leaf == nil {
		leaf = ingress.ReadLeaf(w.index.source.Secret(namespace, name))
	}
	if w.preview != nil {
		if kept := l.kept[object]; kept != nil {
			return kept.InPlaceOf(leaf)
		}
		return leaf
	}
	if delete(l.kept, object); leaf != nil {
		l.present[object] = leaf
	}
	if leaf != nil && leaf.Err == nil {
		l.good[object] = leaf
		return leaf
	}
	if home := w.index.options.Namespace; l.good[object] == nil && home != "" {
		if stored := ingress.ReadLeaf(w.Secret(home, KeptName(w.index.fleet.Object.Name, object))); stored != nil && stored.Err == nil {
			l.good[object] = stored
		}
	}
	if good := l.good[object]; good != nil && l.now().Before(good.NotAfter) {
		l.kept[object] = good
		return good.InPlaceOf(leaf)
	}
	return leaf
}

func (x *Index) expireKept() {
	for object, leaf := range x.leaves.kept {
		if !x.leaves.now().Before(leaf.NotAfter) {
			x.Touch(object.Kind, object.Namespace, object.Name)
		}
	}
}

// Kept gives the last good content of each deleted or damaged TLS Secret that is still served, as of the last Flush.
func (x *Index) Kept() map[problem.Object]*corev1.Secret {
	kept := make(map[problem.Object]*corev1.Secret, len(x.leaves.kept))
	for object, leaf := range x.leaves.kept {
		kept[object] = leaf.Secret
	}
	return kept
}

// KeptPrefix starts the names of the Secrets in Options.Namespace through which a fleet's Kept outlast the operator.
func KeptPrefix(fleet string) string {
	sum := sha256.Sum256([]byte(fleet))
	return fmt.Sprintf("tidegate-kept-%x-", sum[:6])
}

// KeptName names the one for a lost Secret.
func KeptName(fleet string, lost problem.Object) string {
	sum := sha256.Sum256([]byte(lost.Namespace + "/" + lost.Name))
	return fmt.Sprintf("%s%x", KeptPrefix(fleet), sum[:12])
}
