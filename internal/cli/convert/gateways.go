package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// The names of a Gateway's listeners.
const (
	httpListener  = "http"
	httpsListener = "https"
)

// certified is the record whose TLS the host has: its own, that of the wildcard above it, or nil.
func (h *host) certified() *route.Host {
	if h.TLS != nil {
		return h.Host
	}
	if _, domain, ok := strings.Cut(h.Name, "."); ok && route.IsOneName(h.Name) && len(h.c.byName[route.OneLabel+domain]) > 0 {
		if above := h.c.before.Host(route.OneLabel + domain); above != nil && above.TLS != nil {
			return above
		}
	}
	return nil
}

// secret names the TLS Secret that the host serves, or will once it is there. It has no name if there is none.
func (h *host) secret() (secret object.Ref, mayBeAbsent bool) {
	owner := h.certified()
	if owner == nil {
		if h.AliasOf == "" || h.c.input.Complete {
			return secret, true
		}
		// Whether a certificate covers an alias cannot be told without the Secret.
		owner = &route.Host{Name: h.AliasOf, TLS: &route.HostTLS{}}
	}
	if namespace, name, ok := strings.Cut(owner.TLS.Certificate, "/"); ok {
		return object.Ref{Namespace: namespace, Name: name}, false
	}
	candidates := h.members
	if owner != h.Host {
		candidates = h.c.byName[owner.Name]
	}
	// An entry that does not name the host counts if its certificate covers it.
	for _, named := range []bool{true, false} {
		for _, s := range candidates {
			for _, entry := range s.Spec.TLS {
				fits := slices.ContainsFunc(entry.Hosts, func(name string) bool {
					_, domain, _ := strings.Cut(owner.Name, ".")
					return strings.EqualFold(name, owner.Name) || !named && strings.EqualFold(name, route.OneLabel+domain)
				})
				if (fits || !named && len(entry.Hosts) == 0) && entry.SecretName != "" && h.c.input.Secret(s.Namespace, entry.SecretName) == nil {
					return object.Ref{Namespace: s.Namespace, Name: entry.SecretName}, true
				}
			}
		}
	}
	return secret, true
}

// gateway writes the host's Gateway. It follows from the host alone, so that runs for different Ingresses write the same one.
func (h *host) gateway(names *names) *Object {
	secret, mayBeAbsent := h.secret()
	home := h.members[0]
	if at := slices.IndexFunc(h.members, func(s *source) bool { return s.Namespace == secret.Namespace }); at >= 0 {
		home = h.members[at]
	} else if secret.Name != "" {
		h.report(h.first, "spec.tls", fmt.Sprintf("%s uses the certificate of a wildcard host in namespace %s, but its Gateway gets the default certificate", h.title(), secret.Namespace),
			"give the Ingress a certificate of its own, or name that Secret in the listener, with a ReferenceGrant")
		secret, mayBeAbsent = object.Ref{}, true
	}
	tls := &gatewayv1.ListenerTLSConfig{Options: map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{}}
	if mayBeAbsent {
		tls.Options[gateway.DefaultCertificateOption] = "true"
	}
	if secret.Name != "" {
		tls.CertificateRefs = []gatewayv1.SecretObjectReference{{Name: gatewayv1.ObjectName(secret.Name)}}
	}
	for _, s := range h.members {
		uri := s.Annotations[certificate.KeyVaultAnnotation]
		if uri != "" && s.Namespace == secret.Namespace && (secret.Name == certificate.KeyVaultName(s.Name) || secret.Name == certificate.AKSPrefix+s.Name) {
			tls.Options[certificate.KeyVaultAnnotation] = gatewayv1.AnnotationValue(uri)
			h.problems = append(h.problems, finding(s.Object, "metadata.annotations["+certificate.KeyVaultAnnotation+"]", problem.Differs,
				"a listener fetches its certificate with a ServiceAccount of its own, and the Ingress's Secret is deleted with the Ingress",
				"name a ServiceAccount in the listener's TLS option "+certificate.ServiceAccountOption+" before you delete the Ingress"))
		}
	}
	listener := gatewayv1.Listener{Name: httpListener, Port: 80, Protocol: gatewayv1.HTTPProtocolType}
	if h.hostname != "" {
		listener.Hostname = new(gatewayv1.Hostname(h.hostname))
	}
	if slices.ContainsFunc(h.members, func(s *source) bool { return s.Namespace != home.Namespace }) {
		// The fleet's rules on who may use a host still hold.
		listener.AllowedRoutes = &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}}
	}
	spec := &gatewayv1.GatewaySpec{GatewayClassName: gatewayv1.ObjectName(h.c.result.ClassName)}
	if !h.c.fleet.Resource.Spec.HTTPDisabled {
		spec.Listeners = append(spec.Listeners, listener)
	}
	listener.Name = httpsListener
	listener.Port = 443
	listener.Protocol = gatewayv1.HTTPSProtocolType
	listener.TLS = tls
	spec.Listeners = append(spec.Listeners, listener)
	name := cmp.Or(strings.Replace(h.hostname, "*", "wildcard", 1), "any-host")
	obj := newObject(object.Gateway, home.Namespace, "host "+cmp.Or(h.hostname, "*"), spec)
	obj.source = h.first
	names.give(obj, name)
	return obj
}

// grants let the routes of other namespaces reach a Service, as the Ingresses do.
func grants(routes []*Object, names *names) (all []*Object) {
	var wanted [][3]string
	for _, r := range routes {
		for _, rule := range r.Spec.(*gatewayv1.HTTPRouteSpec).Rules {
			for _, ref := range rule.BackendRefs {
				if ref.Namespace != nil {
					wanted = append(wanted, [3]string{string(*ref.Namespace), string(ref.Name), r.Metadata.Namespace})
				}
			}
		}
	}
	slices.SortFunc(wanted, func(a, b [3]string) int { return slices.Compare(a[:], b[:]) })
	for _, w := range slices.Compact(wanted) {
		namespace, service, from := w[0], w[1], w[2]
		grant := newObject(object.ReferenceGrant, namespace, "namespace "+from, &gatewayv1.ReferenceGrantSpec{
			From: []gatewayv1.ReferenceGrantFrom{{Group: gatewayapi.Group, Kind: object.HTTPRoute, Namespace: gatewayv1.Namespace(from)}},
			To:   []gatewayv1.ReferenceGrantTo{{Kind: object.Service, Name: new(gatewayv1.ObjectName(service))}},
		})
		grant.APIVersion = gatewayapi.Group + "/v1beta1" // Every release serves this version.
		names.give(grant, service+".from."+from)
		all = append(all, grant)
	}
	return all
}
