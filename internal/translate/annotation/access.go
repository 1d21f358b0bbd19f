package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
)

var accessRows = table.Group{Title: "IP allowlists and rate limits", Rows: []table.Row{
	{Name: "allowlist-source-range", Format: table.CIDRs, Setting: "whitelist-source-range", Risk: table.Medium, Guard: table.Asks, Doc: "Allows only these client addresses. All other clients get 403."},
	{Name: "whitelist-source-range", Format: table.CIDRs, Setting: "whitelist-source-range", Risk: table.Medium, Guard: table.Asks, Doc: "The older name of `allowlist-source-range`."},
	{Name: "denylist-source-range", Format: table.CIDRs, Setting: "denylist-source-range", Risk: table.Medium, Guard: table.Asks, Doc: "These clients get 403, even if the allowlist has them."},
	{Name: "satisfy", Format: table.OneOf("any", "all"), Default: "all", Doc: "With `any`, a request has to pass only one of the IP allowlist and denylist, the password check and `auth-url`."},
	{Name: "limit-rps", Format: table.Int, Default: "0", Invalid: problem.Dropped, Doc: "Limits the requests per second from one client, in each pod."},
	{Name: "limit-rpm", Format: table.Int, Default: "0", Invalid: problem.Dropped, Doc: "Limits the requests per minute from one client, in each pod."},
	{Name: "limit-burst-multiplier", Format: table.AtLeast(1), Default: "5", Doc: "Sets the allowed burst, as a multiple of the rate limit."},
	{Name: "limit-connections", Format: table.Int, Default: "0", Invalid: problem.Dropped, Doc: "Limits the concurrent requests from one client, in each pod."},
	{Name: "limit-allowlist", Format: table.CIDRs, Invalid: problem.Dropped, Doc: "Exempts these clients from the rate and connection limits."},
	{Name: "limit-whitelist", Format: table.CIDRs, Invalid: problem.Dropped, Doc: "The older name of `limit-allowlist`."},
}}

// olderNames maps a name to the one that wins over it.
var olderNames = map[string]string{"whitelist-source-range": "allowlist-source-range", "limit-whitelist": "limit-allowlist"}

// either gives the name that is in force, of an older name and its newer one.
func (r *reader) either(older string) string {
	if r.Has(older) {
		return older
	}
	return olderNames[older]
}

func (r *reader) access() {
	allowlist := r.either("whitelist-source-range")
	r.base.Allow, r.base.Deny = r.fleet.config.Allow, r.fleet.config.Deny
	if r.Has(allowlist) {
		r.base.Allow, r.ownsAllowlist = route.NewRanges(r.CIDRs(allowlist)), true
	} else {
		r.inherit("whitelist-source-range")
	}
	if r.Has("denylist-source-range") {
		r.base.Deny = route.NewRanges(r.CIDRs("denylist-source-range"))
	} else {
		r.inherit("denylist-source-range")
	}
	if r.base.Allow != nil || r.base.Deny != nil {
		// Without these the lists would see the load balancer's address, which is often a private one that they admit.
		r.inherit("use-forwarded-headers", "enable-real-ip", "use-proxy-protocol", "proxy-real-ip-cidr", "forwarded-for-header")
	}
	r.base.SatisfyAny = r.String("satisfy") == "any"

	limit := route.RateLimit{PerSecond: max(r.Int("limit-rps"), 0), PerMinute: max(r.Int("limit-rpm"), 0)}
	// NGINX counts connections in 16 bits.
	limit.InProgress = min(max(r.Int("limit-connections"), 0), 65535)
	if limit.PerSecond+limit.PerMinute+limit.InProgress > 0 {
		limit.BurstFactor, limit.Exempt = r.Int("limit-burst-multiplier"), route.NewRanges(r.CIDRs(r.either("limit-whitelist")))
		r.base.RateLimit = &limit
	}
}
