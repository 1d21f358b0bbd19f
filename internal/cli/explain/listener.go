package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
)

// listenerFor is nil if the fleet has none for the request. A port that a fleet of Ingresses lacks stands for the scheme's
// own, since a node port or "tidegate serve" may lead there.
func listenerFor(routes *preview.Routes, r Request) *route.Listener {
	listeners := routes.Settings().Listeners
	port := cmp.Or(r.port, usualPorts[r.scheme])
	at := slices.IndexFunc(listeners, func(l route.Listener) bool {
		return l.Port == port && (l.Protocol == route.ListenUDP) == (r.scheme == "udp")
	})
	switch {
	case at >= 0:
		return &listeners[at]
	case routes.OfOneGateway() || usualPorts[r.scheme] == 0:
		return nil
	case r.scheme == "http":
		return &route.Listener{Port: 80, Protocol: route.ListenHTTP}
	}
	return &route.Listener{Port: 443, Protocol: route.ListenHTTPS}
}

// atTheListener finds the host, and ends the walk of all that is not HTTP.
func (w *walk) atTheListener() bool {
	r := &w.request
	port := cmp.Or(r.port, usualPorts[r.scheme])
	w.listener = listenerFor(w.routes, *r)
	if w.listener == nil {
		return w.respond(0, "", "listener", `no listener serves port %d, so there is no response; if there should be one, "tidegate check" says why`, port)
	}
	l, secure := w.listener, r.scheme == "https" || r.scheme == "tls"
	r.onPort = l.Port
	if l.Port != port && w.routes.ServesGateways() {
		w.step("listener", "no listener serves port %d, so it is assumed to be forwarded to port %d", port, l.Port)
	}
	if l.Stream != nil {
		return w.streamService(l.Stream)
	}
	// The handshake's name decides whether the connection is opened, and the request's then chooses among the rules.
	host := w.routes.HostFor(l.Table, cmp.Or(r.serverName, route.AnyHost))
	isStream := !l.ServesHTTP() || l.Protocol == route.ListenTLS && (host == nil || host.Stream != nil)
	if !isStream {
		host = w.routes.HostFor(l.Table, r.host)
	}
	if host != nil {
		w.Host = route.AsWritten(host.Name)
		w.noteListener(host.Name)
	}
	switch wantsTLS := l.Protocol == route.ListenHTTPS || l.Protocol == route.ListenTLS; {
	case !l.ServesHTTP(), isStream && secure:
		return w.stream(host)
	case r.scheme == "tcp":
		return w.respond(0, "", "listener", "port %d speaks %s; write a URL with that scheme to follow it further", l.Port, l.Protocol)
	case secure && !wantsTLS:
		return w.respond(0, "", "listener", "port %d speaks plain HTTP, so the TLS handshake fails", l.Port)
	case !secure && l.Protocol == route.ListenHTTPS:
		return w.respond(http.StatusBadRequest, "", "listener", "port %d expects TLS", l.Port)
	case !secure && wantsTLS:
		return w.respond(0, "", "listener", "port %d expects TLS, so the connection is closed", l.Port)
	case host == nil:
		w.contestOfRoutes(nil)
		return w.respond(http.StatusNotFound, "", "listener", "no listener on port %d has the hostname %s", l.Port, r.host)
	}
	if r.scheme == "tls" {
		r.scheme = "https"
		w.origin = r.origin(w.settings.Forwarding)
	}
	if auth := l.ClientAuth; secure && auth != nil {
		w.step("client-certificate", "the client is asked for a certificate (verify: %s)", auth.Verify)
	}
	w.host, w.further = w.routes.Flatten(host, r.host, l.Port)
	return true
}

func (w *walk) noteListener(name string) {
	table := cmp.Or(w.listener.Table, strconv.Itoa(w.listener.Port))
	var of route.Ref
	w.section, of = w.routes.ListenerOf(table, name)
	if w.section == (gateway.Section{}) {
		return
	}
	w.Listener = &Listener{Gateway: of.Namespace + "/" + of.Name, Name: w.section.Name, Port: w.listener.Port}
	if set := w.section.Parent; set.Kind == object.ListenerSet {
		w.Listener.ListenerSet = set.Namespace + "/" + set.Name
	}
}

// streamService follows one of the fleet's tcpServices or udpServices.
func (w *walk) streamService(to *route.Stream) bool {
	if to.Spread == nil {
		return w.respond(0, "", "stream", "the fleet forwards port %d to %s", w.listener.Port, to.Address)
	}
	target := backend.ParseName(to.Spread.Backend).Target()
	w.step("stream", "the fleet forwards port %d to %s", w.listener.Port, title(*target))
	w.addBackend(target, "", "")
	return false
}

// stream follows a connection that is not read as HTTP. host may be nil.
func (w *walk) stream(host *route.Host) bool {
	if host == nil || host.Stream == nil || host.Stream.Source == (route.Ref{}) {
		w.contestOfStreams(route.Ref{})
		return w.respond(0, "", "stream", "no route matches the connection, so it is closed")
	}
	to, client := host.Stream, w.request.peer
	w.contestOfStreams(to.Source)
	switch {
	case slices.ContainsFunc(host.Namespaces, func(namespace string) bool { return !w.settings.Bindings.Allow(namespace, w.request.serverName) }):
		return w.respond(0, "", "block", "hostBindings does not allow this hostname in the route's namespace, so the connection is closed")
	case len(to.Allow)+len(to.Deny) == 0:
	case !client.IsValid():
		w.step("addresses", "access depends on the client's address (allowed: %v, denied: %v); specify one with --client", to.Allow, to.Deny)
	case !admits(&route.Passthrough{Allow: to.Allow, Deny: to.Deny}, client):
		return w.respond(0, "", "addresses", "%s is denied access (allowed: %v, denied: %v), so the connection is closed", client, to.Allow, to.Deny)
	default:
		w.step("addresses", "%s is allowed access", client)
	}
	if to.Terminate {
		w.step("tls", "the proxy terminates TLS with the listener's certificate")
	} else if w.listener.Protocol == route.ListenTLS {
		w.step("passthrough", "the TLS connection is passed through without being decrypted")
	}
	total := 0
	for _, share := range to.Backends {
		total += share.Weight
	}
	for _, share := range to.Backends {
		target, part := backend.ParseName(share.Backend).Target(), fmt.Sprintf("%d in %d", share.Weight, total)
		if share.Backend == "" {
			w.step("weight", `%s are closed, because their backend cannot be used; "tidegate check" says why`, part)
		} else if has, _ := w.hasEndpoints(target); !has {
			w.step("weight", "%s are closed, since %s has no ready endpoint", part, title(*target))
		} else if w.backendTLS(*target, share.TLS); share.Weight == total {
			w.addBackend(target, "", "")
		} else {
			w.addBackend(target, "", "by weight, "+part)
		}
	}
	if len(w.Backends) == 0 {
		w.step("stream", "none of the route's backends is available, so the connection is closed")
	}
	return false
}
