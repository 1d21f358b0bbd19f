package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var balanceRows = table.Group{Title: "Load balancing and affinity", Rows: []table.Row{
	{Name: "load-balance", Format: table.OneOf("round_robin", "ewma", "chash", "chashsubset", "sticky_balanced", "sticky_persistent"),
		Setting: "load-balance", Invalid: problem.Dropped, Doc: "`ewma` prefers fast endpoints. Hashing and affinity have their own annotations."},
	{Name: "upstream-hash-by", Format: variables, Risk: table.High, Invalid: problem.Dropped, Doc: "Keeps equal keys on one endpoint."},
	{Name: "upstream-hash-by-subset", Format: table.Bool, Default: "false", Needs: "upstream-hash-by", Doc: "Keeps them on a group of endpoints."},
	{Name: "upstream-hash-by-subset-size", Format: table.AtLeast(1), Default: "3", Needs: "upstream-hash-by", Doc: "The size of a group."},
	{Name: "affinity", Format: table.OneOf("cookie"), Doc: "Keeps a client on one endpoint. It wins over hashing."},
	{Name: "affinity-mode", Format: table.OneOf("balanced", "persistent"), Default: "balanced", Risk: table.Medium, Needs: "affinity",
		Doc: "`balanced` moves some clients to new endpoints; `persistent` moves none."},
	{Name: "affinity-canary-behavior", Format: table.OneOf("sticky", "legacy"), Default: "sticky", Doc: "On a canary, `legacy` lets clients change sides."},
	{Name: "session-cookie-name", Format: table.Chars("cookie name", plainChars), Default: "INGRESSCOOKIE", Risk: table.Medium, Needs: "affinity", Doc: "The cookie's name."},
	{Name: "session-cookie-path", Format: literalURL.Named("path"), Risk: table.Medium, Needs: "affinity", Doc: "Its Path; by default the rule's. Set it for regex paths."},
	{Name: "session-cookie-domain", Format: word.Named("domain"), Risk: table.Medium, Needs: "affinity", Doc: "Its Domain."},
	{Name: "session-cookie-expires", Format: table.Age, Risk: table.Medium, Needs: "affinity", Doc: "Its Expires, from now."},
	{Name: "session-cookie-max-age", Format: table.Age, Risk: table.Medium, Needs: "affinity", Doc: "Its Max-Age."},
	{Name: "session-cookie-secure", Format: table.Bool, Default: "false", Needs: "affinity", Doc: "Marks it Secure over HTTP too."},
	{Name: "session-cookie-samesite", Format: table.AnyCaseOf("None", "Lax", "Strict"), Needs: "affinity", Doc: "Its SameSite."},
	{Name: "session-cookie-conditional-samesite-none", Format: table.Bool, Default: "false", Needs: "affinity", Doc: "Leaves SameSite=None out for browsers that mishandle it."},
	{Name: "session-cookie-change-on-failure", Format: table.Bool, Default: "false", Needs: "affinity", Doc: "Gives a client a new cookie when its endpoint fails. Without it, a client leaves its endpoint only while that is ejected."},
}}

// hashKey takes an unknown variable for a constant. ingress-nginx looks it up in Lua, where it does no harm.
func (r *reader) hashKey() route.Template {
	key, _ := value.ParseTemplate(value.Reference.ReplaceAllStringFunc(r.String("upstream-hash-by"), func(variable string) string {
		if _, invalid := value.ParseTemplate(variable, r.scope.Variables); invalid != nil {
			r.Report("upstream-hash-by", problem.InvalidValue, problem.Same, invalid.Reason+", so it is the same for every request", invalid.Fix)
			return "-"
		}
		return variable
	}), r.scope.Variables)
	return key
}

func (r *reader) balance() {
	r.Balance.EWMA = r.String("load-balance") == "ewma"
	r.Balance.HashBy = r.hashKey()
	if r.Bool("upstream-hash-by-subset") {
		r.Balance.Subset = r.Int("upstream-hash-by-subset-size")
	}
	r.LegacyCanary = r.String("affinity-canary-behavior") == "legacy"
	if !r.Has("affinity") {
		return
	}
	r.Balance.Affinity = &route.Affinity{
		Cookie:                  r.String("session-cookie-name"),
		Persistent:              r.String("affinity-mode") == "persistent",
		Path:                    r.String("session-cookie-path"),
		Domain:                  r.String("session-cookie-domain"),
		Secure:                  r.Bool("session-cookie-secure"),
		SameSite:                r.String("session-cookie-samesite"),
		ConditionalSameSiteNone: r.Bool("session-cookie-conditional-samesite-none"),
		ChangeOnFailure:         r.Bool("session-cookie-change-on-failure"),
	}
	if r.Has("session-cookie-expires") {
		r.Balance.Affinity.Expires = new(r.Int("session-cookie-expires"))
	}
	if r.Has("session-cookie-max-age") {
		r.Balance.Affinity.MaxAge = new(r.Int("session-cookie-max-age"))
	}
}
