package annotation

import (
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var corsRows = table.Group{Title: "CORS", Rows: []table.Row{
	{Name: "enable-cors", Format: table.Bool, Default: "false", Doc: "Responds to preflight requests from allowed origins, and adds CORS headers to the other responses to them."},
	{Name: "cors-allow-origin", Format: table.Later.Named("origins"), Default: "*", Risk: table.Medium, Needs: "enable-cors",
		Doc: "Lists the allowed origins, such as `https://*.example.com:8443`, where `*` matches one label, or `null`. An invalid entry matches no request."},
	{Name: "cors-allow-methods", Format: table.Pattern("methods", `^ *(?:[A-Za-z]+,? ?)+$`, "GET, POST"),
		Default: "GET, PUT, POST, DELETE, PATCH, OPTIONS", Risk: table.Medium, Needs: "enable-cors", Doc: "Sets Access-Control-Allow-Methods."},
	{Name: "cors-allow-headers", Format: table.Headers, Risk: table.Medium, Needs: "enable-cors", Doc: "Sets Access-Control-Allow-Headers.",
		Default: "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization"},
	{Name: "cors-expose-headers", Format: table.Pattern("header names or *", `^ *(?:(?:[\w-]+|\*),? ?)+$`, "ETag, X-Total"),
		Risk: table.Medium, Needs: "enable-cors", Doc: "Sets Access-Control-Expose-Headers."},
	{Name: "cors-allow-credentials", Format: table.Bool, Default: "true", Needs: "enable-cors", Doc: "Sets Access-Control-Allow-Credentials."},
	{Name: "cors-max-age", Format: table.Age, Default: "1728000", Needs: "enable-cors", Doc: "Sets Access-Control-Max-Age."},
}}

var (
	origin = regexp.MustCompile(`^([a-z]+://(\*\.)?[A-Za-z0-9.-]+(:\d+)?|null)$`)
	// originList is the lists that ingress-nginx reads entry by entry, once their spaces are gone. Any other it takes for "*".
	originList = regexp.MustCompile(`^(?:\*|(?:(?:[a-z]+://)?(?:\*\.)?[A-Za-z0-9.-]*(?::\d+)?,?)+)$`)
)

func (r *reader) cors() {
	if !r.Bool("enable-cors") {
		return
	}
	cors := &route.CORS{
		Methods: r.String("cors-allow-methods"), Headers: r.String("cors-allow-headers"), ExposeHeaders: r.String("cors-expose-headers"),
		Credentials: r.Bool("cors-allow-credentials"), MaxAge: r.Int("cors-max-age"),
	}
	r.base.CORS = cors
	entries := r.List("cors-allow-origin")
	cors.AnyOrigin = slices.Contains(entries, "*")
	if cors.AnyOrigin {
		return
	}
	effect := problem.Same
	if !originList.MatchString(strings.ReplaceAll(r.Written("cors-allow-origin"), " ", "")) {
		effect = problem.Differs
		r.Report("cors-allow-origin", problem.InvalidValue, effect,
			"ingress-nginx cannot read this list and allows every origin; here only its valid entries are allowed",
			`write the origins on one line, or "*" to allow all`)
	}
	for _, entry := range entries {
		if origin.MatchString(entry) {
			cors.Origins = append(cors.Origins, strings.ToLower(entry))
		} else {
			r.Report("cors-allow-origin", problem.InvalidValue, effect, value.Quote(entry)+" is not an origin, so it matches no request",
				`write a scheme and a host with no path, such as "https://app.example.com"`)
		}
	}
}
