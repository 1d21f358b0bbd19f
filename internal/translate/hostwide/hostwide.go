// Package hostwide settles the annotations that cover a whole host, among the Ingresses or the routes that share it.
package hostwide

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"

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
	// held says that others than the parties have settled the host.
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

// Under holds the parties to the server of a host's Ingresses, which may be nil. A guard that it lacks closes only the paths of
// the party that asks for it.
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

func (h *Host) enforce(serverSnippet []route.Directive) {
	h.Above = h.Fleet.Config.Inherited.Under(serverSnippet)
	for _, p := range h.Parties {
		if reason, fix := p.Config.Unlike(h.Above); reason != "" {
			h.report(p, "metadata.annotations", problem.Conflict, problem.Differs, reason, fix)
		}
		if h.Fleet.TestsUnlocated(serverSnippet, p.Config.Shares.Path) {
			h.report(p, "metadata.annotations", problem.MissingObject, problem.Refused,
				"a snippet tests a GeoIP variable for which the fleet has no database, so requests that reach the test are rejected", "add its edition to the fleet's spec.geoIP")
		}
		h.enforceClientAuth(p)
		h.enforceDenials(p)
	}
}

// Meets reports whether the host has all the host-wide guards that some annotations ask for.
func (h *Host) Meets(config *annotation.Config) bool {
	return !config.Host.Closed && h.unmetClientAuth(config) == "" && h.unmetDenials(config) == nil
}

// unmetClientAuth names the annotation for which a party would admit fewer clients than the host does, or is empty.
func (h *Host) unmetClientAuth(config *annotation.Config) string {
	wanted, held, secret := config.Host.ClientAuth, h.Clients, config.Host.ClientSecret
	switch {
	case wanted == nil || wanted.Verify == "off" && wanted.MatchSubject == "":
		return ""
	case held == nil:
		return "auth-tls-secret"
	case secret != "" && secret != h.clientSecret && (wanted.CA == "" && !h.held || wanted.CA != held.CA || wanted.CRL != "" && wanted.CRL != held.CRL):
		return "auth-tls-secret"
	case wanted.Verify == "on" && held.Verify != "on":
		return "auth-tls-verify-client"
	case wanted.MatchSubject != "" && wanted.MatchSubject != held.MatchSubject:
		return "auth-tls-match-cn"
	}
	return ""
}

func (h *Host) enforceClientAuth(p Party) {
	switch unmet := h.unmetClientAuth(p.Config); {
	case h.held && p.Config.Host.Closed: // Its own paths are closed already.
	case p.Config.Host.Closed || unmet != "" && !h.held && (h.Clients == nil || !p.mayHaveServer()):
		h.Close(p, http.StatusForbidden, h.Table.Field("auth-tls-secret"), "the client certificates that it requires cannot be verified")
	case unmet != "":
		h.outranked(p, unmet)
	}
}

// unmetDenials are those of a server snippet that the host's does not have.
func (h *Host) unmetDenials(config *annotation.Config) []route.Directive {
	wanted := config.Host.Denials
	if h.held && config.Host.Snippet != nil {
		wanted = route.Denials(config.Host.Snippet) // A record has them only as they were checked.
	}
	return route.Denials(slices.DeleteFunc(slices.Clone(wanted), func(d route.Directive) bool {
		return slices.ContainsFunc(h.Denials, func(held route.Directive) bool { return reflect.DeepEqual(d, held) })
	}))
}

// enforceDenials closes what a server snippet would have denied, where it is not the one that holds.
func (h *Host) enforceDenials(p Party) {
	fences, all := snippet.Fences(h.unmetDenials(p.Config))
	if h.held {
		if all || fences != nil {
			h.outranked(p, "server-snippet")
		}
		return
	}
	for _, fence := range fences {
		fence.Tested = false
		h.Fences = append(h.Fences, fence)
	}
	switch field, sound := h.Table.Field("server-snippet"), p.Config.Host.Snippet != nil && p.mayHaveServer(); {
	case all && sound:
		h.outranked(p, "server-snippet")
	case all:
		h.Close(p, http.StatusServiceUnavailable, field, "its server snippet may restrict access and cannot be applied")
	case fences != nil && sound:
		h.report(p, field, problem.Conflict, problem.Refused,
			fmt.Sprintf("the server snippet of another %s applies on %s, so the paths that this one denies get 404", noun(p.Object), h.Title), "merge the two into one")
	}
}

func noun(ref object.Ref) string {
	if ref.Kind == object.Ingress {
		return object.Ingress
	}
	return "route"
}

// outranked refuses the paths of a party whose host-wide guard has lost to another's.
func (h *Host) outranked(p Party, name string) {
	if h.Unguarded == nil {
		h.Unguarded = map[object.Ref]bool{}
	}
	h.Unguarded[p.Object] = true
	reason, fix := fmt.Sprintf("the value of another %s applies on %s and allows requests that this one would deny, so requests to this one's paths are rejected", noun(p.Object), h.Title), "give both the same value, or use another host"
	if h.held {
		reason, fix = fmt.Sprintf("the Ingresses of %s decide this setting and allow requests that the route would deny, so requests to the route are rejected", h.Title), "give an Ingress of the host the same value"
	} else if h.ofPort && name != "server-snippet" {
		reason, fix = "the Gateway's spec.tls.frontend applies to the whole port and allows clients that the route would deny, so requests to the route are rejected", "remove the annotation, or use a port without client certificate validation"
	}
	h.report(p, h.Table.Field(name), problem.Conflict, problem.Refused, reason, fix)
}

// Close refuses all paths of the host, for a guard of one party that covers them all.
func (h *Host) Close(culprit Party, status int, field, why string) {
	if h.Closed != http.StatusForbidden {
		h.Closed = status
	}
	for _, p := range h.Parties {
		if p.Object != culprit.Object {
			h.Blame(culprit.Object, p.Object, fmt.Sprintf("%s responds with %d because of %s: %s", h.Title, status, culprit.Object, why))
		} else if !p.Config.Refused && !p.Dropped {
			h.report(p, field, problem.InvalidValue, problem.Refused, fmt.Sprintf("%s, so %s responds with %d", why, h.Title, status), "complete or remove it")
		}
	}
}

// Blame tells an object of another's mistake.
func (h *Host) Blame(culprit, victim object.Ref, reason string) {
	*h.Problems = append(*h.Problems, problem.Problem{
		Object: victim, Other: culprit, Field: "spec.rules", Cause: problem.Conflict, Effect: problem.Refused, Reason: reason, Fix: "correct that " + noun(culprit),
	})
}

// Guards adds to those of a party's path the server's allow and deny, where they hold for some paths only.
func (h *Host) Guards(config *annotation.Config, guards route.GuardIDs) route.GuardIDs {
	if h.Above.ListsAddresses && !config.ReplacesAddressLists() && slices.ContainsFunc(h.Parties, func(p Party) bool { return p.Config.ReplacesAddressLists() }) {
		return append(slices.Clone(guards), "server")
	}
	return guards
}
