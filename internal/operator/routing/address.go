package routing

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/cache"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/status"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/selection"
)

type address struct{ ip, hostname string }

// publication is all that a fleet contributes to the status of Ingresses.
type publication struct {
	uid                       types.UID
	generation                int64
	denied, classless, shadow bool
	additional                []string
	addresses                 []address
}

// publications is never nil.
func (r *reporter) publications() []publication {
	all := []publication{}
	for _, p := range r.current() {
		if c := p.claim.Load(); !c.resource.Spec.OfOneGateway() {
			all = append(all, publication{c.resource.UID, c.resource.Generation, c.denied, c.rule.Classless, c.resource.InShadow(), c.rule.Additional, r.addressesOf(c.resource)})
		}
	}
	return all
}

func (r *reporter) addressesOf(resource *v1alpha1.NginxIngressController) []address {
	var fixed []address
	texts := resource.Spec.StatusAddresses
	if texts == nil && resource.Spec.PublishService == nil {
		texts = resource.Status.NodeAddresses
	}
	for _, text := range texts {
		if ip, err := netip.ParseAddr(text); err == nil {
			fixed = append(fixed, address{ip: ip.String()})
		} else {
			fixed = append(fixed, address{hostname: text})
		}
	}
	if fixed != nil {
		return sorted(fixed)
	}
	name := fleet.ServiceName(resource)
	if takeover := resource.Status.Takeover; takeover != nil {
		name = takeover.Service
	}
	ref := cmp.Or(resource.Spec.PublishService, &v1alpha1.ObjectReference{Namespace: fleet.Namespace(resource, r.opts.Namespace), Name: name})
	if service := r.cache.Service(ref.Namespace, ref.Name); service != nil {
		return serviceAddresses(service)
	}
	return nil
}

// serviceAddresses are those that ingress-nginx publishes for a Service.
func serviceAddresses(service *corev1.Service) []address {
	var all []address
	switch spec := service.Spec; {
	case spec.Type == corev1.ServiceTypeExternalName:
		return []address{{hostname: spec.ExternalName}}
	case spec.Type == corev1.ServiceTypeLoadBalancer:
		for _, balancer := range service.Status.LoadBalancer.Ingress {
			all = append(all, address{balancer.IP, balancer.Hostname})
		}
	case spec.ClusterIP == corev1.ClusterIPNone:
		return nil
	case spec.Type == corev1.ServiceTypeClusterIP, len(spec.ExternalIPs) == 0:
		return []address{{ip: spec.ClusterIP}}
	}
	for _, ip := range service.Spec.ExternalIPs {
		all = append(all, address{ip: ip})
	}
	return sorted(all)
}

func sorted(all []address) []address {
	slices.SortFunc(all, func(a, b address) int { return cmp.Or(cmp.Compare(a.ip, b.ip), cmp.Compare(a.hostname, b.hostname)) })
	return slices.Compact(all)
}

func (r *reporter) publishAddress(ctx context.Context, ingress *networkingv1.Ingress) error {
	var current []address
	for _, balancer := range ingress.Status.LoadBalancer.Ingress {
		current = append(current, address{balancer.IP, balancer.Hostname})
	}
	current = sorted(current)
	wanted := r.wantedAddresses(ingress, current)
	if slices.Equal(wanted, current) {
		return nil
	}
	return status.Write(ctx, r.client, ingress, func(next *networkingv1.Ingress) {
		next.Status.LoadBalancer.Ingress = nil
		for _, a := range wanted {
			next.Status.LoadBalancer.Ingress = append(next.Status.LoadBalancer.Ingress, networkingv1.IngressLoadBalancerIngress{IP: a.ip, Hostname: a.hostname})
		}
	})
}

// wantedAddresses errs towards what is there, since DNS controllers delete the record of an Ingress with no address.
func (r *reporter) wantedAddresses(ingress *networkingv1.Ingress, current []address) []address {
	shadowed, fleetsAddress := false, false
	for _, p := range r.current() {
		c := p.claim.Load()
		addresses, covered := r.addressesOf(c.resource), c.covers(r.cache, ingress)
		switch {
		case !covered:
			fleetsAddress = fleetsAddress || slices.Equal(addresses, current)
		case c.resource.InShadow():
			shadowed = true
		case len(addresses) == 0, slices.Equal(addresses, current):
			return current
		// A first address invites traffic, so it waits until the pods serve the Ingress. A later one follows the fleet's at once.
		case !cache.WroteStatus(ingress) && !r.isServed(p, objectOf(ingress)):
			return current
		default:
			return addresses // The oldest fleet's, if several serve the Ingress.
		}
	}
	// After a cut-over is undone, the address that a fleet wrote is the old controller's again.
	class := r.cache.Class(selection.Class(ingress))
	handedBack := class != nil && class.Spec.Controller != fleet.Controller && !fleetsAddress
	if shadowed || handedBack || !cache.WroteStatus(ingress) {
		return current
	}
	return nil
}

// isServed reports whether all of a fleet's ready pods serve an Ingress. If they may yet, it is queued again then.
func (r *reporter) isServed(p *pipeline, ref object.Ref) bool {
	since := p.store.inFeedSince(ref)
	r.agentsMu.Lock()
	defer r.agentsMu.Unlock()
	agents := r.agentStatus[p.name]
	if since.IsZero() || agents.rejections[ref] != nil {
		return false
	}
	if since.After(agents.appliedUpTo) {
		r.unserved.Insert(ref)
		return false
	}
	return true
}
