package convert

import (
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/problem"
)

// foreignAnnotations are the annotations by which other controllers act on an Ingress.
var foreignAnnotations = []struct{ prefix, reason, fix string }{
	{"cert-manager.io/", "cert-manager stops renewing the certificate once the Ingress is deleted", "before that, write a Certificate for the same Secret, or put the annotation on the Gateway"},
	{"external-dns.alpha.kubernetes.io/", "ExternalDNS removes the record once the Ingress is deleted, unless it reads routes", "add gateway-httproute to ExternalDNS's sources, and put the annotation on the route"},
}

// review reports on what an Ingress has that no record shows.
func (c *conversion) review(s *source) {
	r := &c.result
	for _, p := range s.problems {
		// A route is younger than any Ingress, and loses a tie with one.
		if p.Duplicate || p.Need.Owner != "" {
			r.Problems = append(r.Problems, finding(s.Object, p.Field, problem.Unsupported, "it is not converted: "+p.Reason,
				"remove it from this Ingress before you migrate the other Ingress, or it will take that one's requests"))
		}
	}
	if s.Config.Canary != nil && c.Ingress != "" {
		r.Problems = append(r.Problems, finding(s.Object, c.field("canary"), problem.Unsupported, "a canary Ingress is converted as part of its main Ingress's route", "convert the main Ingress instead"))
	}
	for key := range s.Annotations {
		for _, other := range foreignAnnotations {
			if strings.HasPrefix(key, other.prefix) {
				r.Notes = append(r.Notes, finding(s.Object, fmt.Sprintf("metadata.annotations[%s*]", other.prefix), problem.Same, other.reason, other.fix))
			}
		}
	}
	for _, other := range c.sources {
		for i := 0; !other.chosen && i < len(other.problems); i++ {
			if p := other.problems[i]; p.Duplicate && p.Other == s.Object || p.Need.Owner == s.Namespace && slices.Contains(c.byName[p.Need.Host], s) {
				r.Problems = append(r.Problems, finding(other.Object, p.Field, problem.Unsupported, p.Reason+", and it would take those requests from the route",
					"remove it from this Ingress before you migrate "+s.Object.String()))
			}
		}
	}
}
