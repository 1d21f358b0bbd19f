package routing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// The webhook's modes and path.
const (
	WebhookWarn   = "warn"
	WebhookRefuse = "refuse"
	WebhookPath   = "/validate-ingress"
)

// previewTimeout is well below the API server's timeout for the webhook, so that a busy operator admits rather than times out.
const previewTimeout = 2 * time.Second

// Handle implements admission.Handler. It shows an Ingress's problems as warnings, and in WebhookRefuse mode rejects
// a change that adds a grave one, or that hands requests to a weaker route of its namespace. Whatever it cannot judge, it admits.
func (c *Controller) Handle(ctx context.Context, request admission.Request) admission.Response {
	ingress := &networkingv1.Ingress{}
	content, deleted := request.Object, request.Operation == admissionv1.Delete
	if deleted {
		content = request.OldObject
	}
	if admission.NewDecoder(c.client.Scheme()).DecodeRaw(content, ingress) != nil || ingress.DeletionTimestamp != nil {
		return admission.Allowed("")
	}
	if ingress.CreationTimestamp.IsZero() {
		ingress.CreationTimestamp = metav1.Now() // The older Ingress wins a conflict.
	}
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()

	var warnings, rejections []string
	for _, p := range c.current() {
		claim := p.claim.Load()
		next := ingress
		if deleted || !claim.covers(c.cache, ingress) {
			next = nil
		}
		if next == nil && (!p.hasGateways.Load() || p.store.inFeedSince(objectOf(ingress)).IsZero()) {
			continue
		}
		problems, ok := p.preview(ctx, objectOf(ingress), next)
		if !ok {
			warnings = append(warnings, fmt.Sprintf("Tidegate could not check this Ingress against fleet %s in time; any problems will appear as events on the Ingress", p.name))
		}
		known := p.store.problemsOf(objectOf(ingress))
		for _, found := range gravestFirst(problems) {
			// An old problem must not block a fix of something else.
			if c.opts.Webhook == WebhookRefuse && !claim.resource.InShadow() && grave(found) && !slices.ContainsFunc(known, found.Repeats) {
				rejections = append(rejections, found.String())
			} else if !slices.Contains(warnings, found.String()) {
				warnings = append(warnings, found.String())
			}
		}
	}
	if len(rejections) > 0 {
		return admission.Denied(strings.Join(rejections, "\n")).WithWarnings(warnings...)
	}
	return admission.Allowed("").WithWarnings(warnings...)
}

// grave leaves out missing objects, which are often applied just after their Ingress, and problems that another object causes.
func grave(p problem.Problem) bool {
	if p.Cause == gateway.LostGuard {
		return p.Other.Namespace == p.Object.Namespace
	}
	return p.Duplicate || p.Cause != problem.MissingObject && p.Other == (object.Ref{}) && problem.Verdict([]problem.Problem{p}) == problem.Unsupported
}

// preview finds the problems that an Ingress would have among the fleet's others, or with nil, that its leaving would bring.
func (p *pipeline) preview(ctx context.Context, ref object.Ref, next *networkingv1.Ingress) ([]problem.Problem, bool) {
	if !p.published.Load() {
		return nil, false
	}
	// Previews queue up first among themselves, so that a change of routes never waits for more than one.
	for _, turn := range []chan struct{}{p.previewing, p.busy} {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return nil, false
		}
	}
	problems := p.driver.Handover(ref, next)
	if next != nil {
		problems = append(problems, p.driver.Preview(next)...)
	}
	return problems, true
}
