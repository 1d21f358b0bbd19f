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
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// A host has one NGINX server, so only one party's client certificates and server snippet can apply. This file closes the
// paths of the parties whose guards are lost that way.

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

// outranked closes the paths of a party whose host-wide guard has lost to another's.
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

// Close gives all paths of the host a direct response, since one party's guard for the whole host cannot be applied.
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

// Blame gives an object a problem that another has caused.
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
