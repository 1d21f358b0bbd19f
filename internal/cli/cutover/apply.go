package cutover

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// endpointsTimeout is far more than Kubernetes' controller needs, which is under a second.
const endpointsTimeout = time.Minute

// DryRun has the API server validate the changes without making them.
func (p *Plan) DryRun(ctx context.Context) error {
	return errors.Join(p.patchService(ctx, p.change.From, p.change.To, client.DryRunAll), p.patchFleet(ctx, p.resource, p.wantResource, client.DryRunAll))
}

// Apply makes the switch, with old and new pods overlapping, and tells progress of each stage. If it is interrupted once
// traffic has moved, the operator ends the overlap.
func (p *Plan) Apply(ctx context.Context, progress func(stage string)) error {
	detached, timing := context.WithoutCancel(ctx), fleet.TimingOf(p.resource, p.resource.Status.Cloud, p.change.From)
	if err := p.DryRun(ctx); err != nil {
		return err
	}
	if p.change.MovesTraffic() {
		first, err := takeover.Overlap{Reader: p.client, Writer: p.client, Service: p.change.From}.Begin(ctx, p.change.To, timing)
		if err != nil {
			return errors.Join(err, p.overlap().Abort(detached))
		}
		p.change.To = first
	}
	if err := p.move(ctx, progress); err != nil {
		return errors.Join(err, p.undo(detached), p.overlap().Abort(detached))
	}
	if !p.request.Back {
		if err := p.patchFleet(detached, p.resource, p.wantResource); err != nil {
			return fmt.Errorf("traffic has moved, but the fleet was not updated; run the command again: %w", err)
		}
	}
	p.Applied = true
	texts := map[takeover.Stage]string{
		takeover.Finding: fmt.Sprintf("waiting %s for the load balancer to register the pods that take over", max(timing.Wait, timing.MinReady)),
		takeover.Leaving: fmt.Sprintf("waiting %s for the load balancer to deregister the previous pods", timing.Wait),
	}
	err := wait.PollUntilContextCancel(ctx, time.Second/2, true, func(ctx context.Context) (bool, error) {
		stage, err := p.overlap().Advance(ctx)
		if text := texts[stage]; text != "" {
			progress(text)
			delete(texts, stage)
		}
		return stage == takeover.Done && err == nil, nil // The API server may be briefly unavailable.
	})
	if err != nil {
		progress("interrupted; the old and the new pods both keep serving, and the operator will finish the switch")
	}
	return nil
}

func (p *Plan) overlap() takeover.Overlap {
	return takeover.Overlap{Reader: p.client, Writer: p.client, Service: p.change.To}
}

// move points the Service at the pods that take over.
func (p *Plan) move(ctx context.Context, progress func(stage string)) error {
	if p.request.Back {
		// The Service holds the record of the cut-over, so it goes last. Then a run that is killed can be repeated.
		if err := p.patchFleet(ctx, p.resource, p.wantResource); err != nil {
			return err
		}
	}
	progress("changing the Service's selector")
	detached := context.WithoutCancel(ctx)
	if err := p.patchService(detached, p.change.From, p.change.To); err != nil {
		return err
	}
	if err := p.awaitEndpoints(detached); err != nil {
		return fmt.Errorf("the Service has no ready endpoints with the new selector, so the change is being reverted: %w", err)
	}
	return nil
}

// undo reverts all that move may have written, since a write that failed may still have been made.
func (p *Plan) undo(ctx context.Context) error {
	err := p.patchService(ctx, p.change.To, p.change.From)
	if p.request.Back {
		err = errors.Join(err, p.patchFleet(ctx, p.wantResource, p.resource))
	}
	if err != nil {
		return fmt.Errorf("some changes could not be reverted; run the command with --dry-run to see the current state: %w", err)
	}
	return nil
}

// patchService changes selector and target ports in one write, so that no pod gets traffic on the other controller's port. A
// strategic patch would confuse a TCP and a UDP port of the same number.
func (p *Plan) patchService(ctx context.Context, from, to *corev1.Service, options ...client.PatchOption) error {
	return p.client.Patch(ctx, to.DeepCopy(), client.MergeFrom(from), options...)
}

func (p *Plan) patchFleet(ctx context.Context, from, to *v1alpha1.NginxIngressController, options ...client.PatchOption) error {
	return p.client.Patch(ctx, to.DeepCopy(), client.MergeFrom(from), options...)
}

// awaitEndpoints waits until the Service has ready endpoints, and all are pods of the new selector.
func (p *Plan) awaitEndpoints(ctx context.Context) error {
	if !p.change.MovesTraffic() {
		return nil
	}
	var last error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, p.timeout, true, func(ctx context.Context) (bool, error) {
		var moved bool
		moved, last = p.overlap().Moved(ctx) // The API server may be briefly unavailable.
		return moved && last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}
