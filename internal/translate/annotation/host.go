package annotation

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// MaxAliases is the most names in one server-alias.
const MaxAliases = 1000

var aliases = table.Format{Name: "hosts", Check: func(text string) *value.Problem {
	entries := value.List(text)
	if len(entries) > MaxAliases {
		return value.Unusable(text, "has more than 1000 names", "use a wildcard")
	}
	for _, entry := range entries {
		if invalid := serverName.Check(entry); invalid != nil {
			return invalid
		}
	}
	return nil
}}

var hostRows = table.Group{Title: "The whole host", Rows: []table.Row{
	{Name: "server-alias", Format: aliases, Risk: table.High, Invalid: problem.Dropped,
		Doc: "Adds names to the host: `a.example.com`, `*.example.com` for subdomains of any depth, `.example.com`, `www.example.*`, or `~` and a regex."},
	{Name: "ssl-ciphers", Format: table.Ciphers, Doc: "Sets the TLS 1.2 ciphers, in place of the fleet's."},
	{Name: "ssl-prefer-server-ciphers", Format: table.Bool, Default: "true", Doc: "Chooses the cipher by the server's order of preference, not the client's."},
	{Name: "ssl-passthrough", Format: table.Bool, Default: "false", Invalid: problem.Dropped,
		Doc: "Passes TLS connections to the Service of the path `/` without terminating them. The fleet needs `enableSSLPassthrough`."},
}}

func (r *reader) host() {
	r.Host.Ciphers = r.String("ssl-ciphers")
	if r.Has("ssl-prefer-server-ciphers") {
		r.Host.PreferCiphers = new(r.Bool("ssl-prefer-server-ciphers"))
	}
	r.Host.Passthrough = r.Bool("ssl-passthrough")
	written := r.List("server-alias")
	if r.Rejected("server-alias") && !r.barred["server-alias"] {
		written = value.List(r.Meant("server-alias")) // The Ingress is dropped, and keeps the names that can be read.
	}
	for _, alias := range written[:min(len(written), MaxAliases)] {
		names, invalid := hostNames(alias)
		if invalid != nil && r.Has("server-alias") {
			r.Report("server-alias", problem.InvalidValue, problem.Differs, invalid.Reason+", so this name is ignored", invalid.Fix)
		}
		r.Host.Aliases = append(r.Host.Aliases, names...)
	}
	slices.Sort(r.Host.Aliases)
	r.Host.Aliases = slices.Compact(r.Host.Aliases)
}

var dnsName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*(\.[a-z0-9_-]+)*$`)

// hostNames turns one of NGINX's server names into names of route.Host.
func hostNames(alias string) ([]string, *value.Problem) {
	if pattern, ok := strings.CutPrefix(alias, "~"); ok {
		if invalid := value.CheckRegex(pattern); invalid != nil {
			return nil, invalid
		}
		// Requests' hosts are in lower case, and NGINX ignores the case of a pattern that is not.
		return []string{"~(?i)" + value.Portable(pattern)}, nil
	}
	alias = strings.ToLower(alias)
	domain := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(alias, "*"), "."), ".*")
	if len(domain) <= validation.DNS1123SubdomainMaxLength && dnsName.MatchString(domain) {
		switch alias {
		case domain:
			return []string{domain}, nil
		case "*." + domain:
			return []string{route.AnyDepth + domain}, nil
		case "." + domain:
			return []string{domain, route.AnyDepth + domain}, nil
		case domain + ".*":
			return []string{domain + route.AnyDomain}, nil
		}
	}
	return nil, value.Unusable(alias, "is not a host name", "correct it")
}
