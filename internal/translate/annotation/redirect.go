package annotation

import (
	"fmt"
	"net/http"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
)

var redirectRows = table.Group{Title: "Redirects", Rows: []table.Row{
	{Name: "ssl-redirect", Format: table.Bool, Setting: "ssl-redirect", Doc: "Redirects HTTP to HTTPS if the host has TLS."},
	{Name: "force-ssl-redirect", Format: table.Bool, Setting: "force-ssl-redirect", Risk: table.Medium, Doc: "Redirects HTTP to HTTPS even if the host has no TLS."},
	{Name: "preserve-trailing-slash", Format: table.Bool, Setting: "preserve-trailing-slash", Risk: table.Medium, Doc: "Keeps a trailing slash in the redirect to HTTPS."},
	{Name: "use-port-in-redirects", Format: table.Bool, Setting: "use-port-in-redirects", Doc: "Includes the port in the redirect to HTTPS."},
	{Name: "from-to-www-redirect", Format: table.Bool, Default: "false", Invalid: problem.Dropped,
		Doc: "Redirects `www.HOST` to the host, or the bare name to a host that starts with `www.`, unless that name has a rule of its own."},
	{Name: "permanent-redirect", Format: literalURL.OrAsBefore(anyURL), Risk: table.Medium, Invalid: problem.Dropped, Doc: "Responds with a redirect to this URL, before IP allowlists and authentication are checked."},
	{Name: "permanent-redirect-code", Format: table.Int, Default: "301", Invalid: problem.Dropped, Doc: "Sets the status of `permanent-redirect`, from 300 to 308."},
	{Name: "temporal-redirect", Format: literalURL.OrAsBefore(anyURL), Risk: table.Medium, Invalid: problem.Dropped, Doc: "Responds with a temporary redirect to this URL. It takes precedence over `permanent-redirect`."},
	{Name: "temporal-redirect-code", Format: table.Int, Default: "302", Invalid: problem.Dropped, Needs: "temporal-redirect", Doc: "Sets the status of `temporal-redirect`, from 300 to 307."},
	{Name: "relative-redirects", Format: table.Bool, Setting: "relative-redirects", Invalid: problem.Dropped, Doc: "Omits the scheme and host from a redirect to a path."},
}}

func (r *reader) redirect() {
	r.base.RelativeRedirects, r.TrimsSlash = r.Bool("relative-redirects"), !r.Bool("preserve-trailing-slash")
	if force := r.Bool("force-ssl-redirect"); force || r.Bool("ssl-redirect") {
		r.base.HTTPS = route.HTTPSRedirect{
			When: route.HTTPSIfTLS, KeepSlash: r.Bool("preserve-trailing-slash"), WithPort: r.Bool("use-port-in-redirects"),
		}
		if force {
			r.base.HTTPS.When = route.HTTPSAlways
		}
	}
	switch {
	case r.Has("temporal-redirect") && !strings.HasPrefix(strings.ToLower(r.String("temporal-redirect")), "http"):
		r.Report("temporal-redirect", problem.InvalidValue, problem.Same,
			"it is not an http or https URL, so the "+r.ingress.Kind+"'s redirects are ignored", "write an absolute URL")
		return
	case r.Has("temporal-redirect"):
		r.redirectTo("temporal-redirect", http.StatusFound, http.StatusTemporaryRedirect)
	case r.Has("permanent-redirect"):
		r.redirectTo("permanent-redirect", http.StatusMovedPermanently, http.StatusPermanentRedirect)
	}
	r.Host.WWW = r.Bool("from-to-www-redirect")
}

func (r *reader) redirectTo(name string, usual, highest int) {
	code := r.Int(name + "-code")
	if code < http.StatusMultipleChoices || code > highest {
		r.Report(name+"-code", problem.InvalidValue, problem.Same,
			fmt.Sprintf("%d is out of range, so %d is sent", code, usual), fmt.Sprintf("write a status from 300 to %d", highest))
		code = usual
	}
	if location := r.Template(name, r.scope.Variables); location != nil {
		r.base.Respond = &route.Response{Status: code, Location: location}
	}
}
