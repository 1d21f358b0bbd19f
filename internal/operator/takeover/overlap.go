package takeover

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/fleet"
)

const (
	scheduleAnnotation = "tidegate.dev/overlap"
	// abandonedAfter ends the overlap of a switch that was never made.
	abandonedAfter = 3 * time.Minute
)

// Stage is how far an overlap has come.
type Stage int

// The stages, from the last to the first.
const (
	// Done has nothing left of the overlap.
	Done Stage = iota
	// Leaving has the load balancer give up the leaving pods, which serve what it still sends.
	Leaving
	// Finding has both sets of pods serve, until the load balancer has found the coming ones.
	Finding
	// Moving waits for Kubernetes to list the coming pods.
	Moving
)

// schedule is kept in the cluster, so that the operator can finish what a command, or an earlier leader, has begun.
type schedule struct {
	Find  time.Duration `json:"find"`
	Leave time.Duration `json:"leave"`
	Stage Stage         `json:"stage"`
	Since time.Time     `json:"since"`
	// Final has the selector and target ports that a shared Service gets in the end.
	Final *Record `json:"final,omitempty"`
}

// scheduleOf is Done for an object that has none.
func scheduleOf(object metav1.Object) (s schedule) {
	_ = json.Unmarshal([]byte(object.GetAnnotations()[scheduleAnnotation]), &s)
	return s
}

func (s schedule) store(object *metav1.ObjectMeta) {
	text, _ := json.Marshal(s) // It holds only strings, numbers and a time.
	metav1.SetMetaDataAnnotation(object, scheduleAnnotation, string(text))
}

// next is at most one stage on. moved says that the Service has ready endpoints of the coming pods.
func (s schedule) next(moved bool) schedule {
	switch age := time.Since(s.Since); {
	case s.Stage == Moving && moved, s.Stage == Finding && moved && age >= s.Find, s.Stage == Leaving && age >= s.Leave:
		s.Stage, s.Since = s.Stage-1, time.Now()
	case s.Stage > Leaving && age >= s.Find+abandonedAfter && s.Final == nil:
		s.Stage = Done
	}
	return s
}

// Overlap keeps a Service's leaving pods in it while its load balancer catches up. Changing the selector alone would lose
// requests: a node or an IP target is dropped at once, and the coming ones are found only later. Connections that are open
// stay where they are throughout.
type Overlap struct {
	// Reader must not be a cache.
	Reader  client.Reader
	Writer  client.Writer
	Service *corev1.Service
}

// Begin prepares a switch of the Service, and returns what is to be written in place of to.
func (o Overlap) Begin(ctx context.Context, to *corev1.Service, timing fleet.Timing) (*corev1.Service, error) {
	s := schedule{Find: max(timing.Wait, timing.MinReady), Leave: timing.Wait, Stage: Moving, Since: time.Now()}
	if fleet.HasIPTargets(o.Service) {
		return o.share(ctx, to.DeepCopy(), s)
	}
	return to, o.buildBridges(ctx, s)
}

// Advance takes the overlap one stage on, if its time has come. Call it about every second until it returns Done. Several
// callers may do so at once.
func (o Overlap) Advance(ctx context.Context) (Stage, error) {
	live := &corev1.Service{}
	if err := o.Reader.Get(ctx, client.ObjectKeyFromObject(o.Service), live); err != nil {
		return Moving, err
	}
	o.Service = live
	if IsShared(live) {
		return o.advanceShared(ctx)
	}
	return o.advanceBridges(ctx)
}

// Abort removes what Begin has made, for a Service that is as it was before.
func (o Overlap) Abort(ctx context.Context) error {
	_, bridges, err := o.slices(ctx)
	return errors.Join(err, o.remove(ctx, bridges), o.unlabel(ctx))
}
