package index

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/object"
)

// leaves are the TLS Secrets that records have read.
type leaves struct {
	// present has each one as it is now, if it exists.
	present map[object.Ref]*ingress.Leaf
	// good has the last content that could be served, and kept those of them that stand in for their Secrets.
	good, kept map[object.Ref]*ingress.Leaf
	now        func() time.Time
}

func newLeaves() leaves {
	type byObject = map[object.Ref]*ingress.Leaf
	return leaves{present: byObject{}, good: byObject{}, kept: byObject{}, now: time.Now}
}

func (l leaves) forget(obj object.Ref) {
	delete(l.present, obj)
	delete(l.good, obj)
	delete(l.kept, obj)
}

func (w *world) Leaf(namespace, name string) *ingress.Leaf {
	obj, l := w.note(object.Secret, namespace, name), w.index.leaves
	leaf := l.present[obj]
	if leaf == nil {
		leaf = ingress.ReadLeaf(w.index.source.Secret(namespace, name))
	}
	if w.preview != nil {
		if kept := l.kept[obj]; kept != nil {
			return kept.InPlaceOf(leaf)
		}
		return leaf
	}
	if delete(l.kept, obj); leaf != nil {
		l.present[obj] = leaf
	}
	if leaf != nil && leaf.Err == nil {
		l.good[obj] = leaf
		return leaf
	}
	if home := w.index.options.Namespace; l.good[obj] == nil && home != "" {
		if stored := ingress.ReadLeaf(w.Secret(home, KeptName(w.index.fleet.Object.Name, obj))); stored != nil && stored.Err == nil {
			l.good[obj] = stored
		}
	}
	if good := l.good[obj]; good != nil && l.now().Before(good.NotAfter) {
		l.kept[obj] = good
		return good.InPlaceOf(leaf)
	}
	return leaf
}

func (x *Index) expireKept() {
	for obj, leaf := range x.leaves.kept {
		if !x.leaves.now().Before(leaf.NotAfter) {
			x.Touch(obj.Kind, obj.Namespace, obj.Name)
		}
	}
}

// Kept gives the last good content of each deleted or damaged TLS Secret that is still served, as of the last Flush.
func (x *Index) Kept() map[object.Ref]*corev1.Secret {
	kept := make(map[object.Ref]*corev1.Secret, len(x.leaves.kept))
	for obj, leaf := range x.leaves.kept {
		kept[obj] = leaf.Secret
	}
	return kept
}

// KeptPrefix starts the names of the Secrets in Options.Namespace through which a fleet's Kept outlast the operator.
func KeptPrefix(fleet string) string {
	sum := sha256.Sum256([]byte(fleet))
	return fmt.Sprintf("tidegate-kept-%x-", sum[:6])
}

// KeptName names the one for a lost Secret.
func KeptName(fleet string, lost object.Ref) string {
	sum := sha256.Sum256([]byte(lost.Namespace + "/" + lost.Name))
	return fmt.Sprintf("%s%x", KeptPrefix(fleet), sum[:12])
}
