package live

import (
	"cmp"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// Inspection is what a fleet's pods know of one route.
type Inspection struct {
	Coverage
	// Classes are the fleet's IngressClasses.
	Classes []string `json:"classes,omitempty"`
	// Assigned says that the operator has given the route to this fleet, and Serving how many of the pods have it.
	Assigned bool `json:"assigned,omitzero"`
	Serving  int  `json:"serving"`
	// Closed says that some pod gives an error in place of the rule or of one of its backends, which cannot be used.
	Closed      bool         `json:"closed,omitzero"`
	Backends    []Backend    `json:"backends,omitempty"`
	Names       []Name       `json:"names,omitempty"`
	Certificate *Certificate `json:"certificate,omitempty"`
	Limits      *Limits      `json:"limits,omitempty"`
	// Errors are those of the last ErrorLife.
	Errors []Error `json:"errors,omitempty"`
}

// ErrorLife is how long a proxy remembers a kind of error after its last occurrence.
const ErrorLife = 5 * time.Minute

// Backend is a Service that the route uses.
type Backend struct {
	// Name is that of its record.
	Name string `json:"name"`
	// Missing says that the Service does not exist, and External that it is a name, which is among the Names.
	Missing   bool       `json:"missing,omitzero"`
	External  bool       `json:"external,omitzero"`
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// Replaced says that another backend takes its requests while it has no endpoint, as for a canary or with default-backend.
	Replaced bool `json:"replaced,omitzero"`
	// Hidden says that it has endpoints, which the reader may not see.
	Hidden bool `json:"hidden,omitzero"`
}

// Endpoint is one of a Backend.
type Endpoint struct {
	Pod     string `json:"pod,omitempty"`
	Address string `json:"address"`
	Health  Health `json:"health,omitempty"`
	// Attempts and Failures are since each proxy has known it.
	Attempts uint64 `json:"attempts"`
	Failures uint64 `json:"failures"`
	// Millis is how long its recent responses took. It is measured only where there are peers to compare.
	Millis float64 `json:"millis,omitzero"`
	// ConnectError says why a connection that was tried just now has failed, and ConnectTimeout that it got no reply.
	ConnectError   string `json:"connectError,omitempty"`
	ConnectTimeout bool   `json:"connectTimeout,omitzero"`
}

// Name is a DNS name that the route needs, as the pods resolve it now.
type Name struct {
	// Setting is where it comes from.
	Setting   string   `json:"setting"`
	Name      string   `json:"name"`
	Addresses []string `json:"addresses,omitempty"`
	// Error is set if a pod gets no address.
	Error string `json:"error,omitempty"`
}

// The settings from which a Name can come.
const (
	AuthURL      = "auth-url"
	MirrorTarget = "mirror-target"
	ExternalName = "externalName"
)

// Certificate is the one that a host presents.
type Certificate struct {
	// Secret is zero for the self-signed one that a proxy makes for itself.
	Secret route.Ref `json:"secret,omitzero"`
	// Default says that the host has none of its own.
	Default   bool      `json:"default,omitzero"`
	Names     []string  `json:"names,omitempty"`
	Issuer    string    `json:"issuer,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	NotAfter  time.Time `json:"notAfter,omitzero"`
	// Covers says whether it is valid for the name that was asked about.
	Covers bool `json:"covers"`
}

// Limits are the values in force behind a 413, a 504 and a 502 for large headers.
type Limits struct {
	// MaxBody is zero for no limit.
	MaxBody      route.Size      `json:"maxBody"`
	HeaderBuffer route.Size      `json:"headerBuffer"`
	Timeouts     route.Timeouts  `json:"timeouts"`
	Deadlines    route.Deadlines `json:"deadlines,omitzero"`
}

// MergeInspections joins those of a fleet's pods. Where they differ, the worse view counts.
func MergeInspections(pods ...Inspection) Inspection {
	var all Inspection
	for _, pod := range pods {
		all.Pods += pod.Pods
		all.Serving += pod.Serving
		all.Closed = all.Closed || pod.Closed
		all.Backends = append(all.Backends, pod.Backends...)
		all.Names = append(all.Names, pod.Names...)
		all.Errors = append(all.Errors, pod.Errors...)
		all.Limits = cmp.Or(all.Limits, pod.Limits)
		if c := pod.Certificate; c != nil && (all.Certificate == nil || c.NotAfter.Before(all.Certificate.NotAfter)) {
			all.Certificate = c
		}
	}
	all.Errors = MergeErrors(all.Errors)
	all.Names = mergeBy(all.Names, func(n *Name) [2]string { return [2]string{n.Setting, n.Name} }, func(into, other *Name) {
		into.Error = cmp.Or(into.Error, other.Error)
	})
	all.Backends = mergeBy(all.Backends, func(b *Backend) string { return b.Name }, func(into, other *Backend) {
		into.Endpoints = mergeBy(slices.Concat(into.Endpoints, other.Endpoints), func(e *Endpoint) string { return e.Address }, (*Endpoint).join)
	})
	return all
}

func (e *Endpoint) join(other *Endpoint) {
	e.Health = e.Health.orWorse(other.Health)
	e.Attempts += other.Attempts
	e.Failures += other.Failures
	e.Millis = max(e.Millis, other.Millis)
	if e.ConnectError == "" {
		e.ConnectError, e.ConnectTimeout = other.ConnectError, other.ConnectTimeout
	}
}

// In leaves out the pods and Secrets of other namespaces, which a route may use. An empty name stands for all.
func (i Inspection) In(namespace string) Inspection {
	if namespace == "" {
		return i
	}
	i.Backends, i.Errors = slices.Clone(i.Backends), slices.Clone(i.Errors)
	for at := range i.Backends {
		if b := &i.Backends[at]; namespaceOf(b.Name) != namespace {
			b.Endpoints, b.Hidden = nil, len(b.Endpoints) > 0
		}
	}
	for at := range i.Errors {
		i.Errors[at].HideForeignPod()
	}
	if c := i.Certificate; c != nil && c.Secret.Namespace != namespace {
		public := *c // Any client gets the rest in a handshake.
		public.Secret = route.Ref{}
		i.Certificate = &public
	}
	return i
}

// HideForeignPod takes out the pod and its address, if they are not in the route's namespace.
func (e *Error) HideForeignPod() {
	if namespaceOf(e.Backend) != e.Source.Namespace {
		e.Pod, e.Address = "", ""
	}
}
