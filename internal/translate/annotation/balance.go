package annotation

import (
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var balanceRows = table.Group{Title: "Load balancing and affinity", Rows: []table.Row{
	{Name: "load-balance", Format: table.OneOf("round_robin", "ewma", "chash", "chashsubset", "sticky_balanced", "sticky_persistent"),
		Setting: "load-balance", Invalid: problem.Dropped, Doc: "Chooses the load balancing algorithm. `ewma` prefers fast endpoints. Hashing and affinity have their own annotations."},
	{Name: "upstream-hash-by", Format: variables, Risk: table.High, Invalid: problem.Dropped, Doc: "Sends requests with the same key to the same endpoint."},
	{Name: "upstream-hash-by-subset", Format: table.Bool, Default: "false", Needs: "upstream-hash-by", Doc: "Maps each key to a subset of the endpoints instead of to one."},
	{Name: "upstream-hash-by-subset-size", Format: table.AtLeast(1), Default: "3", Needs: "upstream-hash-by", Doc: "Sets the number of endpoints in a subset."},
	{Name: "affinity", Format: table.OneOf("cookie"), Doc: "Keeps a client on one endpoint with a session cookie. It takes precedence over hashing."},
	{Name: "affinity-mode", Format: table.OneOf("balanced", "persistent"), Default: "balanced", Risk: table.Medium, Needs: "affinity",
		Doc: "When endpoints are added, `balanced` moves some sessions to them and `persistent` moves none."},
	{Name: "affinity-canary-behavior", Format: table.OneOf("sticky", "legacy"), Default: "sticky", Doc: "On a canary Ingress, `legacy` gives the canary no session cookie, so a client that it has served may get the main backend next."},
	{Name: "session-cookie-name", Format: table.Chars("cookie name", plainChars), Default: "INGRESSCOOKIE", Risk: table.Medium, Needs: "affinity", Doc: "Names the session cookie."},
	{Name: "session-cookie-path", Format: literalURL.Named("path"), Risk: table.Medium, Needs: "affinity", Doc: "Sets the cookie's Path, which defaults to the rule's path. Set it for regex paths."},
	{Name: "session-cookie-domain", Format: word.Named("domain"), Risk: table.Medium, Needs: "affinity", Doc: "Sets the cookie's Domain."},
	{Name: "session-cookie-expires", Format: table.Age, Risk: table.Medium, Needs: "affinity", Doc: "Sets the cookie's Expires, in seconds from now."},
	{Name: "session-cookie-max-age", Format: table.Age, Risk: table.Medium, Needs: "affinity", Doc: "Sets the cookie's Max-Age."},
	{Name: "session-cookie-secure", Format: table.Bool, Default: "false", Needs: "affinity", Doc: "Marks the cookie Secure over plain HTTP too."},
	{Name: "session-cookie-samesite", Format: table.AnyCaseOf("None", "Lax", "Strict"), Needs: "affinity", Doc: "Sets the cookie's SameSite."},
	{Name: "session-cookie-conditional-samesite-none", Format: table.Bool, Default: "false", Needs: "affinity", Doc: "Omits SameSite=None for browsers that mishandle it."},
	{Name: "session-cookie-change-on-failure", Format: table.Bool, Default: "false", Needs: "affinity", Doc: "Gives a client a new cookie when its endpoint fails. Without it, a client goes to another endpoint only while its own is ejected."},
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
