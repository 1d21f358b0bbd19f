package gateway

import (
	"net/http"
	"reflect"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/hostwide"
)

func (r *Route) party() hostwide.Party {
	return hostwide.Party{Object: r.Object, Config: r.config, Dropped: r.rejected != nil, OverLimit: r.OverLimit}
}

// hostWide is for the annotations of the routes that cover the whole host.
func (b *hostBuilder) hostWide(members []member) *hostwide.Host {
	wide := &hostwide.Host{Fleet: b.Fleet, Table: b.annotations.Table, Title: hostTitle(b.name), Problems: &b.Problems}
	members = slices.SortedStableFunc(slices.Values(members), func(x, y member) int { return older(x.Origin, y.Origin) })
	for _, m := range slices.CompactFunc(members, func(x, y member) bool { return x.Route == y.Route }) {
		wide.Parties = append(wide.Parties, m.party())
	}
	return wide
}

// settle gives a host that no Ingress names the server that its routes ask for.
func (b *hostBuilder) settle(host *route.Host, wide *hostwide.Host, rules []placed) {
	wide.Settle()
	b.server = wide.Server
	host.Server, host.Fences = wide.Server, slices.Concat(host.Fences, wide.Fences)
	if host.Server != nil {
		host.Next = nil // The rules of other hosts do not work in its server.
	}
	b.holdTo(wide, rules)
}

// holdTo closes the rules whose host lacks a guard that they ask for, and makes the others inherit from its server snippet.
func (b *hostBuilder) holdTo(wide *hostwide.Host, rules []placed) {
	for i := range rules {
		switch r := &rules[i]; {
		case wide.Closed != 0:
			r.Rule = closedWith(wide.Closed, r.Match, r.Source)
		case wide.Unguarded[r.Source]:
			r.Rule = closedWith(http.StatusServiceUnavailable, r.Match, r.Source)
		case r.annotations != nil && !reflect.DeepEqual(wide.Above, b.Config.Inherited):
			// Only these fields of what annotations give depend on the directives above them.
			under := r.annotations.Rule(r.place(wide.Above))
			r.Snippet, r.RequestHeaders, r.ResponseHeaders, r.RelativeRedirects = under.Snippet, under.RequestHeaders, under.ResponseHeaders, under.RelativeRedirects
			r.RateLimit, r.Tuning, r.Rewrite, r.Pinned, r.PinnedPages = under.RateLimit, under.Tuning, under.Rewrite, under.Pinned, under.PinnedPages
			r.GuardIDs = wide.Guards(r.annotations, r.GuardIDs)
		}
	}
}
