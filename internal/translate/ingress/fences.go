package ingress

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// maxLead keeps the beginning of a path that is too long from being too long itself.
const maxLead = 256

// isMeantAsRegex reports whether a path on a regex host was written as a regex, and so may take all that it matches. A plain
// path may take only itself from a guarded path, whatever its Ingress says of other paths.
func (b *hostBuilder) isMeantAsRegex(l *location) bool {
	return value.LooksLikeRegex(l.text) && (l.in.isRegex(l.text) || b.guards(l) != nil && checkRegex(l.text) == nil)
}

// fence closes the requests that a guarded path was meant to match and does not, because its regex is invalid or is matched as
// text. They could otherwise reach the same backend through an open path.
func (b *hostBuilder) fence(locations []*location, regex bool) {
	add := func(text string, exact, usable bool, guards route.GuardIDs) {
		fence := route.Fence{Pattern: "^" + value.Portable(text), GuardIDs: guards, Length: len(text)}
		if !usable {
			lead := route.Lead("/" + strings.TrimPrefix(text, "/"))
			fence.Pattern = "^" + regexp.QuoteMeta(lead[:min(len(lead), maxLead)])
		}
		if exact || value.LooksLikeRegex(text) {
			fence.Length++ // As a regex it could have come before a prefix of its own length.
		}
		b.Value.Fences = append(b.Value.Fences, fence)
	}
	for _, in := range b.mains {
		for _, r := range in.rules {
			for _, text := range r.unusable {
				if guards := in.config.GuardsAt(text); r.host == b.name && guards != nil {
					add(text, false, false, guards)
				}
			}
		}
	}
	doubt := slices.ContainsFunc(b.mains, func(in *Ingress) bool { return in.config.MaybeRegex })
	for _, l := range locations {
		guards := b.guards(l)
		if guards == nil || l.text == "/" && !l.exact || !doubt && !value.LooksLikeRegex(l.text) || !slices.ContainsFunc(locations, func(other *location) bool {
			return len(other.text) <= len(l.text) && (other.service != "" || b.Spec.DefaultBackendService != nil) && !b.guards(other).Cover(guards)
		}) {
			continue
		}
		if usable := checkRegex(l.text) == nil; !regex || !usable && !l.in.isRegex(l.text) {
			add(l.text, l.exact, usable, guards)
			b.report(l.in, l.field("path"), problem.InvalidValue, problem.Differs,
				"this access-controlled path looks like a regex but is matched literally, so other requests that the regex would match get 404",
				`set use-regex to "true", or write a plain path`)
		}
	}
}

// reportNarrowed tells of each plain path on a regex host that ingress-nginx would let take requests from a guarded one.
func (b *hostBuilder) reportNarrowed(locations []*location) {
	leads := make([]string, len(locations))
	for i, l := range locations {
		leads[i] = route.Lead(l.text)
	}
	for i, l := range locations {
		if l.in != nil && !l.isClosed() && b.isMeantAsRegex(l) {
			b.reportOutranked(locations[i:], leads[i:])
			continue
		}
		if l.in == nil || l.isClosed() || !l.exact && strings.HasSuffix(l.text, "/") {
			continue
		}
		for j, other := range locations[i+1:] {
			if lead := leads[i+1+j]; (strings.HasPrefix(leads[i], lead) || strings.HasPrefix(lead, leads[i])) && !b.guards(l).Cover(b.guards(other)) {
				b.report(l.in, l.field("path"), problem.Conflict, problem.Differs,
					fmt.Sprintf("on ingress-nginx all paths of this host are regexes, so this one also matches longer paths that belong to the access-controlled path %s; here it does not", value.Quote(other.text)),
					"if it should match them, write it as a regex and set use-regex")
				break
			}
		}
	}
}

// reportOutranked reports a regex, the first of locations, that ingress-nginx would try before a guarded path with a longer
// literal start.
func (b *hostBuilder) reportOutranked(locations []*location, leads []string) {
	l := locations[0]
	for i, other := range locations {
		if len(leads[i]) > len(leads[0]) && strings.HasPrefix(leads[i], leads[0]) && !b.guards(l).Cover(b.guards(other)) {
			b.report(l.in, l.field("path"), problem.Conflict, problem.Differs,
				fmt.Sprintf("on ingress-nginx this regex is tried before the access-controlled path %s and may get its requests; here it gets none of them", value.Quote(other.text)),
				"if it should get them, begin the regex with that path")
			return
		}
	}
}
