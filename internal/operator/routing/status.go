package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/object"
)

// maxLaggingPods bounds the list in status.routes.
const maxLaggingPods = 20

// reconcileFleet writes a resource's status.routes, its conditions RoutesCurrent and GatewayClassReady, and its events.
func (r *reporter) reconcileFleet(ctx context.Context, o object.Ref) error {
	pipelines, resource := r.current(), r.cache.Fleet(o.Name)
	i := slices.IndexFunc(pipelines, func(p *pipeline) bool { return p.name == o.Name })
	if i < 0 || resource == nil || !resource.Managed() {
		r.events.forget(o)
		return nil
	}
	p := pipelines[i]
	agents, _ := r.agentStatusOf(o.Name)
	if p.isPaused() {
		return r.reportPaused(ctx, p, resource)
	}
	if !p.published.Load() || r.stale() {
		return nil // The next poll of the agents comes back to it.
	}
	settings, kept := p.store.fallbacks()
	judged := settings.Judged(resource.Status.Settings, agents.outcomes)
	err := errors.Join(r.writeSettings(ctx, resource, judged), r.storeKept(ctx, resource, kept))
	if err != nil || !agents.settled {
		return err
	}

	lagging := agents.overdue(time.Now())
	counted := p.store.summary()
	for _, rejections := range agents.rejections {
		counted.add(rejections)
	}
	routes := &v1alpha1.RoutesStatus{
		Ingresses: int32(counted.ingresses), Problems: int32(counted.problems),
		LaggingPods: lagging[:min(len(lagging), maxLaggingPods)],
	}
	for _, found := range counted.worst {
		routes.WorstProblems = append(routes.WorstProblems, apply.Note(found.Object.String()+": "+found.String()))
	}

	conditions := []metav1.Condition{routesCurrent(*p.claim.Load(), lagging, len(agents.rejections), settings)}
	if class := r.gatewayClassReady(*p.claim.Load()); class != nil {
		conditions = append(conditions, *class)
	}
	notes := r.notesOn(p, o)
	if resource.Spec.Gateway != nil {
		notes = append(unreadableNotes(r.cache.Listing()), notes...)
	}
	for _, pod := range slices.Sorted(maps.Keys(agents.cut)) {
		notes = slices.Insert(notes, 0, note{"DrainingCut", fmt.Sprintf("at %s, pod %s stopped its oldest draining NGINX workers (left from earlier reloads) and closed their connections, "+
			"to stay within its memory limit; give the fleet more memory, or change snippets less often", agents.cut[pod].UTC().Truncate(time.Minute).Format("15:04 MST"), pod)})
	}
	for _, condition := range conditions {
		if condition.Status == metav1.ConditionFalse && condition.Reason != classPending {
			notes = slices.Insert(notes, 0, note{condition.Reason, condition.Message})
		}
	}
	return errors.Join(r.writeStatus(ctx, resource, routes, conditions), r.events.tell(ctx, o, v1alpha1.GroupVersion, resource, notes))
}

// reportPaused leaves status.routes as it is, since nothing has been translated.
func (r *reporter) reportPaused(ctx context.Context, p *pipeline, resource *v1alpha1.NginxIngressController) error {
	c := *p.claim.Load()
	conditions := []metav1.Condition{gateways.Condition(resource, v1alpha1.ConditionRoutesCurrent, false, reasonUnreadable, c.pausedMessage())}
	if class := r.gatewayClassReady(c); class != nil {
		conditions = append(conditions, *class)
	}
	routes := cmp.Or(resource.Status.Routes, &v1alpha1.RoutesStatus{})
	return errors.Join(
		r.writeStatus(ctx, resource, routes, conditions),
		r.events.tell(ctx, p.obj(), v1alpha1.GroupVersion, resource, unreadableNotes(r.cache.Listing())),
	)
}

func routesCurrent(c claim, lagging []v1alpha1.LaggingPod, rejected int, settings translate.Settings) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionRoutesCurrent, Status: metav1.ConditionFalse, ObservedGeneration: c.resource.Generation,
	}
	switch {
	case c.denied:
		condition.Reason = "ClassNotOwned"
		condition.Message = fmt.Sprintf("IngressClass %s belongs to another controller or fleet, so this fleet serves no Ingress; "+
			"use another class, or set spec.shadow or spec.useExistingIngressClass", c.resource.Class())
	case c.badSelector != nil:
		condition.Reason = "InvalidNamespaceSelector"
		condition.Message = fmt.Sprintf("no Ingress is served until spec.namespaceSelector is corrected: %v", c.badSelector)
	case len(lagging) > 0:
		first := lagging[0]
		condition.Reason = "Pod" + first.Reason
		condition.Message = fmt.Sprintf("pod %s is serving outdated routes, because it %s; see status.routes.laggingPods for all such pods",
			first.Name, map[string]string{
				podDisconnected: "is not connected to the operator",
				podApplyFailed:  "cannot apply the new ones: " + first.Message,
				podBehind:       "is slow to apply the new ones",
				podOtherVersion: "runs a version that is incompatible with the operator and gets no updates; finish the rollout, or remove spec.image",
			}[first.Reason])
	case settings.Held:
		condition.Reason = "RoutesSetAside"
		condition.Message = fmt.Sprintf("spec.config has an invalid setting, so the fleet keeps using the spec.config of generation %d; see status.routes.worstProblems", settings.InForce.Generation)
	case settings.Partial:
		condition.Reason = "RoutesSetAside"
		condition.Message = "spec.config has an invalid setting, which is ignored; see status.routes.worstProblems"
	case rejected > 0:
		condition.Reason = "RoutesSetAside"
		condition.Message = "the pods have rejected some routes or settings because of configuration errors; see status.routes.worstProblems"
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, "Current"
		condition.Message = "every ready pod serves the current routes"
	}
	return condition
}

func (r *reporter) writeStatus(ctx context.Context, resource *v1alpha1.NginxIngressController, routes *v1alpha1.RoutesStatus, wanted []metav1.Condition) error {
	conditions := slices.Clone(resource.Status.Conditions)
	changed := meta.FindStatusCondition(wanted, v1alpha1.ConditionGatewayClassReady) == nil && meta.RemoveStatusCondition(&conditions, v1alpha1.ConditionGatewayClassReady)
	var own []any
	for _, condition := range wanted {
		changed = meta.SetStatusCondition(&conditions, condition) || changed
		own = append(own, meta.FindStatusCondition(conditions, condition.Type))
	}
	if !changed && equality.Semantic.DeepEqual(routes, resource.Status.Routes) {
		return nil
	}
	return r.applyStatus(ctx, resource, cache.FieldManager, map[string]any{"routes": routes, "conditions": own})
}

func (r *reporter) applyStatus(ctx context.Context, resource *v1alpha1.NginxIngressController, manager string, status map[string]any) error {
	patch := &unstructured.Unstructured{Object: map[string]any{"status": status}}
	patch.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	patch.SetName(resource.Name)
	return client.IgnoreNotFound(r.client.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(patch), client.FieldOwner(manager), client.ForceOwnership))
}
