package gateway

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// service is a backendRef, resolved.
type service struct {
	backend.Name
	appProtocol string
	tls         *route.BackendTLS
}

// resolve is nil for a backend that must get no traffic. It has then said why.
func (p *parser) resolve(field string, ref gatewayv1.BackendObjectReference, protocol corev1.Protocol) *service {
	unresolved := func(found ...finding) *service {
		p.r.unresolved = append(p.r.unresolved, found...)
		return nil
	}
	to := refer(field, ref.Group, ref.Kind, object.Service, ref.Namespace, p.r.Object, ref.Name)
	if !to.is(object.Service) {
		return unresolved(to.otherKind(invalidKind, object.Service)...)
	}
	if found := to.permitted(p.r.Object, p.objects); found != nil {
		return unresolved(found...)
	}
	if ref.Port == nil || len(validation.IsDNS1123Label(to.Name))+len(validation.IsDNS1123Label(to.Namespace)) > 0 {
		return unresolved(find("BackendNotFound", field, problem.InvalidValue, "it does not name a Service and a port", "give both"))
	}
	s := &service{Name: backend.Name{Namespace: to.Namespace, Service: to.Name, Port: strconv.Itoa(int(*ref.Port)), UDP: protocol == corev1.ProtocolUDP}}
	found, unusable := p.Backends.Port(p.objects, s.Name, protocol)
	switch {
	case unusable != nil:
		return unresolved(find("BackendNotFound", field, unusable.Cause, unusable.Reason, unusable.Fix))
	case found == nil: // It is taken to be present.
		found = &backend.ServicePort{}
	case found.Port.Port != *ref.Port:
		return unresolved(find("BackendNotFound", field, problem.UnusableObject, fmt.Sprintf("%d is a targetPort of Service %s", *ref.Port, to.title()), fmt.Sprintf("write its port, %d", found.Port.Port)))
	}
	s.appProtocol = strings.ToLower(ptr.Deref(found.Port.AppProtocol, ""))
	if kind := p.r.Object.Kind; kind == object.TCPRoute || kind == object.UDPRoute {
		return s
	}
	if unknown := p.unknownPolicy(field, to.Ref); unknown != nil {
		return unresolved(unknown...)
	}
	if policy := p.policyOf(to.Ref, found); policy != nil {
		s.tls = policy.tls
		if s.tls == nil {
			p.r.others = append(p.r.others, find("BackendTLSPolicyNotAccepted", field, problem.UnusableObject, policy.Object.String()+" cannot be applied, so the backend gets no traffic", "see its status"))
			return nil
		}
	}
	return s
}

// webBackend is false for a backend that must get no traffic. Annotations count only for the route's own.
func (p *parser) webBackend(field string, ref gatewayv1.BackendObjectReference, own bool) (target route.Target, via route.Transport, ok bool) {
	s := p.resolve(field, ref, corev1.ProtocolTCP)
	if s == nil {
		return target, via, false
	}
	if own {
		s.ClusterIP, via = p.config.ClusterIP, p.config.Transport(nil)
	}
	h2 := p.r.Object.Kind == object.GRPCRoute || s.appProtocol == "kubernetes.io/h2c" || s.appProtocol == "grpc" || via.Protocol.IsHTTP2()
	switch {
	case s.tls != nil && h2:
		via = route.Transport{Protocol: route.GRPCS, TLS: s.tls}
	case s.tls != nil:
		via = route.Transport{Protocol: route.HTTPS, TLS: s.tls}
	case own && p.config.VerifiesBackends && (via.TLS == nil || !via.TLS.Verify) && !p.Options.AssumePresent:
		p.r.others = append(p.r.others, find(string(problem.InvalidValue), p.annotations.Table.Field("proxy-ssl-verify"), problem.InvalidValue,
			"there is no CA to verify the backends against, so requests are rejected", "use a BackendTLSPolicy"))
		return target, via, false
	case via.Protocol != "" || own && p.annotated["backend-protocol"] && p.r.Object.Kind == object.HTTPRoute:
	case slices.Contains([]string{"https", "kubernetes.io/wss"}, s.appProtocol):
		p.r.unresolved = append(p.r.unresolved, find("UnsupportedProtocol", field, problem.UnusableObject,
			"the Service's port has the appProtocol "+s.appProtocol+", but no policy says how to verify its certificate", "give the Service a BackendTLSPolicy"))
		return target, via, false
	case h2:
		via.Protocol = route.GRPC
	}
	return *s.Target(), via, true
}

// transports are all the ways in which a rule reaches a backend.
func transports(r *route.Rule) (all []*route.Transport) {
	copies := func(edits *route.Edits) {
		for i := 0; edits != nil && i < len(edits.Copies); i++ {
			all = append(all, &edits.Copies[i].Transport)
		}
	}
	for i := range r.Backends {
		all = append(all, &r.Backends[i].Transport)
		copies(r.Backends[i].Edits)
	}
	copies(r.Edits)
	if r.Authorizer != nil {
		all = append(all, &r.Authorizer.Transport)
	}
	return all
}

// withIdentity gives a copy of a rule a Gateway's client certificate, and changes nothing that the original holds.
func withIdentity(r *route.Rule, identity *route.Certificate) {
	cloned := func(edits *route.Edits) *route.Edits {
		if edits != nil {
			edits = new(*edits)
			edits.Copies = slices.Clone(edits.Copies)
		}
		return edits
	}
	r.Backends, r.Edits = slices.Clone(r.Backends), cloned(r.Edits)
	for i := range r.Backends {
		r.Backends[i].Edits = cloned(r.Backends[i].Edits)
	}
	if r.Authorizer != nil {
		r.Authorizer = new(*r.Authorizer)
	}
	for _, via := range transports(r) {
		via.TLS = identified(via.TLS, identity)
	}
}

func identified(tls *route.BackendTLS, identity *route.Certificate) *route.BackendTLS {
	if tls == nil || identity == nil || tls.Chain != "" || !tls.Verify {
		return tls
	}
	tls = new(*tls)
	tls.Chain, tls.Key = identity.Chain, identity.Key
	return tls
}

// streamBackends has those of each rule of a TLSRoute, a TCPRoute or a UDPRoute.
func streamBackends(obj *gatewayapi.Object) (rules [][]gatewayv1.BackendRef) {
	switch r := obj.Typed.(type) {
	case *gatewayv1.TLSRoute:
		for _, rule := range r.Spec.Rules {
			rules = append(rules, rule.BackendRefs)
		}
	case *gatewayv1.TCPRoute:
		for _, rule := range r.Spec.Rules {
			rules = append(rules, rule.BackendRefs)
		}
	case *gatewayv1.UDPRoute:
		for _, rule := range r.Spec.Rules {
			rules = append(rules, rule.BackendRefs)
		}
	}
	return rules
}

// readStream holds connections to the fleet's address lists. No other guard can act on them.
func (p *parser) readStream(rules [][]gatewayv1.BackendRef) {
	r, fleet, protocol := p.r, &p.Config.Settings, corev1.ProtocolTCP
	if r.Object.Kind == object.UDPRoute {
		protocol = corev1.ProtocolUDP
	}
	deny, allow, alone := p.config.AddressLists()
	r.stream = &route.StreamRoute{Source: r.Object, Deny: slices.Concat(deny, fleet.BlockCIDRs), Allow: allow}
	if r.rejected == nil && (!alone || fleet.Denials() != nil) {
		r.rejected = append(r.rejected, find(unsupportedValue, "spec.parentRefs", problem.NotAllowed, "the fleet has an access control that works only for HTTP, such as global-auth-url",
			"use an HTTPRoute, or a Gateway whose class has no such access control"))
	}
	for i, refs := range rules {
		for j, ref := range refs {
			field := fmt.Sprintf("spec.rules[%d].backendRefs[%d]", i, j)
			weight, found := readWeight(field, ref.Weight)
			r.rejected = append(r.rejected, found...)
			to := route.StreamBackend{Weight: weight}
			if s := p.resolve(field, ref.BackendObjectReference, protocol); s != nil {
				to.Backend, to.TLS = s.String(), s.tls
			}
			if weight > 0 {
				r.stream.Backends = append(r.stream.Backends, to)
			}
		}
	}
	if r.rejected != nil {
		r.stream.Backends = nil
	}
}
