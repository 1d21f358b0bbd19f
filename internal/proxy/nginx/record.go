package nginx

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Placement is where a host stands in the running NGINX.
type Placement struct {
	// StandIns number the record that each generation uses in its place, if its workers cannot serve this one. Zero is none.
	StandIns map[int]uint64
	// Outdated are those of these generations whose stand-in lacks one of the host's guards.
	Outdated map[int]bool
	// Server is empty for the shared one.
	Server string
	// Routes follows the host's routes.
	Routes []RoutePlacement
}

// RoutePlacement is that of one route.
type RoutePlacement struct {
	// Location is empty for the plain profile.
	Location string
	Series   uint32
	// UsersFile holds the passwords for basic auth.
	UsersFile string
}

// The records are the model's types, with whatever Lua would have to work out already worked out. An outer field
// hides the embedded one of the same JSON name.
type (
	hostRecord struct {
		Name             string         `json:"name"`
		AliasOf          string         `json:"aliasOf,omitzero"`
		Namespaces       []string       `json:"namespaces,omitempty"`
		Wildcard         bool           `json:"wildcard,omitzero"`
		TLS              *route.HostTLS `json:"tls,omitzero"`
		AppRoot          string         `json:"appRoot,omitzero"`
		Refuse           int            `json:"refuse,omitzero"`
		Special          bool           `json:"special,omitzero"`
		Uneven           bool           `json:"uneven,omitzero"`
		Fences           []route.Fence  `json:"fences,omitempty"`
		NeedsCertificate bool           `json:"needsCertificate,omitzero"`
		Outdated         map[int]bool   `json:"outdated,omitempty"`
		Server           string         `json:"server,omitzero"`
		StandIns         map[int]uint64 `json:"standIns,omitempty"`
		Gone             bool           `json:"gone,omitzero"`
		Routes           []routeRecord  `json:"routes,omitempty"`
	}
	routeRecord struct {
		route.Route
		Location string `json:"location,omitzero"`
		Series   string `json:"series"`
		Lead     string `json:"lead,omitzero"`
		// Nearly every route has these, and a table of their own would cost each request a cache miss.
		HTTPS     route.HTTPSWhen `json:"https,omitzero"`
		KeepSlash bool            `json:"keepSlash,omitzero"`
		WithPort  bool            `json:"withPort,omitzero"`

		Rewrite   *rewriteRecord `json:"rewrite,omitzero"`
		CORS      *corsRecord    `json:"cors,omitzero"`
		Deny      *ranges        `json:"deny,omitzero"`
		Allow     *ranges        `json:"allow,omitzero"`
		Exempt    *ranges        `json:"exempt,omitzero"`
		BasicAuth *basicRecord   `json:"basicAuth,omitzero"`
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
	ranges struct {
		V4 [][]byte `json:"v4,omitempty"`
		V6 [][]byte `json:"v6,omitempty"`
	}
)

// HostRecord encodes a host for hosts.lua.
func HostRecord(h *route.Host, at Placement) ([]byte, error) {
	record := hostRecord{
		Name: h.Name, TLS: h.TLS, AppRoot: h.AppRoot, Refuse: h.Refuse,
		Uneven: h.IsUneven(), Fences: h.Fences, NeedsCertificate: h.Server.NeedsCertificate() || h.Server != nil && h.Server.ClientAuth != nil && h.Server.ClientAuth.MatchSubject != "", Outdated: at.Outdated,
		AliasOf: h.AliasOf, Namespaces: h.Namespaces, Wildcard: strings.HasPrefix(h.Name, "*"),
		Server: at.Server, StandIns: at.StandIns, Routes: make([]routeRecord, len(h.Routes)),
	}
	record.Special = h.Name == route.AnyHost || h.AppRoot != "" || h.Refuse != 0 || h.Namespaces != nil || record.Uneven
	compares := record.Uneven || slices.ContainsFunc(h.Routes, func(r route.Route) bool { return r.Match == route.Regex })
	for i, r := range h.Routes {
		if !compares && (r.ExternalAuth == nil || r.ExternalAuth.CacheKey == nil) {
			r.Guards = nil // Nothing would read them.
		}
		record.Routes[i] = newRouteRecord(r, at.Routes[i])
	}
	return json.Marshal(record)
}

// GoneRecord encodes a host that is left only for the generations that have a stand-in.
func GoneRecord(standIns map[int]uint64) []byte {
	data, _ := json.Marshal(hostRecord{Gone: true, StandIns: standIns}) // Numbers always encode.
	return data
}

func newRouteRecord(r route.Route, at RoutePlacement) routeRecord {
	r.Profile = nil
	record := routeRecord{
		Route: r, Location: at.Location, Series: strconv.FormatUint(uint64(at.Series), 10),
		HTTPS: r.HTTPS.When, KeepSlash: r.HTTPS.KeepSlash, WithPort: r.HTTPS.WithPort,
		Rewrite: splitRewrite(r.Rewrite), Deny: mergeRanges(r.Deny), Allow: mergeRanges(r.Allow),
	}
	if r.Match == route.Regex {
		record.Lead = route.Lead(r.Path)
	}
	if r.RateLimit != nil {
		record.Exempt = mergeRanges(r.RateLimit.Exempt)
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
	return record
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

// mergeRanges gives the first and last address of each range, sorted and disjoint, for a binary search.
func mergeRanges(cidrs []route.CIDR) *ranges {
	if len(cidrs) == 0 {
		return nil
	}
	sorted := make([]netip.Prefix, len(cidrs))
	for i, cidr := range cidrs {
		if cidr.Addr().Is4In6() && cidr.Bits() >= 96 {
			cidr = netip.PrefixFrom(cidr.Addr().Unmap(), cidr.Bits()-96)
		}
		sorted[i] = cidr.Masked()
	}
	slices.SortFunc(sorted, netip.Prefix.Compare) // A range comes before those inside it, and ranges overlap in no other way.
	var merged ranges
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
	return &merged
}
