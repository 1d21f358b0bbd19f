package cutover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
)

const (
	// bridgeManager marks the EndpointSlices that hold the leaving pods during a switch.
	bridgeManager = "cutover.tidegate.dev"
	// endpointsPatience is far more than Kubernetes' controller needs, which is under a second.
	endpointsPatience = time.Minute
)

// DryRun has the API server judge the changes without making them.
func (p *Plan) DryRun(ctx context.Context) error {
	return errors.Join(p.patchService(ctx, p.service, p.wantService, client.DryRunAll), p.patchFleet(ctx, p.resource, p.wantResource, client.DryRunAll))
}

// Apply makes the switch, and tells progress of each stage.
//
// Changing the selector alone would lose requests where the traffic policy is Local: a node whose pod has just left the
// Service drops new connections until the balancer's probes notice. So the leaving pods stay in the Service, in
// EndpointSlices of our own, until the balancer has found the coming ones. Then they are marked as terminating, which
// fails their nodes' probes while kube-proxy still sends them what arrives. Connections that are open stay where they
// are throughout, since the kernel tracks them.
func (p *Plan) Apply(ctx context.Context, progress func(stage string)) (err error) {
	// Once traffic has moved, an interruption only shortens the waits.
	steady := context.WithoutCancel(ctx)
	if err := p.DryRun(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.removeBridges(steady)) }()
	var bridges []*discoveryv1.EndpointSlice
	if p.movesTraffic() {
		if bridges, err = p.buildBridges(ctx); err != nil {
			return err
		}
	}
	if err := p.move(ctx, progress); err != nil {
		return errors.Join(err, p.undo(steady))
	}
	if !p.request.Back {
		if err := p.patchFleet(steady, p.resource, p.wantResource); err != nil {
			return fmt.Errorf("traffic has moved, but the fleet was not updated; run the command again: %w", err)
		}
	}
	p.Applied = true
	if len(bridges) == 0 || p.service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
		return nil
	}
	pause := func(stage string) {
		progress(fmt.Sprintf("waiting %s for the load balancer to %s", p.resource.BalancerWait(), stage))
		select {
		case <-ctx.Done():
		case <-time.After(p.resource.BalancerWait()):
		}
	}
	pause("find the nodes of the coming pods")
	for _, bridge := range bridges {
		for i := range bridge.Endpoints {
			bridge.Endpoints[i].Conditions = discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}
		}
		if err := p.client.Update(steady, bridge); err != nil {
			return err
		}
	}
	pause("give up the nodes of the leaving pods")
	return nil
}

// move gives the Service to the coming pods.
func (p *Plan) move(ctx context.Context, progress func(stage string)) error {
	if p.request.Back {
		// The Service holds the record of the cut-over, so it goes last. Then a run that is killed can be repeated.
		if err := p.patchFleet(ctx, p.resource, p.wantResource); err != nil {
			return err
		}
	}
	progress("moving the Service's selector")
	steady := context.WithoutCancel(ctx)
	if err := p.patchService(steady, p.service, p.wantService); err != nil {
		return err
	}
	if err := p.awaitEndpoints(steady); err != nil {
		return fmt.Errorf("the Service got no ready endpoints, and is being put back: %w", err)
	}
	return nil
}

// undo reverts all that move may have written, since a write that failed may still have been made.
func (p *Plan) undo(ctx context.Context) error {
	err := p.patchService(ctx, p.wantService, p.service)
	if p.request.Back {
		err = errors.Join(err, p.patchFleet(ctx, p.wantResource, p.resource))
	}
	if err != nil {
		return fmt.Errorf("not all was put back; see what is left with --dry-run: %w", err)
	}
	return nil
}

// patchService changes selector and target ports in one write, so that no pod is ever asked on another's port. A
// strategic patch would confuse a TCP and a UDP port of the same number.
func (p *Plan) patchService(ctx context.Context, from, to *corev1.Service, options ...client.PatchOption) error {
	return p.client.Patch(ctx, to.DeepCopy(), client.MergeFrom(from), options...)
}

func (p *Plan) patchFleet(ctx context.Context, from, to *v1alpha1.NginxIngressController, options ...client.PatchOption) error {
	return p.client.Patch(ctx, to.DeepCopy(), client.MergeFrom(from), options...)
}

// readySlices returns the slices that Kubernetes keeps for the Service, with only their ready endpoints.
func (p *Plan) readySlices(ctx context.Context) ([]discoveryv1.EndpointSlice, error) {
	var list discoveryv1.EndpointSliceList
	err := p.client.List(ctx, &list, client.InNamespace(p.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: p.Service})
	var ready []discoveryv1.EndpointSlice
	for _, slice := range list.Items {
		slice.Endpoints = slices.DeleteFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return !ptr.Deref(e.Conditions.Ready, true) })
		if len(slice.Endpoints) > 0 && slice.Labels[discoveryv1.LabelManagedBy] != bridgeManager {
			ready = append(ready, slice)
		}
	}
	return ready, err
}

func (p *Plan) bridgeLabels() map[string]string {
	return map[string]string{discoveryv1.LabelServiceName: p.Service, discoveryv1.LabelManagedBy: bridgeManager}
}

func (p *Plan) buildBridges(ctx context.Context) ([]*discoveryv1.EndpointSlice, error) {
	current, err := p.readySlices(ctx)
	if err != nil {
		return nil, err
	}
	var bridges []*discoveryv1.EndpointSlice
	for _, bridge := range current {
		bridge.ObjectMeta = metav1.ObjectMeta{
			Namespace: p.Namespace, GenerateName: p.Service + "-cutover-", Labels: p.bridgeLabels(),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: p.Service, UID: p.service.UID}},
		}
		if err := p.client.Create(ctx, &bridge); err != nil {
			return nil, err
		}
		bridges = append(bridges, &bridge)
	}
	return bridges, nil
}

// removeBridges also takes those of a run that was killed.
func (p *Plan) removeBridges(ctx context.Context) error {
	return p.client.DeleteAllOf(ctx, &discoveryv1.EndpointSlice{}, client.InNamespace(p.Namespace), client.MatchingLabels(p.bridgeLabels()))
}

// awaitEndpoints waits until the Service has ready endpoints, and all are pods of the new selector.
func (p *Plan) awaitEndpoints(ctx context.Context) error {
	if !p.movesTraffic() {
		return nil
	}
	var last error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, p.patience, true, func(ctx context.Context) (bool, error) {
		pods, podsErr := p.readyPods(ctx, p.wantService)
		current, slicesErr := p.readySlices(ctx)
		last = errors.Join(podsErr, slicesErr) // The API server may be away for a moment.
		for _, slice := range current {
			for _, endpoint := range slice.Endpoints {
				if endpoint.TargetRef != nil && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == endpoint.TargetRef.UID }) {
					return false, nil
				}
			}
		}
		return last == nil && len(current) > 0, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}
