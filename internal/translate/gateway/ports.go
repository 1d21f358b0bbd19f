package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// The limits of one fleet.
const (
	// MaxPorts is about what a cloud's load balancer takes.
	MaxPorts     = 200
	MaxListeners = 10000
)

// ports gives each port a protocol, and each hostname on it a listener, in the order of the claims.
type ports struct {
	*Translator
	all   *Listeners
	taken map[v1alpha1.GatewayPort]*port
	// inPod has the port that each of the pod's stands for.
	inPod map[v1alpha1.GatewayPort]int32
}

type port struct{ listeners []*Listener }

func (t *Translator) newPorts(all *Listeners) *ports {
	p := &ports{Translator: t, all: all, taken: map[v1alpha1.GatewayPort]*port{}, inPod: map[v1alpha1.GatewayPort]int32{}}
	for protocol, streams := range map[corev1.Protocol][]v1alpha1.StreamService{corev1.ProtocolTCP: t.Spec.TCPServices, corev1.ProtocolUDP: t.Spec.UDPServices} {
		for _, stream := range streams {
			p.inPod[v1alpha1.GatewayPort{Port: t.Spec.PodPort(stream.Port), Protocol: protocol}] = 0
		}
	}
	return p
}

// isOfIngresses reports whether a port is 80 or 443 of a shared fleet, whose hosts are in the table of its Ingresses.
func (t *Translator) isOfIngresses(port v1alpha1.GatewayPort) bool {
	return t.isShared() && t.Spec.GatewayPodPort(port) == 0
}

// canShare reports whether a connection's first bytes tell two listeners' traffic apart.
func canShare(a, b *Listener) bool {
	overTLS := []gatewayv1.ProtocolType{gatewayv1.HTTPSProtocolType, gatewayv1.TLSProtocolType}
	return a.protocol == b.protocol || slices.Contains(overTLS, a.protocol) && slices.Contains(overTLS, b.protocol)
}

// conflict puts its finding first, since that is the one that the condition Conflicted shows.
func (l *Listener) conflict(other *Listener) {
	reason, what := "HostnameConflict", fmt.Sprintf("port %d for %s", l.port.Port, hostTitle(l.hostname))
	if l.protocol != other.protocol {
		reason, what = "ProtocolConflict", fmt.Sprintf("port %d for %s", l.port.Port, other.protocol)
	}
	who := "the listener " + other.Name
	if other.Parent != l.Parent {
		who = "the older " + other.Parent.String()
	}
	l.conflicted = true
	l.rejected = slices.Insert(l.rejected, 0, find(reason, l.field, problem.Conflict, who+" has "+what, "change the port or the hostname of one"))
}

// claim reserves ports and hostnames for a parent's listeners. Two of its own that conflict both lose, and an earlier parent's
// always wins.
func (p *ports) claim(parent *Parent) {
	// One that cannot have its port in any case is no rival to the others.
	for _, l := range parent.listeners {
		l.rejected = append(l.rejected, parent.rejected...)
		if on := p.taken[l.port]; l.holds && on != nil && !canShare(l, on.listeners[0]) {
			l.holds = false
			l.conflict(on.listeners[0])
		}
		l.holds = l.holds && p.isAvailable(l)
	}
	var mixed []*Listener
	for _, l := range parent.listeners {
		for _, other := range parent.listeners {
			if other == l || !l.holds || !other.holds || other.port != l.port {
				continue
			}
			if !canShare(l, other) {
				mixed = append(mixed, l)
			}
			if !l.conflicted && (!canShare(l, other) || l.hostname == other.hostname) {
				l.conflict(other)
			}
		}
	}
	for _, l := range parent.listeners {
		// The ports that it has just taken count now too.
		l.holds = l.holds && !slices.Contains(mixed, l) && p.isAvailable(l) && p.take(l)
	}
}

func (p *ports) isAvailable(l *Listener) bool {
	unavailable := func(what, fix string) bool {
		l.reject("PortUnavailable", ".port", problem.NotAllowed, what, fix)
		return false
	}
	const elsewhere = "use a port that the fleet lists in spec.gateway.ports, or the GatewayClass tidegate"
	usual := map[int32]gatewayv1.ProtocolType{80: gatewayv1.HTTPProtocolType, 443: gatewayv1.HTTPSProtocolType}[l.port.Port]
	switch ofIngresses := p.isOfIngresses(l.port); {
	case ofIngresses && l.protocol != usual:
		return unavailable(fmt.Sprintf("the fleet's Ingresses use port %d for %s", l.port.Port, usual), elsewhere)
	case ofIngresses && l.clientAuth != nil:
		return unavailable("client certificate validation applies to a whole port, and the fleet's Ingresses share this one", elsewhere)
	case ofIngresses && l.port.Port == 80 && p.Spec.HTTPDisabled:
		return unavailable("the fleet sets httpDisabled", "use HTTPS on port 443")
	case ofIngresses:
		return true
	case p.isShared() && !slices.ContainsFunc(p.Spec.Gateway.Ports, func(listed v1alpha1.GatewayPort) bool { return Table(listed) == Table(l.port) }):
		return unavailable(fmt.Sprintf("fleet %s does not list the %s port %d", p.Object.Name, l.port.Protocol, l.port.Port), "add it to the fleet's spec.gateway.ports")
	case p.taken[l.port] == nil && len(p.taken) >= MaxPorts:
		return unavailable(fmt.Sprintf("the fleet has %d ports already", MaxPorts), "use one of those")
	}
	if other, taken := p.inPod[p.podPort(l)]; taken && other != l.port.Port {
		return unavailable(fmt.Sprintf("it maps to container port %d, which another port already uses", p.podPort(l).Port), "choose another port")
	}
	return true
}

func (p *ports) podPort(l *Listener) v1alpha1.GatewayPort {
	return v1alpha1.GatewayPort{Port: cmp.Or(p.Spec.GatewayPodPort(l.port), -l.port.Port), Protocol: l.port.Protocol}
}

func (p *ports) take(l *Listener) bool {
	on, holder := cmp.Or(p.taken[l.port], &port{}), p.all.Holders[l.id()]
	secure := slices.IndexFunc(on.listeners, func(other *Listener) bool { return other.protocol == gatewayv1.HTTPSProtocolType })
	switch {
	case holder != nil && holder.Parent == l.Parent:
	case holder != nil:
		l.conflict(holder)
	case len(p.all.Holders) >= MaxListeners:
		l.reject("TooManyListeners", "", problem.OverLimit, fmt.Sprintf("the fleet has %d listeners already", MaxListeners), "use wildcards, or another Gateway")
	case secure >= 0 && l.protocol == gatewayv1.HTTPSProtocolType && !reflect.DeepEqual(l.clientAuth, on.listeners[secure].clientAuth):
		l.reject("PortUnavailable", ".port", problem.Conflict, "an older Gateway uses this port with different client certificate validation", "choose another port")
	default:
		on.listeners = append(on.listeners, l)
		p.taken[l.port], p.inPod[p.podPort(l)], p.all.Holders[l.id()] = on, l.port.Port, l
		return true
	}
	return false
}

func (p *ports) finish() {
	for _, number := range slices.SortedFunc(maps.Keys(p.taken), func(a, b v1alpha1.GatewayPort) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol))
	}) {
		open := route.Listener{Port: int(number.Port), PodPort: int(p.Spec.GatewayPodPort(number)), Table: Table(number)}
		for _, l := range p.taken[number].listeners {
			if l.keyVault != nil && l.rejected == nil {
				p.all.KeyVault = append(p.all.KeyVault, *l.keyVault)
			}
			p.markOverlaps(l)
			// A listener that only holds its hostname counts too, so that its certificate's coming or going reloads nothing.
			if open.Protocol != route.ListenTLS {
				open.Protocol = listenerProtocols[l.protocol]
			}
			open.ClientAuth = cmp.Or(open.ClientAuth, l.clientAuth)
		}
		if p.isOfIngresses(number) {
			continue
		}
		p.all.Ports = append(p.all.Ports, number)
		if slices.ContainsFunc(p.taken[number].listeners, (*Listener).serves) {
			p.all.Open = append(p.all.Open, open)
		}
	}
}

var listenerProtocols = map[gatewayv1.ProtocolType]route.ListenerProtocol{
	gatewayv1.HTTPProtocolType: route.ListenHTTP, gatewayv1.HTTPSProtocolType: route.ListenHTTPS, gatewayv1.TLSProtocolType: route.ListenTLS,
	gatewayv1.TCPProtocolType: route.ListenTCP, gatewayv1.UDPProtocolType: route.ListenUDP,
}

func (p *ports) markOverlaps(l *Listener) {
	for name := range Outwards(l.hostname) {
		if wider := p.all.Holders[route.InTable(Table(l.port), name)]; l.terminates && wider != nil && wider != l && wider.terminates && wider.gateway == l.gateway {
			l.overlaps, wider.overlaps = true, true
		}
	}
}
