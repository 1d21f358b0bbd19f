package gateway

import (
	"iter"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// readHostname gives a hostname in the spelling of route.Host's Name.
func readHostname(field string, written gatewayv1.Hostname) (string, []finding) {
	domain, wide := strings.CutPrefix(string(written), "*.")
	if found := checkName(field, domain); found != nil {
		return "", found
	}
	if wide {
		return route.AnyDepth + domain, nil
	}
	return domain, nil
}

func checkName(field, name string) []finding {
	if len(validation.IsDNS1123Subdomain(name)) == 0 {
		return nil
	}
	return []finding{unsupported(field, value.Quote(name)+" is not a host name", "write a DNS name in lower case, with no port")}
}

// Outwards gives a name, and then each wider one that takes all of its requests.
func Outwards(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if name != route.AnyHost && !yield(name) {
			return
		}
		_, rest, more := strings.Cut(strings.TrimPrefix(name, route.AnyDepth), ".")
		for ; more; _, rest, more = strings.Cut(rest, ".") {
			if !yield(route.AnyDepth + rest) {
				return
			}
		}
		yield(route.AnyHost)
	}
}

func covers(wide, name string) bool {
	domain, isWide := strings.CutPrefix(wide, route.AnyDepth)
	return wide == name || wide == route.AnyHost || isWide && strings.HasSuffix(name, "."+domain)
}

// intersect is the narrower of two names, or empty if they share no request.
func intersect(a, b string) string {
	switch {
	case covers(a, b):
		return b
	case covers(b, a):
		return a
	}
	return ""
}

// exactly is the specificity of a name with no wildcard. Among the names that match one request, no two are exact.
const exactly = 1 << 10

func specificity(name string) int {
	if route.IsOneName(name) {
		return exactly
	}
	return len(name)
}

func hostTitle(name string) string {
	if name == route.AnyHost {
		return "any host"
	}
	return route.AsWritten(name)
}
