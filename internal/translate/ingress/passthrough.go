package ingress

import (
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/hostwide"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// passthrough runs once the routes are made. Only address lists can be enforced on a connection that the proxy does not
// terminate.
func (b *hostBuilder) passthrough(locations []*location) {
	in := b.oldest("ssl-passthrough", func(p hostwide.Party) any { return p.Config.Host.Passthrough && !p.Dropped })
	if in == nil {
		return
	}
	field := b.annotations.Table.Field("ssl-passthrough")
	at := slices.IndexFunc(locations, func(l *location) bool { return l.text == "/" && l.service != "" })
	switch {
	case !b.Spec.EnableSSLPassthrough:
		b.report(in, field, problem.NoEffect, problem.Same, "it is ignored, since TLS passthrough is off in the fleet", "set the fleet's spec.enableSSLPassthrough to true")
		return
	case at < 0 || b.name == route.AnyHost || strings.HasPrefix(b.name, "*"):
		b.report(in, field, problem.NoEffect, problem.Same, `it is ignored without a named host and the path "/"`, "add them")
		return
	}
	root := locations[at]
	deny, allow, alone := root.in.config.AddressLists()
	fleet := b.Config.Settings
	if !alone || b.wide.Closed != 0 || b.wide.Unguarded != nil || root.isClosed() || root.in.config.Refused || root.in.OverLimit ||
		fleet.Denials() != nil ||
		slices.ContainsFunc(b.mains, func(other *Ingress) bool {
			wide := other.config.Host
			return wide.Denials != nil || wide.ClientAuth != nil && wide.ClientAuth.Verify != "off" || !root.in.config.GuardsAt("/").Cover(other.config.GuardsAt("/"))
		}) {
		b.report(in, field, problem.Conflict, problem.Refused,
			fmt.Sprintf("%s has an access control that cannot be enforced on a passed-through connection, so the proxy terminates TLS", b.name),
			`keep only IP allowlists and denylists, on the Ingress with the path "/", or replace ssl-passthrough with backend-protocol HTTPS`)
		return
	}
	address, spread, unusable := b.Backends.Stream(b.objects, root.backend())
	if unusable != nil {
		b.report(in, field, unusable.Cause, unusable.Effect, unusable.Reason, unusable.Fix)
	}
	if address != "" || spread != nil {
		b.Value.Passthrough = &route.Passthrough{Address: address, Spread: spread, Deny: slices.Concat(deny, fleet.BlockCIDRs), Allow: allow}
	}
	if root.in.config.Guards != nil {
		b.report(in, field, problem.AcceptedHere, problem.Differs,
			"its IP allowlist and denylist apply to passed-through connections too, whereas ingress-nginx lets all of those in", "make sure that they allow every legitimate client")
	}
}
