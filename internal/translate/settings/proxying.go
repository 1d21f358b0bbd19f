package settings

import (
	"cmp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Proxying is what a fleet's keys and an Ingress's annotations say under the same names.
type Proxying struct {
	MaxBody      route.Size
	Timeouts     route.Timeouts
	Retry        route.Retry
	Tuning       route.Tuning
	Replacements route.Replacements
}

// ReadProxying fills in every field. retryAll also retries requests that are not idempotent. snippets are those of each
// location that gets the values.
func ReadProxying(v *table.Values, scope snippet.Scope, retryAll bool, snippets ...[]route.Directive) Proxying {
	return Proxying{
		MaxBody:  route.Size(v.Size("proxy-body-size")),
		Timeouts: route.Timeouts{Connect: millis(v, "proxy-connect-timeout"), Send: millis(v, "proxy-send-timeout"), Read: millis(v, "proxy-read-timeout")},
		Retry:    route.Retry{On: retries(v, retryAll), Attempts: v.Int("proxy-next-upstream-tries"), Timeout: millis(v, "proxy-next-upstream-timeout")},
		Tuning: route.Tuning{
			BodyBuffer:      new(bodyBuffer(v, scope)),
			Buffers:         buffers(v, scope, snippets),
			BufferRequests:  new(v.Bool("proxy-request-buffering")),
			BufferResponses: new(v.Bool("proxy-buffering")),
			HTTP10:          new(v.String("proxy-http-version") == "1.0"),
			Rate:            new(route.Size(v.Int("limit-rate")) << 10),
			RateAfter:       new(route.Size(v.Int("limit-rate-after")) << 10),
		},
		Replacements: route.Replacements{
			CookieDomain: replacement(v, scope, "proxy_cookie_domain", "proxy-cookie-domain"),
			CookiePath:   replacement(v, scope, "proxy_cookie_path", "proxy-cookie-path"),
			Redirect:     replacement(v, scope, "proxy_redirect", "proxy-redirect-from", "proxy-redirect-to"),
		},
	}
}

// ReadErrorPages is nil if no status has a page.
func ReadErrorPages(v *table.Values) *route.ErrorPages {
	// NGINX has no error page for 499, which is only ever logged.
	codes := slices.DeleteFunc(v.Codes("custom-http-errors"), func(code int) bool { return code == 499 })
	if len(codes) == 0 {
		return nil
	}
	return &route.ErrorPages{Codes: codes, OnlyOwn: v.Bool("disable-proxy-intercept-errors")}
}

// millis reads seconds. NGINX's Lua takes milliseconds in 32 bits, which is 24 days.
func millis(v *table.Values, name string) int { return min(v.Int(name), 1<<31/1000-1) * 1000 }

func retries(v *table.Values, retryAll bool) []string {
	on := strings.Fields(v.String("proxy-next-upstream"))
	if slices.Contains(on, "off") {
		return nil
	}
	if retryAll {
		on = append(on, "non_idempotent")
	}
	slices.Sort(on)
	return slices.Compact(on)
}

func bodyBuffer(v *table.Values, scope snippet.Scope) route.Size {
	// With no buffer at all, NGINX never finishes reading a body.
	body := cmp.Or(v.Size("client-body-buffer-size"), 8<<10)
	if v.Has("client-body-buffer-size") && v.Size("client-body-buffer-size") == 0 {
		v.Report("client-body-buffer-size", problem.InvalidValue, problem.Differs, "no body can be read into a buffer of 0, so 8k is used", "remove it; proxy-body-size sets the limit")
	}
	if !scope.Fleet && v.Has("client-body-buffer-size") && body > snippet.MaxBuffers {
		body = snippet.MaxBuffers
		v.Report("client-body-buffer-size", problem.OverLimit, problem.Same, "request bodies are buffered on disk beyond "+body.String(), "write that size or less")
	}
	return route.Size(body)
}

// replacement reads a text and its replacement, which stand in one value or in two.
func replacement(v *table.Values, scope snippet.Scope, directive string, names ...string) *route.Replacement {
	var args []string
	for _, name := range names {
		args = append(args, strings.Fields(v.String(name))...)
	}
	// "default" replaces the upstream's own name, which no backend knows.
	if len(args) != 2 || args[0] == "off" || args[0] == "default" || args[1] == "off" {
		if len(args) == 2 && (args[0] == "off" || args[0] == "default") != (args[1] == "off") {
			v.Report(names[0], problem.NoEffect, problem.Same, "the value to replace and its replacement do nothing without each other", "set both, or neither")
		}
		return nil
	}
	if found := value.Multiline.FindString(args[1]); found != "" {
		v.Reject(names[len(names)-1], value.Unusable(found, "would let a client inject response headers", "use $request_uri, or a group of the regex"))
		return nil
	}
	wanted := []route.Directive{route.Line(directive, args...)}
	scope.Variables = scope.Variables.Clone()
	snippet.Define(scope.Variables, wanted)
	allowed, _, invalid := scope.Check(wanted, snippet.Location)
	if invalid != nil {
		v.Reject(names[0], invalid)
		return nil
	}
	from, to := allowed[0].Args[0], allowed[0].Args[1]
	if directive == "proxy_cookie_domain" {
		from, to = strings.TrimPrefix(from, "."), strings.TrimPrefix(to, ".") // A cookie keeps its own first dot.
	}
	found := &route.Replacement{}
	if pattern, isRegex := strings.CutPrefix(args[0], "~"); isRegex {
		pattern, anyCase := strings.CutPrefix(pattern, "*")
		found.Pattern = value.Portable(pattern)
		if anyCase || directive == "proxy_cookie_domain" {
			found.Pattern = "(?i)" + found.Pattern
		}
		to = args[1]
	} else {
		found.From, invalid = value.ParseTemplate(from, scope.Variables)
	}
	if invalid == nil {
		found.To, invalid = value.ParseTemplate(to, scope.Variables)
	}
	if invalid != nil {
		v.Reject(names[0], invalid)
		return nil
	}
	return found
}
