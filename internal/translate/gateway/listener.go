package gateway

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Listener is one of a Gateway or a ListenerSet.
type Listener struct {
	Section
	gateway  object.Ref
	field    string
	port     v1alpha1.GatewayPort
	protocol gatewayv1.ProtocolType
	hostname string
	kinds    []string
	routes   namespaces

	// terminates is for HTTPS, and TLS in that mode. certificates name records.
	terminates    bool
	certificates  []string
	mayUseDefault bool
	clientAuth    *route.ClientAuth
	keyVault      *KeyVaultListener
	// identity is the Gateway's towards backends, or nil.
	identity *route.Certificate

	// rejected are why it is not accepted, and broken why it cannot serve even so.
	rejected, unresolved, broken []finding
	conflicted, overlaps         bool
	// holds says that it has reserved its port and hostname, even if it serves nothing there.
	holds bool
}

var routeKinds = map[gatewayv1.ProtocolType][]string{
	gatewayv1.HTTPProtocolType:  {object.HTTPRoute, object.GRPCRoute},
	gatewayv1.HTTPSProtocolType: {object.HTTPRoute, object.GRPCRoute},
	gatewayv1.TLSProtocolType:   {object.TLSRoute},
	gatewayv1.TCPProtocolType:   {object.TCPRoute},
	gatewayv1.UDPProtocolType:   {object.UDPRoute},
}

// Table names the hosts of a port.
func Table(port v1alpha1.GatewayPort) string {
	if port.Protocol == corev1.ProtocolUDP {
		return strconv.Itoa(int(port.Port)) + "/udp"
	}
	return strconv.Itoa(int(port.Port))
}

func (l *Listener) id() string { return route.InTable(Table(l.port), l.hostname) }

func (l *Listener) serves() bool { return len(l.rejected)+len(l.broken) == 0 }

func (l *Listener) isWeb() bool { return slices.Contains(routeKinds[l.protocol], object.HTTPRoute) }

func (l *Listener) reject(reason, field string, cause problem.Cause, what, fix string) {
	l.rejected = append(l.rejected, find(reason, l.field+field, cause, what, fix))
}

// readListener leaves holds true for all that has a usable protocol, port and hostname.
func (g *gateway) readListener(parent object.Ref, index int, given gatewayv1.Listener) *Listener {
	l := &Listener{
		Section: Section{parent, string(given.Name)}, gateway: g.Object, field: fmt.Sprintf("spec.listeners[%d]", index), identity: g.identity,
		port: v1alpha1.GatewayPort{Port: given.Port, Protocol: corev1.ProtocolTCP}, protocol: given.Protocol, hostname: route.AnyHost,
	}
	if given.Protocol == gatewayv1.UDPProtocolType {
		l.port.Protocol = corev1.ProtocolUDP
	}
	switch {
	case routeKinds[l.protocol] == nil:
		l.reject("UnsupportedProtocol", ".protocol", problem.NotSupported, value.Quote(string(l.protocol))+" is not supported", "write HTTP, HTTPS, TLS, TCP or UDP")
		return l
	case given.Port < 1 || given.Port > 65535:
		l.reject("PortUnavailable", ".port", problem.InvalidValue, "it is not a valid port", "write a number from 1 to 65535")
	case ptr.Deref(given.Hostname, "") == "":
	case l.protocol == gatewayv1.TCPProtocolType || l.protocol == gatewayv1.UDPProtocolType:
		l.reject(unsupportedValue, ".hostname", problem.InvalidValue, "TCP and UDP have no host names", "remove it")
	default:
		l.hostname, l.rejected = readHostname(l.field+".hostname", *given.Hostname)
	}
	l.holds = l.rejected == nil
	g.readTLS(l, given.TLS)
	l.readAllowedRoutes(ptr.Deref(given.AllowedRoutes, gatewayv1.AllowedRoutes{}))
	return l
}

func (l *Listener) readAllowedRoutes(allowed gatewayv1.AllowedRoutes) {
	from := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
	routes, found := readNamespaces(l.field+".allowedRoutes.namespaces", ptr.Deref(from.From, gatewayv1.NamespacesFromSame), from.Selector, l.Parent.Namespace)
	l.routes, l.rejected = routes, append(l.rejected, found...)
	possible := routeKinds[l.protocol]
	if len(allowed.Kinds) == 0 {
		l.kinds = possible
	}
	for i, kind := range allowed.Kinds {
		switch name := string(kind.Kind); {
		case ptr.Deref(kind.Group, gatewayapi.Group) != gatewayapi.Group || !slices.Contains(possible, name):
			l.unresolved = append(l.unresolved, find("InvalidRouteKinds", fmt.Sprintf("%s.allowedRoutes.kinds[%d]", l.field, i), problem.NotSupported,
				fmt.Sprintf("%s does not attach to the protocol %s", value.Quote(name), l.protocol), "write "+possible[0]))
		case !slices.Contains(l.kinds, name):
			l.kinds = append(l.kinds, name)
		}
	}
}

func (l *Listener) status(generation int64, attached int) gatewayv1.ListenerStatus {
	c := conditions{generation: generation}
	c.unless(accepted, l.rejected)
	c.unless(resolvedRefs, l.unresolved)
	if l.conflicted {
		c.unless(programmed, l.rejected[:1])
		c.add("Conflicted", metav1.ConditionTrue, l.rejected[0].reason, message(l.rejected[:1]))
	} else {
		c.unless(programmed, l.whyIdle())
		c.add("Conflicted", metav1.ConditionFalse, "NoConflicts", "")
	}
	if l.overlaps {
		c.add("OverlappingTLSConfig", metav1.ConditionTrue, "OverlappingHostnames",
			"another listener on this port matches some of the same names; a request on a connection that was opened for that one gets 421")
	}
	status := gatewayv1.ListenerStatus{
		Name: gatewayv1.SectionName(l.Name), SupportedKinds: []gatewayv1.RouteGroupKind{}, AttachedRoutes: int32(attached), Conditions: c.list,
	}
	for _, kind := range l.kinds {
		status.SupportedKinds = append(status.SupportedKinds, gatewayv1.RouteGroupKind{Group: new(gatewayv1.Group(gatewayapi.Group)), Kind: gatewayv1.Kind(kind)})
	}
	return status
}

// whyIdle is nil for a listener that serves.
func (l *Listener) whyIdle() []finding {
	if l.serves() {
		return nil
	}
	return []finding{slices.Concat(l.rejected, l.broken)[0].as(invalid)}
}
