package table

import (
	"regexp"
	"strings"
)

// Nearest is the row that an unknown name most likely stands for, or nil.
func (t *Table) Nearest(name string) *Row {
	plain := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	for _, other := range otherNames {
		if row := t.rows[other.row]; row != nil && t.rows[plain] == nil && other.pattern.MatchString(plain) {
			return row
		}
	}
	// If more than a third of a name differs, it is another name rather than a typo.
	var best *Row
	nearest := max(2, len(name)/3) + 1
	for _, group := range t.Groups {
		for i, row := range group.Rows {
			if d := Distance(plain, row.Name); d < nearest {
				best, nearest = &group.Rows[i], d
			}
		}
	}
	return best
}

// Misspelt is Nearest, but only where the match is convincing. A row that Needs another must share its first word with the
// name, or be within two edits: "response-headers" is near "auth-response-headers" without being meant for it.
func (t *Table) Misspelt(name string) *Row {
	row := t.Nearest(name)
	if row == nil || row.Needs == "" {
		return row
	}
	word, _, _ := strings.Cut(row.Name, "-")
	if plain := strings.ToLower(name); strings.Contains(plain, word) || Distance(plain, row.Name) <= 2 {
		return row
	}
	return nil
}

type otherName struct {
	pattern *regexp.Regexp
	row     string
}

func alias(pattern, row string) otherName {
	return otherName{regexp.MustCompile("^(" + pattern + ")$"), row}
}

// otherNames are those of NGINX, of other controllers, of old versions and of the other table, which no spelling rule
// would find. The first whose row is in the table counts.
var otherNames = []otherName{
	alias(`(client-)?max-body-size`, "proxy-body-size"),
	alias(`secure-backends|grpc-backend`, "backend-protocol"),
	alias(`enable-opentracing`, "enable-opentelemetry"),
	alias(`keepalive-timeout`, "keep-alive"),
	alias(`(ip-)?(white|allow)-?list(-(source|range|ip|cidr).*)?|allowed-(source|ip|cidr).*|source-ranges?`, "whitelist-source-range"),
	alias(`(ip-)?(black|deny|block)-?list(-(source|range|ip|cidr).*)?`, "denylist-source-range"),
	alias(`(enable-)?basic-?auth.*|auth-basic.*`, "auth-type"),
	alias(`(global-|external-)?auth-(url|request)`, "auth-url"),
	alias(`(external-)?auth-(url|request)`, "global-auth-url"),
	alias(`(auth-tls|ssl)-(verify|verify-client|client-certificate|ca|ca-secret)`, "auth-tls-secret"),
	alias(`(use-)?mod-?security(-enabled?)?`, "enable-modsecurity"),
	alias(`(enable-)?owasp-.*`, "enable-owasp-core-rules"),
	alias(`(enable-)?owasp-.*`, "enable-owasp-modsecurity-crs"),
	alias(`location-snippets?`, "configuration-snippet"),
	alias(`configuration-snippet`, "location-snippet"),
}

// Distance counts the insertions, deletions and replacements that turn a into b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
