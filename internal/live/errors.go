package live

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// Cause says why a request or an attempt has failed. It is also the reason of an Event.
type Cause string

// The causes of a failed attempt.
const (
	ConnectFailed    Cause = "ConnectFailed"
	ConnectTimeout   Cause = "ConnectTimeout"
	ResponseTimeout  Cause = "ResponseTimeout"
	ConnectionClosed Cause = "ConnectionClosed"
	InvalidResponse  Cause = "InvalidResponse"
	BackendError     Cause = "BackendError"
)

// The causes of an error that the proxy gives by itself.
const (
	NoEndpoints    Cause = "NoEndpoints"
	AuthUnresolved Cause = "AuthUnresolved"
	AuthFailed     Cause = "AuthFailed"
	RateLimited    Cause = "RateLimited"
	Overloaded     Cause = "Overloaded"
	BodyTooLarge   Cause = "BodyTooLarge"
	Denied         Cause = "Denied"
	ClientClosed   Cause = "ClientClosed"
	DirectResponse Cause = "DirectResponse"
)

// The causes for which an endpoint gets less traffic than its peers.
const (
	EndpointSlow    Cause = "EndpointSlow"
	EndpointFailing Cause = "EndpointFailing"
)

// IsFault reports whether the cause is the owner's to fix. The others are what clients do, or a guard at work.
func (c Cause) IsFault() bool {
	_, known := advice[c]
	return known && !slices.Contains([]Cause{RateLimited, BodyTooLarge, Denied, ClientClosed, DirectResponse}, c)
}

// Error is one kind of failure that a route has had lately.
type Error struct {
	Source route.Ref `json:"source,omitzero"`
	Cause  Cause     `json:"cause"`
	// Backend names the record of the backend that it concerns, if any.
	Backend string `json:"backend,omitempty"`
	// Status, Pod and Address are of the latest one. A failed attempt has a status even if a retry has succeeded.
	Status  int    `json:"status,omitzero"`
	Pod     string `json:"pod,omitempty"`
	Address string `json:"address,omitempty"`
	// Count includes Retried, the attempts after which another was made.
	Count   uint64    `json:"count"`
	Retried uint64    `json:"retried,omitzero"`
	Last    time.Time `json:"last"`
}

// MergeErrors joins those of the same route, cause and backend, and puts the most frequent first.
func MergeErrors(errors []Error) []Error {
	type key struct {
		source  route.Ref
		cause   Cause
		backend string
	}
	merged := mergeBy(errors, func(e *Error) key { return key{e.Source, e.Cause, e.Backend} }, func(into, other *Error) {
		count, retried := into.Count+other.Count, into.Retried+other.Retried
		if other.Last.After(into.Last) {
			*into = *other
		}
		into.Count, into.Retried = count, retried
	})
	slices.SortStableFunc(merged, func(a, b Error) int { return cmp.Compare(b.Count, a.Count) })
	return merged
}

// advice has each cause's description and likely fix. Problem fills in SERVICE, POD and PORT.
var advice = map[Cause]struct{ problem, fix string }{
	ConnectFailed: {"Connections to PORT the pods of SERVICE fail",
		"Check that the Service's targetPort is the port on which the pods listen, and that they listen on every address. " +
			"If the TLS handshake is what fails, check backend-protocol and the pods' certificate"},
	ConnectTimeout: {"Connections to PORT the pods of SERVICE time out",
		"Check that no NetworkPolicy keeps the fleet's pods out, and that the pods' nodes are up. The limit is proxy-connect-timeout"},
	ResponseTimeout: {"The pods of SERVICE do not respond in time",
		"Find out why they are slow, or raise the limit: proxy-read-timeout on an Ingress, or the rule's timeouts on a route"},
	ConnectionClosed: {"The pods of SERVICE close connections without a response",
		"Look for crashes in their logs, and check that they speak the protocol that backend-protocol or the port's appProtocol names"},
	InvalidResponse: {"The responses of SERVICE cannot be read",
		"If their headers are large, raise proxy-buffer-size. Otherwise check that the pods speak the protocol that backend-protocol or the port's appProtocol names"},
	BackendError: {"The pods of SERVICE respond with server errors", "The errors come from the application, so read its logs"},
	NoEndpoints: {"There is no ready endpoint for SERVICE",
		"Check that the Service exists and has the port, that its selector matches pods, and that those pods are ready. An ExternalName has to resolve"},
	AuthUnresolved: {"The host of auth-url does not resolve to an address that the proxy may reach",
		"Correct the name. For a Service, write NAME.NAMESPACE.svc.cluster.local"},
	AuthFailed: {"The auth service cannot be reached, or responds with an unexpected status",
		"Check its port, its certificate and its logs. The service of an auth-url has to respond with 2xx, 401 or 403"},
	RateLimited:  {"Clients are over a rate limit", "If they should be let in, raise limit-rps or limit-rpm"},
	Overloaded:   {"The fleet is short of CPU or connections, and these requests are over their share", "Raise the fleet's spec.scaling.maxReplicas, or find the client that floods it"},
	BodyTooLarge: {"Request bodies are over the size limit", "Raise proxy-body-size"},
	Denied:       {"Authentication, an address list or a firewall rule rejects requests", `"tidegate explain --client ADDRESS URL" shows the checks that a request meets`},
	ClientClosed: {"Clients close their connections before the response", "Compare the backend's latency with the timeouts of the clients and of the load balancer"},
	DirectResponse: {"The proxy responds by itself",
		`No path matches, the request is malformed or over limit-connections, a snippet returns the status, or a setting cannot be applied. "tidegate check" names such a setting`},
	EndpointSlow:    {"POD of SERVICE is much slower than the others, so it gets less traffic", "Look at its CPU, its node and its logs, or delete it"},
	EndpointFailing: {"POD of SERVICE fails more often than the others, so it is ejected", "Read its logs, or delete it. A readiness probe would take it out of the Service"},
}

// Problem describes the error. It holds no count and no time, so it stays the same while the error lasts.
func (e Error) Problem() string {
	service, pod, port := "the backend", "An endpoint", ""
	if namespace, name, _ := route.SplitBackend(e.Backend); name != "" {
		service = "Service " + namespace + "/" + name
	}
	if _, number, err := net.SplitHostPort(e.Address); err == nil {
		pod, port = "Endpoint "+e.Address, "port "+number+" of "
	}
	if e.Pod != "" {
		pod = "Pod " + e.Pod
	}
	text := cmp.Or(advice[e.Cause].problem, "Requests fail for a cause that this version does not know")
	return strings.NewReplacer("SERVICE", service, "POD", pod, "PORT ", port).Replace(text) + "."
}

// Fix is the likely one.
func (e Error) Fix() string { return cmp.Or(advice[e.Cause].fix, "Upgrade this program") + "." }
