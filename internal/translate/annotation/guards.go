package annotation

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// blocks finds the rules without which ModSecurity only logs.
var blocks = regexp.MustCompile(`(?i)SecRuleEngine\s+"?On|ctl:ruleEngine=On`)

// nameGuards gives each of the Ingress's guards a name that follows from its content. It runs after all that sets one.
func (r *reader) nameGuards() { r.guard(r.Config, snippet.Denials(r.Meant("configuration-snippet"))) }

// guard names the guards of the Ingress's own Config or of a nested one. denials are those of its snippet.
func (r *reader) guard(c *Config, denials []route.Directive) {
	c.Guards, c.base.Fences = nil, nil
	var addresses, auth, others route.GuardIDs
	name := func(into *route.GuardIDs, own bool, id string) {
		*into = append(*into, id)
		if own {
			c.Guards = append(c.Guards, id)
		}
	}
	if allow := c.base.Allow; allow != nil && (!admitsAll(allow) || c.base.SatisfyAny) {
		name(&addresses, r.Has(r.either("whitelist-source-range")), "+"+allow.ID)
	}
	if deny := c.base.Deny; deny != nil {
		name(&addresses, r.Has("denylist-source-range"), "-"+deny.ID)
	}
	if basic := c.base.BasicAuth; basic != nil {
		parts := []any{"password", basic.Users, basic.Digest}
		if basic.Users == "" { // Two Secrets that are only taken to be present may have different users.
			parts = append(parts, strings.TrimPrefix(r.String("auth-secret"), r.ingress.Namespace+"/"))
		}
		name(&auth, true, route.Digest(parts...))
	}
	if service := c.base.ExternalAuth; service != nil {
		name(&auth, r.Has("auth-url"), route.Digest("service", service.URL, service.Method, service.Headers, service.Snippet))
	}
	own, fleets := cmp.Or(c.base.ModSecurity, &route.ModSecurity{}), cmp.Or(r.fleet.config.Settings.ModSecurity, &route.ModSecurity{})
	if !own.Off && blocks.MatchString(own.Rules+fleets.Rules) {
		name(&others, own.Rules != "", route.Digest("rules", own.Rules, fleets.Rules))
	}
	if denials != nil {
		name(&others, true, route.Digest("snippet", denials))
		c.base.Fences, _ = snippet.Fences(denials)
	}
	if r.LostGuard() {
		name(&others, true, route.Digest("lost", r.ingress.Namespace, r.ingress.Name))
	}

	c.guards, c.withoutAuth = slices.Concat(addresses, auth, others), slices.Concat(addresses, others)
	if either := slices.Concat(addresses, auth); c.base.SatisfyAny && len(either) > 1 {
		// Passing one of them is no proof of having passed any particular one.
		c.guards = append(route.GuardIDs{route.Digest("any", either)}, others...)
		if len(c.Guards) > 0 {
			c.Guards = c.guards
		}
	}
}

// admitsAll is true of the list that cert-manager puts on its solvers, and that people write to override a fleet's.
func admitsAll(list *route.Ranges) bool {
	return slices.ContainsFunc(list.List(), func(cidr route.CIDR) bool { return cidr.Bits() == 0 && cidr.Addr().Is4() })
}

// GuardsAt names the guards of one of the Ingress's paths, with those that it takes from the fleet.
func (c *Config) GuardsAt(path string) route.GuardIDs {
	if c.isUnder("no-auth-locations", path) {
		return c.withoutAuth
	}
	return c.guards
}

// AddressLists gives the lists that an Ingress's paths have, and says whether those are all its guards.
func (c *Config) AddressLists() (deny, allow []route.CIDR, alone bool) {
	lists := min(len(c.base.Deny.List()), 1) + min(len(c.base.Allow.List()), 1)
	if admitsAll(c.base.Allow) {
		lists--
	}
	return c.base.Deny.List(), c.base.Allow.List(), len(c.guards) == lists && len(c.withoutAuth) == lists && c.base.BasicAuth == nil && c.base.ExternalAuth == nil
}
