package annotation

import (
	"regexp"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// blocks finds the rules without which ModSecurity only logs.
var blocks = regexp.MustCompile(`(?i)SecRuleEngine\s+"?On|ctl:ruleEngine=On`)

// nameGuards gives each of the Ingress's guards a name that follows from its content. It runs after all that sets one.
func (r *reader) nameGuards() {
	var addresses, auth, others route.GuardIDs
	name := func(into *route.GuardIDs, own bool, name string) {
		if *into = append(*into, name); own {
			r.Guards = append(r.Guards, name)
		}
	}
	if allow := r.base.Allow; allow != nil && (!admitsAll(allow) || r.base.SatisfyAny) {
		name(&addresses, r.Has(r.either("whitelist-source-range")), "+"+allow.ID)
	}
	if deny := r.base.Deny; deny != nil {
		name(&addresses, r.Has("denylist-source-range"), "-"+deny.ID)
	}
	if basic := r.base.BasicAuth; basic != nil {
		name(&auth, true, route.Digest("password", basic.Users, basic.Digest))
	}
	if service := r.base.ExternalAuth; service != nil {
		name(&auth, r.Has("auth-url"), route.Digest("service", service.URL, service.Method, service.Headers, service.Snippet))
	}
	rules, own := r.base.ModSecurity, r.base.ModSecurity != nil
	if !own {
		rules = r.fleet.config.Settings.ModSecurity
	}
	if rules != nil && blocks.MatchString(rules.Rules) {
		name(&others, own, route.Digest("rules", rules.Rules, rules.CoreRules))
	}
	if denials := snippet.Denials(r.Meant("configuration-snippet")); denials != nil {
		name(&others, true, route.Digest("snippet", denials))
		r.base.Fences, _ = snippet.Fences(denials)
	}
	if r.LostGuard() {
		name(&others, true, route.Digest("lost", r.ingress.Namespace, r.ingress.Name))
	}

	r.guards, r.withoutAuth = slices.Concat(addresses, auth, others), slices.Concat(addresses, others)
	if either := slices.Concat(addresses, auth); r.base.SatisfyAny && len(either) > 1 {
		// Passing one of them is no proof of having passed any particular one.
		r.guards = append(route.GuardIDs{route.Digest("any", either)}, others...)
		if len(r.Guards) > 0 {
			r.Guards = r.guards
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
