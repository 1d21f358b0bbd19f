package nginx

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// Placement is where a host stands in the running NGINX.
type Placement struct {
	Version
	// Server is empty for the shared one.
	Server string
	// Rules follows the host's rules.
	Rules []RulePlacement
}

// Version says which workers can serve a record. Those from before a reload still get requests: new ones until the reload
// is over, and then one on each connection that they hold.
type Version struct {
	// Since is the first generation whose configuration has all that the record needs.
	Since int `json:"since,omitzero"`
	// Previous numbers the record that earlier generations go by, if there is one.
	Previous uint64 `json:"previous,omitzero"`
}

// RulePlacement is that of one rule.
type RulePlacement struct {
	// Profiles are those of conf.ProfilesOf.
	Profiles []*conf.Profile
	// Series has the rule's, which is zero if it is not counted by itself, and then those of its later backends.
	Series []uint32
	// UsersFile holds the passwords for basic auth.
	UsersFile string
}

// The records are the model's types, with whatever Lua would have to work out already worked out. An outer field
// hides the embedded one of the same JSON name.
type (
	hostRecord struct {
		Version
		Name             string         `json:"name,omitzero"`
		AliasOf          string         `json:"aliasOf,omitzero"`
		Namespaces       []string       `json:"namespaces,omitempty"`
		Wildcard         bool           `json:"wildcard,omitzero"`
		TLS              *route.HostTLS `json:"tls,omitzero"`
		Group            string         `json:"group,omitzero"`
		Uneven           bool           `json:"uneven,omitzero"`
		Mixed            bool           `json:"mixed,omitzero"`
		Fences           []route.Fence  `json:"fences,omitempty"`
		NeedsCertificate bool           `json:"needsCertificate,omitzero"`
		Guards           string         `json:"guards,omitzero"`
		Server           string         `json:"server,omitzero"`
		Gone             bool           `json:"gone,omitzero"`
		Next             []route.Next   `json:"next,omitempty"`
		Rules            []ruleRecord   `json:"rules,omitempty"`
	}
	ruleRecord struct {
		route.Rule
		Series uint32 `json:"series,omitzero"`
		Lead   string `json:"lead,omitzero"`
		// Nearly every rule has these, and a table of their own would cost each request a cache miss.
		HTTPS     route.HTTPSWhen `json:"https,omitzero"`
		KeepSlash bool            `json:"keepSlash,omitzero"`
		WithPort  bool            `json:"withPort,omitzero"`
		Location  string          `json:"location,omitzero"`
		Target    *route.Target   `json:"target,omitzero"`
		// Backends is there only if there is a choice, or the one has more than a Target.
		Backends []backendRecord `json:"backends,omitempty"`
		// Apart says that they have different locations.
		Apart bool `json:"apart,omitzero"`

		Status    int             `json:"status,omitzero"`
		Redirect  *route.Response `json:"redirect,omitzero"`
		Implied   bool            `json:"implied,omitzero"`
		Rewrite   *rewriteRecord  `json:"rewrite,omitzero"`
		CORS      *corsRecord     `json:"cors,omitzero"`
		BasicAuth *basicRecord    `json:"basicAuth,omitzero"`
		Errors    *route.Target   `json:"errors,omitzero"`
		// Tuning and AuthTuning are JSON within JSON, by which a worker knows the values that it has met before.
		Tuning     string `json:"tuning,omitzero"`
		AuthTuning string `json:"authTuning,omitzero"`

		// Edited spares every other rule a look at what follows. Package conf explains Staged and ReadAhead.
		Edited     bool              `json:"edited,omitzero"`
		Staged     bool              `json:"staged,omitzero"`
		ReadAhead  route.Size        `json:"readAhead,omitzero"`
		Edits      *editsRecord      `json:"edits,omitzero"`
		Authorizer *authorizerRecord `json:"authorizer,omitzero"`
		// Repeats is the rule's Repeat, which is a word of Lua's.
		Repeats *route.Repeat `json:"repeats,omitzero"`
	}
	backendRecord struct {
		route.BackendRef
		Location string       `json:"location,omitzero"`
		Edits    *editsRecord `json:"edits,omitzero"`
		Tunnel   string       `json:"tunnel,omitzero"`
		Series   uint32       `json:"series,omitzero"`
	}
	rewriteRecord struct {
		Path      route.Template `json:"path,omitempty"`
		Query     route.Template `json:"query,omitempty"`
		DropQuery bool           `json:"dropQuery,omitzero"`
		IsURL     bool           `json:"isURL,omitzero"`
	}
	corsRecord struct {
		route.CORS
		Origins map[string]bool `json:"origins,omitempty"`
		MaxAge  string          `json:"maxAge"`
	}
	basicRecord struct {
		route.BasicAuth
		Realm string `json:"realm"`
		File  string `json:"file,omitzero"`
	}
)

func encode(value any) []byte {
	data, _ := json.Marshal(value) // These types hold nothing that JSON cannot spell.
	return data
}

// HostRecord encodes a host for hosts.lua.
func HostRecord(h *route.Host, at Placement) []byte {
	record := hostRecord{
		Version: at.Version, Name: h.Name, AliasOf: h.AliasOf, Namespaces: h.Namespaces, Wildcard: strings.HasPrefix(h.Name, route.OneLabel), TLS: h.TLS,
		Uneven: h.IsUneven(), Fences: h.Fences, NeedsCertificate: h.Server.NeedsCertificate() || h.Server.ChecksSubject(), Guards: h.GuardDigest(),
		Server: at.Server, Next: h.Next, Rules: make([]ruleRecord, len(h.Rules)),
	}
	if h.TLS != nil {
		record.Group = h.TLS.Group
	}
	record.Mixed = slices.ContainsFunc(h.Rules, func(r route.Rule) bool { return !slices.Equal(r.GuardIDs, h.Rules[0].GuardIDs) })
	for i, r := range h.Rules {
		record.Rules[i] = newRuleRecord(r, at.Rules[i])
	}
	return encode(record)
}

// GoneRecord encodes a host that is left only for earlier generations.
func GoneRecord(version Version) []byte { return encode(hostRecord{Version: version, Gone: true}) }

func newRuleRecord(r route.Rule, at RulePlacement) ruleRecord {
	record := ruleRecord{
		HTTPS: r.HTTPS.When, KeepSlash: r.HTTPS.KeepSlash, WithPort: r.HTTPS.WithPort, Location: at.Profiles[0].Location(),
		Series: at.Series[0], Status: r.DirectStatus(), Implied: r.IsImplied(), Rewrite: splitRewrite(r.Rewrite),
	}
	if r.Type == route.Regex {
		record.Lead = route.Lead(r.Path)
	}
	if r.Respond != nil && record.Status == 0 {
		record.Redirect = new(*r.Respond)
		record.Redirect.Implied = ""
	}
	if len(r.Backends) > 0 {
		record.Target = &r.Backends[0].Target
	}
	for i, b := range r.Backends {
		way := wayForNGINX(b.Transport)
		b.Transport = route.Transport{}
		if len(r.Backends) > 1 || b.Status != 0 || b.Edits != nil || way != "" {
			record.Backends = append(record.Backends, backendRecord{b, at.Profiles[i].Location(), newEditsRecord(b.Edits), way, 0})
			if 0 < i && i < len(at.Series) {
				record.Backends[len(record.Backends)-1].Series = at.Series[i]
			}
			record.Apart = record.Apart || at.Profiles[i].Location() != record.Location
		}
	}
	own, auth := conf.Values(&r)
	if own != nil {
		record.Tuning = string(encode(own))
	}
	if auth != nil {
		record.AuthTuning = string(encode(auth))
	}
	if r.ErrorPages != nil {
		record.Errors = r.ErrorPages.Target
	}
	if r.CORS != nil {
		record.CORS = &corsRecord{CORS: *r.CORS, Origins: map[string]bool{}, MaxAge: strconv.Itoa(r.CORS.MaxAge)}
		for _, origin := range r.CORS.Origins {
			record.CORS.Origins[origin] = true
		}
	}
	if auth := r.BasicAuth; auth != nil {
		record.BasicAuth = &basicRecord{BasicAuth: *auth, Realm: auth.Realm, File: at.UsersFile}
		if !auth.Digest {
			record.BasicAuth.Users = ""
			if auth.Realm == "off" {
				record.BasicAuth.Realm = "off " // To NGINX, the bare word means that no password is needed.
			}
		}
	}
	record.addEditing(&r)
	// The usual limit rejects a larger body before it has been read.
	if a := r.Authorizer; a != nil && a.MaxBody > 0 {
		r.MaxBody = min(a.MaxBody, cmp.Or(r.MaxBody, a.MaxBody), cmp.Or(record.ReadAhead, a.MaxBody))
	}
	record.Rule = withoutDirectives(r)
	return record
}

// withoutDirectives leaves out what the configuration or another field of the record holds.
func withoutDirectives(r route.Rule) route.Rule {
	if r.Source.Kind == "Ingress" {
		r.Source.Kind = ""
	}
	r.Repeat, r.Snippet, r.Respond, r.ModSecurity, r.ErrorPages, r.Retry, r.Tuning = nil, nil, nil, nil, nil, nil, nil
	r.PinnedPages, r.SnippetsHeaders, r.CountedAs = false, false, ""
	if r.ExternalAuth != nil {
		auth := *r.ExternalAuth
		auth.Cache, auth.Headers, auth.Snippet = nil, nil, nil
		r.ExternalAuth = &auth
	}
	return r
}

// splitRewrite parts a target at the first "?" of its own text; one in a group or a variable belongs to the path.
func splitRewrite(target route.Template) *rewriteRecord {
	if len(target) == 0 {
		return nil
	}
	first := target[0]
	record := &rewriteRecord{
		Path:  target,
		IsURL: strings.HasPrefix(first.Text, "http://") || strings.HasPrefix(first.Text, "https://") || first.Variable == "scheme",
	}
	if text, ok := strings.CutSuffix(target[len(target)-1].Text, "?"); ok {
		record.DropQuery = true
		record.Path = append(slices.Clone(target[:len(target)-1]), route.Part{Text: text})
	}
	for i, part := range record.Path {
		if before, after, ok := strings.Cut(part.Text, "?"); ok {
			record.Query = append(route.Literal(after), record.Path[i+1:]...)
			record.Path = append(slices.Clone(record.Path[:i]), route.Part{Text: before})
			break
		}
	}
	return record
}

// RangesRecord gives the first and last address of each range, sorted and disjoint, for a binary search.
func RangesRecord(cidrs []route.CIDR) []byte {
	sorted := make([]netip.Prefix, len(cidrs))
	for i, cidr := range cidrs {
		sorted[i] = unmapped(cidr).Masked()
	}
	slices.SortFunc(sorted, netip.Prefix.Compare) // A range comes before those inside it, and ranges overlap in no other way.
	var merged struct {
		V4 [][]byte `json:"v4,omitempty"`
		V6 [][]byte `json:"v6,omitempty"`
	}
	var outer netip.Prefix
	for _, cidr := range sorted {
		if outer.Contains(cidr.Addr()) {
			continue
		}
		outer = cidr
		first, last := cidr.Addr().AsSlice(), cidr.Addr().AsSlice()
		for bit := cidr.Bits(); bit < 8*len(last); bit++ {
			last[bit/8] |= 0x80 >> (bit % 8)
		}
		if cidr.Addr().Is4() {
			merged.V4 = append(merged.V4, first, last)
		} else {
			merged.V6 = append(merged.V6, first, last)
		}
	}
	return encode(merged)
}
