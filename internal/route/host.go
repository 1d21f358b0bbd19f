package route

import (
	"net/http"
	"slices"
	"strings"
)

// Host is all that is served under one name.
type Host struct {
	// Name has one of the forms in hostname.go.
	Name string `json:"name"`
	// Table says on which listeners it is served.
	Table string `json:"table,omitzero"`
	// AliasOf is the name of the rule, if Name is only a further name for it.
	AliasOf string `json:"aliasOf,omitzero"`
	// Namespaces are those of its sources, if Name stands for many names and the fleet has Bindings. Such a host
	// serves a bound name only if the name is bound to all of them.
	Namespaces []string `json:"namespaces,omitempty"`
	// TLS turns on HTTPSIfTLS. Without it the host uses that of the wildcard host above it, if there is one.
	TLS *HostTLS `json:"tls,omitzero"`
	// Rules are tried in this order, and the first that matches wins.
	Rules []Rule `json:"rules,omitempty"`
	// Next are the hosts whose rules are tried, in this order, if none of its own matches. Their own Next does not count.
	Next []Next `json:"next,omitempty"`
	// Stream takes the connections of a TCP, UDP or TLS listener, in place of Rules. For TCP and UDP the host is AnyHost.
	Stream *StreamRoute `json:"stream,omitzero"`
	// Fences hold for all rules.
	Fences []Fence `json:"fences,omitempty"`
	// Server gives the host an NGINX server of its own. Changing it reloads.
	Server *Server `json:"server,omitzero"`
	// Passthrough takes this host's TLS connections unopened. Changing it reloads.
	Passthrough *Passthrough `json:"passthrough,omitzero"`
}

// Next names a host by its ID, which may be absent or in another table.
type Next struct {
	ID string `json:"id"`
	// Port, if not zero, limits it to the requests of that listener.
	Port int `json:"port,omitzero"`
}

// Flatten gives the one host that serves a listener's requests as h and its Next do together. All their Fences hold for all
// their rules. find gives nil for a host that is absent, or whose Namespaces may not serve the request's name. chain.lua is the same.
func (h *Host) Flatten(port int, find func(id string) *Host) *Host {
	flat := *h
	flat.Next = nil
	for _, next := range h.Next {
		if next.Port != 0 && next.Port != port {
			continue
		}
		other := find(next.ID)
		if other == nil {
			continue
		}
		flat.Rules, flat.Fences = slices.Concat(flat.Rules, other.Rules), slices.Concat(flat.Fences, other.Fences)
		// A server has its own guards and locations, which the request of another has not passed and cannot enter.
		for i := len(flat.Rules) - len(other.Rules); i < len(flat.Rules) && (h.Server != nil || other.Server != nil); i++ {
			flat.Rules[i].Respond = &Response{Status: http.StatusServiceUnavailable}
		}
	}
	return &flat
}

// ID is the name of the host's record.
func (h *Host) ID() string { return InTable(h.Table, h.Name) }

// InTable tells a name from the same one in other tables.
func InTable(table, name string) string {
	if table == "" {
		return name
	}
	return table + " " + name
}

// SplitID undoes InTable. A regex may hold a space, and no table's name starts as a regex does.
func SplitID(id string) (table, name string) {
	if table, name, found := strings.Cut(id, " "); found && !strings.HasPrefix(id, HostRegex) {
		return table, name
	}
	return "", id
}

// Closed is a host that gives every request one status.
func Closed(name string, source Ref, status int) *Host {
	return &Host{Name: name, Rules: []Rule{{Match: Everything, Source: source, Respond: &Response{Status: status}}}}
}

// AddressLists gives those of the host's rules, each as often as it is used.
func (h *Host) AddressLists() (lists []*Ranges) {
	for i := range h.Rules {
		r := &h.Rules[i]
		var exempt *Ranges
		if r.RateLimit != nil {
			exempt = r.RateLimit.Exempt
		}
		for _, list := range []*Ranges{r.Deny, r.Allow, exempt} {
			if list != nil {
				lists = append(lists, list)
			}
		}
	}
	return lists
}

// Passthrough hands connections on. A client that its lists keep out stays with the host's rules, which reject it.
type Passthrough struct {
	// Address is an IP address and a port. It has either that or Spread.
	Address string  `json:"address,omitzero"`
	Spread  *Spread `json:"spread,omitzero"`
	Deny    []CIDR  `json:"deny,omitempty"`
	Allow   []CIDR  `json:"allow,omitempty"`
}

// HostTLS says how a host ends TLS.
type HostTLS struct {
	// Certificate names a certificate record; empty for the default certificate.
	Certificate string `json:"certificate,omitzero"`
	// Others are further ones. A client gets those of them all that cover the name that it asks for, or else Certificate.
	Others []string `json:"others,omitempty"`
	// Group, if it is set, has to be that of the host that the TLS handshake named. Any other request gets 421.
	Group string `json:"group,omitzero"`
}

// Server is what a host needs at the level of an NGINX server.
type Server struct {
	Source     Ref         `json:"source,omitzero"`
	ClientAuth *ClientAuth `json:"clientAuth,omitzero"`
	// Ciphers and PreferCiphers replace the fleet's.
	Ciphers       string      `json:"ciphers,omitzero"`
	PreferCiphers *bool       `json:"preferCiphers,omitzero"`
	Snippet       []Directive `json:"snippet,omitempty"`
}

// ClientAuth asks for a client certificate.
type ClientAuth struct {
	CA  string `json:"ca"`
	CRL string `json:"crl,omitzero"`
	// Verify is "on", "off", "optional" or "optional_no_ca".
	Verify string `json:"verify"`
	Depth  int    `json:"depth"`
	// PassCertificate sends the certificate itself to backends, besides its subject, issuer and verdict.
	PassCertificate bool `json:"passCertificate,omitzero"`
	// ErrorPage is where a missing or bad certificate is sent.
	ErrorPage string `json:"errorPage,omitzero"`
	// MatchSubject is a PCRE that the subject must match, or the response is 403.
	MatchSubject string `json:"matchSubject,omitzero"`
}

// NeedsCertificate reports whether the server takes no request without a client certificate. s may be nil.
func (s *Server) NeedsCertificate() bool {
	return s != nil && s.ClientAuth != nil && s.ClientAuth.Verify == "on"
}

// ChecksSubject reports whether the server takes only some subjects' certificates. s may be nil.
func (s *Server) ChecksSubject() bool {
	return s != nil && s.ClientAuth != nil && s.ClientAuth.MatchSubject != ""
}

// GuardsHost reports whether the server has a guard for its whole host: client certificates, or a snippet that denies. s may be nil.
func (s *Server) GuardsHost() bool {
	return s != nil && (s.ClientAuth != nil || Denials(s.Snippet) != nil)
}
