package gateway

import (
	"fmt"
	"maps"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Policy is a BackendTLSPolicy, read for one Service.
type Policy struct {
	Object     object.Ref
	generation int64
	// tls is nil if it cannot be applied.
	tls                  *route.BackendTLS
	rejected, unresolved []finding
}

// unknownPolicy reports a policy in the Service's namespace whose targets are not known. It may cover the Service, so the
// Service must get no plaintext.
func (p *parser) unknownPolicy(field string, service object.Ref) []finding {
	for _, obj := range oldestFirst(p.objects.GatewayObjects(object.BackendTLSPolicy, service.Namespace)) {
		fix := obj.Unavailable
		if obj.Unread != "" && len(obj.Typed.(*gatewayv1.BackendTLSPolicy).Spec.TargetRefs) == 0 {
			fix = "correct spec.targetRefs of " + obj.Ref().String() + ", or upgrade Tidegate"
		}
		if fix != "" {
			return []finding{find("BackendTLSPolicyUnreadable", field, problem.UnusableObject,
				"the backend gets no traffic, because a BackendTLSPolicy that Tidegate cannot read may require TLS for it", fix)}
		}
	}
	return nil
}

// policyOf gives the policy of a Service's port, or nil, and notes all those of the Service for their status.
func (p *parser) policyOf(service object.Ref, port *backend.ServicePort) *Policy {
	holders := map[string]*Policy{}
	for _, obj := range oldestFirst(p.objects.GatewayObjects(object.BackendTLSPolicy, service.Namespace)) {
		var policy *Policy
		for i, target := range obj.Typed.(*gatewayv1.BackendTLSPolicy).Spec.TargetRefs {
			if target.Group != "" || target.Kind != object.Service || string(target.Name) != service.Name {
				continue
			}
			if policy == nil {
				policy = p.readPolicy(obj)
				p.r.Policies = append(p.r.Policies, policy)
			}
			field, section := fmt.Sprintf("spec.targetRefs[%d]", i), string(ptr.Deref(target.SectionName, ""))
			switch holder := holders[section]; {
			case section != "" && port.Service != nil && !slices.ContainsFunc(port.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == section }):
				policy.rejected = append(policy.rejected, find("TargetNotFound", field, problem.MissingObject, "the Service has no port named "+value.Quote(section), "correct sectionName"))
			case holder != nil && holder != policy:
				policy.rejected = append(policy.rejected, find("Conflicted", field, problem.Conflict, "the older "+holder.Object.String()+" has the same target", "remove one of the two"))
			default:
				holders[section] = policy
			}
		}
	}
	if own := holders[port.Port.Name]; own != nil {
		return own
	}
	return holders[""]
}

func (p *parser) readPolicy(obj *gatewayapi.Object) *Policy {
	policy, spec := &Policy{Object: obj.Ref(), generation: obj.GetGeneration()}, &obj.Typed.(*gatewayv1.BackendTLSPolicy).Spec
	reject := func(found ...finding) {
		for _, f := range found {
			policy.rejected = append(policy.rejected, f.as(invalid))
		}
	}
	if obj.Unread != "" {
		reject(unread(invalid, obj.Unread))
	}
	if len(spec.Options) > 0 {
		reject(find(invalid, "spec.options", problem.NotSupported, value.Quote(string(slices.Min(slices.Collect(maps.Keys(spec.Options)))))+" is not supported, and may restrict access", "remove it"))
	}
	const field = "spec.validation"
	given := spec.Validation
	tls := &route.BackendTLS{Verify: true, VerifyDepth: verifyDepth, SendName: true, Name: string(given.Hostname)}
	reject(checkName(field+".hostname", tls.Name)...)
	for i, name := range given.SubjectAltNames {
		reject(addAltName(tls, fmt.Sprintf("%s.subjectAltNames[%d]", field, i), name)...)
	}
	var refs []reference
	for i, ref := range given.CACertificateRefs {
		refs = append(refs, refer[gatewayv1.Group, gatewayv1.Kind, string](fmt.Sprintf("%s.caCertificateRefs[%d]", field, i), &ref.Group, &ref.Kind, "", nil, policy.Object, ref.Name))
	}
	tls.CA, policy.unresolved = p.authorities(refs, policy.Object, invalidKind, p.objects)
	switch known := ptr.Deref(given.WellKnownCACertificates, ""); {
	case known == gatewayv1.WellKnownCACertificatesSystem && refs == nil:
		tls.SystemRoots = true
	case known != "" || refs == nil:
		reject(unsupported(field, "it needs exactly one source of CA certificates", "set either caCertificateRefs, or wellKnownCACertificates to System"))
	case len(policy.unresolved) == len(refs):
		policy.rejected = append(policy.rejected, noAuthority(field+".caCertificateRefs"))
	default:
		tls.SystemRoots = tls.CA == "" // They stand in for a ConfigMap that is taken to be present.
	}
	if policy.rejected == nil {
		policy.tls = tls
	}
	return policy
}

func addAltName(tls *route.BackendTLS, field string, given gatewayv1.SubjectAltName) []finding {
	switch given.Type {
	case gatewayv1.HostnameSubjectAltNameType:
		_, found := readHostname(field+".hostname", given.Hostname)
		tls.DNSNames = append(tls.DNSNames, string(given.Hostname))
		return found
	case gatewayv1.URISubjectAltNameType:
		tls.URIs = append(tls.URIs, string(given.URI))
		if uri, err := url.Parse(string(given.URI)); err != nil || !uri.IsAbs() {
			return []finding{unsupported(field+".uri", value.Quote(string(given.URI))+" is not a URI", `write one such as "spiffe://example.com/web"`)}
		}
		return nil
	}
	return []finding{unsupported(field+".type", value.Quote(string(given.Type))+" is not known", "write Hostname or URI")}
}

// maxAncestors is the API's limit.
const maxAncestors = 16

// PolicyStatus sums up what some routes have found of a policy, for each Gateway that has accepted one of them. It is nil if none has.
func PolicyStatus(ref object.Ref, routes []*Route) (*Status, []problem.Problem) {
	sum, gateways := Policy{}, map[object.Ref]bool{}
	join := func(into *[]finding, found []finding) {
		for _, f := range found {
			if !slices.Contains(*into, f) {
				*into = append(*into, f)
			}
		}
	}
	slices.SortFunc(routes, func(a, b *Route) int { return a.Object.Compare(b.Object) })
	for _, r := range routes {
		for _, policy := range r.Policies {
			if policy.Object == ref {
				sum.generation = policy.generation
				join(&sum.rejected, policy.rejected)
				join(&sum.unresolved, policy.unresolved)
			}
		}
		for _, parent := range r.parents {
			if parent.rejected == nil {
				gateways[parent.gateway] = true
			}
		}
	}
	if len(gateways) == 0 {
		return nil, nil
	}
	c := conditions{generation: sum.generation}
	c.unless(accepted, sum.rejected)
	c.unless(resolvedRefs, sum.unresolved)
	status := &Status{Generation: sum.generation}
	for _, gateway := range slices.SortedFunc(maps.Keys(gateways), object.Ref.Compare)[:min(len(gateways), maxAncestors)] {
		status.Ancestors = append(status.Ancestors, gatewayv1.PolicyAncestorStatus{
			AncestorRef: gatewayv1.ParentReference{
				Group: new(gatewayv1.Group(gatewayapi.Group)), Kind: new(gatewayv1.Kind(object.Gateway)), Namespace: new(gatewayv1.Namespace(gateway.Namespace)), Name: gatewayv1.ObjectName(gateway.Name),
			},
			ControllerName: v1alpha1.GatewayController, Conditions: c.list,
		})
	}
	return status, problemsOf(ref, sum.rejected, sum.unresolved)
}
