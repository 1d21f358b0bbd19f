package takeover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/fleet"
)

// IsShared reports whether a Service is in the overlap for IP targets. AWS's controller reads Endpoints by default, which
// have no bridges. So there, both sets of pods get a label, which the Service selects for a while.
func IsShared(service *corev1.Service) bool { return scheduleOf(service).Final != nil }

// Selector is the Service's, or the one that it will have after its overlap.
func Selector(service *corev1.Service) map[string]string {
	if final := scheduleOf(service).Final; final != nil {
		return final.Selector
	}
	return service.Spec.Selector
}

func (o Overlap) sharedLabel() string { return "overlap.tidegate.dev/" + o.Service.Name }

func (o Overlap) share(ctx context.Context, to *corev1.Service, s schedule) (*corev1.Service, error) {
	leaving, leavingErr := pods(ctx, o.Reader, o.Service)
	coming, comingErr := pods(ctx, o.Reader, to)
	if err := cmp.Or(leavingErr, comingErr); err != nil {
		return nil, err
	}
	s.Final = &Record{Selector: to.Spec.Selector, TargetPorts: map[string]intstr.IntOrString{}}
	for i, port := range to.Spec.Ports {
		s.Final.TargetPorts[PortKey(port)] = port.TargetPort
		// The new name may mean something else on the leaving pods. Then the old one means the same on both, if either does.
		old := o.Service.Spec.Ports[i].TargetPort
		differs := func(pod corev1.Pod) bool {
			return fleet.PortNumber(&pod.Spec, old) != fleet.PortNumber(&pod.Spec, port.TargetPort)
		}
		if slices.ContainsFunc(leaving, differs) && !slices.ContainsFunc(coming, differs) {
			to.Spec.Ports[i].TargetPort = old
		}
	}
	to.Spec.Selector = map[string]string{o.sharedLabel(): "true"}
	s.store(&to.ObjectMeta)
	return to, o.label(ctx, append(leaving, coming...), `"true"`)
}

func (o Overlap) advanceShared(ctx context.Context) (Stage, error) {
	s, next := scheduleOf(o.Service), o.Service.DeepCopy()
	final := next.DeepCopy()
	s.Final.point(final)
	coming, err := readyPods(ctx, o.Reader, final)
	if err != nil {
		return s.Stage, err
	}
	s = s.next(len(coming) > 0)
	switch s.Stage {
	case Done:
		delete(next.Annotations, scheduleAnnotation)
		err = o.unlabel(ctx)
	case Leaving:
		next = final
		s.store(&next.ObjectMeta)
	default:
		s.store(&next.ObjectMeta)
		err = o.label(ctx, coming, `"true"`)
	}
	if err == nil && !equality.Semantic.DeepEqual(o.Service, next) {
		err = o.Writer.Patch(ctx, next, client.MergeFromWithOptions(o.Service, client.MergeFromWithOptimisticLock{}))
	}
	if apierrors.IsConflict(err) {
		return max(s.Stage, Leaving), nil // Another caller was quicker.
	}
	return s.Stage, err
}

// label sets the shared label to a JSON value, where it differs.
func (o Overlap) label(ctx context.Context, pods []corev1.Pod, value string) (err error) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, o.sharedLabel(), value))
	for _, pod := range pods {
		if _, has := pod.Labels[o.sharedLabel()]; has == (value == "null") {
			err = errors.Join(err, client.IgnoreNotFound(o.Writer.Patch(ctx, &pod, patch)))
		}
	}
	return err
}

func (o Overlap) unlabel(ctx context.Context) error {
	var list corev1.PodList
	err := o.Reader.List(ctx, &list, client.InNamespace(o.Service.Namespace), client.HasLabels{o.sharedLabel()})
	return errors.Join(err, o.label(ctx, list.Items, "null"))
}
