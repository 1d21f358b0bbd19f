package takeover

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// bridgeManager marks bridges: EndpointSlices of our own, which hold the leaving pods of a Service that has node ports.
const bridgeManager = "cutover.tidegate.dev"

func (o Overlap) slices(ctx context.Context) (own, bridges []discoveryv1.EndpointSlice, err error) {
	var list discoveryv1.EndpointSliceList
	err = o.Reader.List(ctx, &list, client.InNamespace(o.Service.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: o.Service.Name})
	for _, slice := range list.Items {
		if slice.Labels[discoveryv1.LabelManagedBy] == bridgeManager {
			bridges = append(bridges, slice)
			continue
		}
		slice.Endpoints = slices.DeleteFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return !ptr.Deref(e.Conditions.Ready, true) })
		if len(slice.Endpoints) > 0 {
			own = append(own, slice)
		}
	}
	return own, bridges, err
}

func (o Overlap) buildBridges(ctx context.Context, s schedule) error {
	own, earlier, err := o.slices(ctx)
	if err != nil {
		return err
	}
	for _, bridge := range own {
		bridge.ObjectMeta = metav1.ObjectMeta{
			Namespace: o.Service.Namespace, GenerateName: o.Service.Name + "-cutover-",
			Labels:          map[string]string{discoveryv1.LabelServiceName: o.Service.Name, discoveryv1.LabelManagedBy: bridgeManager},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: o.Service.Name, UID: o.Service.UID}},
		}
		s.store(&bridge.ObjectMeta)
		if err := o.Writer.Create(ctx, &bridge); err != nil {
			return err
		}
	}
	return o.remove(ctx, earlier)
}

func (o Overlap) remove(ctx context.Context, bridges []discoveryv1.EndpointSlice) (err error) {
	for _, bridge := range bridges {
		err = errors.Join(err, client.IgnoreNotFound(o.Writer.Delete(ctx, &bridge)))
	}
	return err
}

// Moved reports whether the Service has ready endpoints of its own, and all are pods of its selector.
func (o Overlap) Moved(ctx context.Context) (bool, error) {
	selected, err := pods(ctx, o.Reader, o.Service)
	if err != nil {
		return false, err
	}
	own, _, err := o.slices(ctx)
	for _, slice := range own {
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef != nil && !slices.ContainsFunc(selected, func(pod corev1.Pod) bool { return pod.UID == endpoint.TargetRef.UID }) {
				return false, err
			}
		}
	}
	return len(own) > 0, err
}

// advanceBridges also drops the pods that have ended.
func (o Overlap) advanceBridges(ctx context.Context) (Stage, error) {
	own, bridges, err := o.slices(ctx)
	if err != nil || len(bridges) == 0 {
		return Done, err
	}
	var all corev1.PodList
	if err := o.Reader.List(ctx, &all, client.InNamespace(o.Service.Namespace)); err != nil {
		return Moving, err
	}
	serving, listed := map[types.UID]bool{}, map[types.UID]bool{}
	for _, pod := range all.Items {
		serving[pod.UID] = IsReady(&pod)
	}
	for _, slice := range own {
		for _, endpoint := range slice.Endpoints {
			listed[podOf(endpoint)] = true
		}
	}
	earliest := Done
	for _, bridge := range bridges {
		next := bridge.DeepCopy()
		next.Endpoints = slices.DeleteFunc(next.Endpoints, func(e discoveryv1.Endpoint) bool { return e.TargetRef != nil && !serving[podOf(e)] })
		moved := len(own) > 0 && !slices.ContainsFunc(next.Endpoints, func(e discoveryv1.Endpoint) bool { return listed[podOf(e)] })
		stage := step(next, moved)
		earliest = max(earliest, stage)
		switch {
		case stage == Done:
			err = o.Writer.Delete(ctx, next)
		case !equality.Semantic.DeepEqual(&bridge, next):
			err = o.Writer.Update(ctx, next)
		}
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return Moving, err
		}
	}
	return earliest, nil
}

func podOf(endpoint discoveryv1.Endpoint) types.UID {
	return ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).UID
}

// step changes a bridge as its schedule says. Pods that are marked as terminating fail their nodes' health checks, while
// kube-proxy still sends them what arrives.
func step(bridge *discoveryv1.EndpointSlice, moved bool) Stage {
	s := scheduleOf(bridge).next(moved)
	s.store(&bridge.ObjectMeta)
	if s.Stage == Leaving {
		for i := range bridge.Endpoints {
			bridge.Endpoints[i].Conditions = discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}
		}
	}
	return s.Stage
}

// Bridged names the Services of a namespace that have bridges.
func Bridged(ctx context.Context, c client.Reader, namespace string) (services []string, err error) {
	var list discoveryv1.EndpointSliceList
	err = c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelManagedBy: bridgeManager})
	for _, bridge := range list.Items {
		services = append(services, bridge.Labels[discoveryv1.LabelServiceName])
	}
	return slices.Compact(slices.Sorted(slices.Values(services))), err
}
