// Package hostwide resolves the annotations that apply to a whole host, among the Ingresses or the routes that share it.
package hostwide

import (
	"fmt"
	"reflect"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
)

// Party is an object with rules on a host.
type Party struct {
	Object object.Ref
	Config *annotation.Config
	// Dropped says that it only keeps its place, so that only its guards count.
	Dropped bool
	// OverLimit and TooLarge keep its directives out of NGINX.
	OverLimit, TooLarge bool
}

func (p Party) mayHaveServer() bool { return !p.OverLimit && !p.TooLarge }

// snippet is nil for a dropped party, unless the snippet guards the host.
func (p Party) snippet() []route.Directive {
	if p.Dropped && p.Config.Host.Denials == nil {
		return nil
	}
	return p.Config.Host.Snippet
}

// NeedsServer reports whether the party asks for an NGINX server for each of its hosts.
func (p Party) NeedsServer() bool {
	wide := p.Config.Host
	return wide.ClientSecret != "" || p.snippet() != nil || !p.Dropped && (wide.Ciphers != "" || wide.PreferCiphers != nil)
}

// Host is one name while it is settled.
type Host struct {
	Fleet *settings.Fleet
	Table *table.Table
	// Title is the name in messages.
	Title string
	// Parties come the oldest first.
	Parties  []Party
	Problems *[]problem.Problem
	// Clients, if set beforehand, is the check of a whole port, which no party changes.
	Clients *route.ClientAuth

	// Server is nil if the host needs none.
	Server *route.Server
	Fences []route.Fence
	// Closed, if not zero, is the status of all paths, since a guard of the whole host cannot be applied.
	Closed int
	// Denials are those of the server snippet that holds.
	Denials []route.Directive
	// Above is what the snippets of the fleet and of the host mean for its rules.
	Above snippet.Inherited
	// Unguarded are the parties that ask for a host-wide guard where another's holds.
	Unguarded map[object.Ref]bool

	clientSecret string
	// held says that the host's Ingresses have settled it, and the parties are routes that have to accept the result.
	held bool
	// ofPort says that Clients was set beforehand.
	ofPort bool
}

func (h *Host) report(p Party, field string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	*h.Problems = append(*h.Problems, problem.Problem{Object: p.Object, Field: field, Cause: cause, Effect: effect, Reason: reason, Fix: fix})
}

// Oldest gives the index of the party whose value holds, or -1, and tells those that wanted another.
func (h *Host) Oldest(name string, get func(Party) any) int {
	winner := -1
	for i, p := range h.Parties {
		switch wanted := get(p); {
		case wanted == nil || reflect.ValueOf(wanted).IsZero() || p.OverLimit:
		case winner < 0:
			winner = i
		case !reflect.DeepEqual(wanted, get(h.Parties[winner])):
			h.report(p, h.Table.Field(name), problem.Conflict, problem.Same,
				fmt.Sprintf("it is ignored on %s, where the value of the older %s applies", h.Title, h.Parties[winner].Object), "give both the same value, or keep it on one")
		}
	}
	return winner
}

// Settle gives the host the oldest party's value of each annotation.
func (h *Host) Settle() {
	var server route.Server
	h.ofPort = h.Clients != nil
	oldest := func(name string, get func(Party) (any, bool)) *annotation.HostWide {
		at := h.Oldest(name, func(p Party) any {
			if wanted, counts := get(p); counts {
				return wanted
			}
			return nil
		})
		if at < 0 {
			return nil
		}
		server.Source = h.Parties[at].Object
		return &h.Parties[at].Config.Host
	}
	if wide := oldest("ssl-ciphers", func(p Party) (any, bool) { return p.Config.Host.Ciphers, !p.Dropped }); wide != nil {
		server.Ciphers = wide.Ciphers
	}
	if wide := oldest("ssl-prefer-server-ciphers", func(p Party) (any, bool) { return p.Config.Host.PreferCiphers, !p.Dropped }); wide != nil {
		server.PreferCiphers = wide.PreferCiphers
	}
	if wide := oldest("auth-tls-secret", func(p Party) (any, bool) {
		return p.Config.Host.ClientAuth, h.Clients == nil && p.mayHaveServer() && p.Config.Host.ClientSecret != ""
	}); wide != nil {
		server.ClientAuth, h.Clients, h.clientSecret = wide.ClientAuth, wide.ClientAuth, wide.ClientSecret
	}
	if wide := oldest("server-snippet", func(p Party) (any, bool) { return p.snippet(), p.mayHaveServer() }); wide != nil {
		server.Snippet, h.Denials = wide.Snippet, wide.Denials
	}
	h.Fences, _ = snippet.Fences(h.Denials)
	h.enforce(server.Snippet)
	// A snippet's own locations would go on serving.
	if server.Source.Name != "" && h.Closed == 0 {
		h.Server = &server
	}
}

// Under checks routes against the server of a host's Ingresses, which may be nil. A guard that the server lacks closes only the
// paths of the route that asks for it.
func (h *Host) Under(server *route.Server) {
	h.held = true
	if server == nil {
		server = &route.Server{}
	}
	h.Clients, h.Denials = server.ClientAuth, route.Denials(server.Snippet)
	h.enforce(server.Snippet)
	for _, p := range h.Parties {
		wide := p.Config.Host
		for name, differs := range map[string]bool{
			"server-snippet":  wide.Snippet != nil && !reflect.DeepEqual(wide.Snippet, server.Snippet),
			"ssl-ciphers":     wide.Ciphers != "" && wide.Ciphers != server.Ciphers,
			"auth-tls-secret": wide.ClientSecret != "" && !reflect.DeepEqual(wide.ClientAuth, server.ClientAuth),
		} {
			if differs && !h.Unguarded[p.Object] {
				h.report(p, h.Table.Field(name), problem.Conflict, problem.Same, "it is ignored while an Ingress has a rule for "+h.Title, "give the Ingress the same value")
			}
		}
	}
}
