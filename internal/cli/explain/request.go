package explain

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Request is what a client sends.
type Request struct {
	method string
	header http.Header
	// peer is the address that the connection comes from, if it is known.
	peer netip.Addr

	// port is the URL's, or zero, and serverName its host, which the TLS handshake names.
	port       int
	serverName string
	// onPort is the listener's port, once that is known.
	onPort int

	scheme    string
	authority string // the Host header
	host      string // in lower case, with no port and no final dot
	target    string // the path and query as they were written
	path      string // decoded and normalised; empty if NGINX would refuse it
	query     string
}

var usualPorts = map[string]int{"http": 80, "https": 443, "tls": 443, "tcp": 0, "udp": 0}

// NewRequest takes a URL as curl does: without a scheme it is HTTP, and a Host header replaces its host.
func NewRequest(method, address string, header http.Header, peer netip.Addr) (Request, error) {
	r := Request{method: strings.ToUpper(cmp.Or(method, http.MethodGet)), header: header, peer: peer.Unmap(), scheme: "http"}
	rest, _, _ := strings.Cut(address, "#")
	if scheme, after, found := strings.Cut(rest, "://"); found && !strings.ContainsAny(scheme, "/?") {
		r.scheme, rest = strings.ToLower(scheme), after
	}
	end := strings.IndexAny(rest+"/", "/?")
	r.authority, r.target = cmp.Or(header.Get("Host"), rest[:end]), "/"+strings.TrimPrefix(rest[end:], "/")
	parsed, err := url.Parse("//" + r.authority)
	usual, known := usualPorts[r.scheme]
	if err != nil || parsed.Hostname() == "" || !known {
		return r, fmt.Errorf("%q is not an HTTP or HTTPS URL, or a tcp://, udp:// or tls:// address; write one such as https://shop.example.com/cart", address)
	}
	if dialled, err := url.Parse("//" + rest[:end]); err == nil {
		r.port, _ = strconv.Atoi(dialled.Port())
		if _, err := netip.ParseAddr(dialled.Hostname()); err != nil {
			r.serverName = strings.TrimSuffix(strings.ToLower(dialled.Hostname()), ".")
		}
	}
	if r.port > math.MaxUint16 || r.port+usual == 0 {
		return r, fmt.Errorf("%q needs a port from 1 to 65535; write one such as %s://db.example.com:5432", address, r.scheme)
	}
	r.host = strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	r.path, r.query, _ = strings.Cut(r.target, "?")
	r.path = normalise(r.path)
	return r, nil
}

// normalise does what NGINX does to a path before it is matched.
func normalise(raw string) string {
	decoded, err := url.PathUnescape(raw)
	if err != nil || strings.Contains(decoded, "\x00") {
		return ""
	}
	var kept []string
	segments := strings.Split(decoded, "/")
	for _, segment := range segments {
		switch segment {
		case "", ".":
		case "..":
			if len(kept) == 0 {
				return ""
			}
			kept = kept[:len(kept)-1]
		default:
			kept = append(kept, segment)
		}
	}
	if slices.Contains([]string{"", ".", ".."}, segments[len(segments)-1]) {
		kept = append(kept, "")
	}
	return "/" + strings.Join(kept, "/")
}

// origin is where a request comes from, once the fleet has decided which of its headers to believe.
type origin struct {
	client            netip.Addr
	scheme, authority string
}

func (r Request) origin(forwarding route.Forwarding) origin {
	o := origin{client: r.peer, scheme: r.scheme, authority: r.authority}
	if !forwarding.UseHeaders && !forwarding.RealIP || r.peer.IsValid() && !contains(forwarding.Trusted, r.peer) {
		return o
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.header.Values(string(forwarding.ForHeader)), ","), ",")) {
		address, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil {
			break
		}
		o.client = address.Unmap()
		if !contains(forwarding.Trusted, o.client) {
			break
		}
	}
	if forwarding.UseHeaders {
		o.scheme = cmp.Or(r.header.Get("X-Forwarded-Proto"), o.scheme)
		first, _, _ := strings.Cut(r.header.Get(string(forwarding.HostHeader)), ",")
		o.authority = cmp.Or(first, o.authority)
	}
	return o
}

func contains(ranges []route.CIDR, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r route.CIDR) bool { return r.Contains(address) })
}

func (r Request) cookie(name string) string {
	if cookie, err := (&http.Request{Header: r.header}).Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

func (r Request) toMatch() route.Request {
	return route.Request{Target: r.target, Path: r.path, Matches: matches, Part: func(on route.Subject, name string) (string, bool) {
		var values []string
		switch on {
		case route.OnMethod:
			return r.method, true
		case route.OnPort:
			return strconv.Itoa(r.onPort), true
		case route.OnCookie:
			return r.cookie(name), r.cookie(name) != ""
		case route.OnHeader:
			values = r.header.Values(name)
		case route.OnQuery:
			query, _ := url.ParseQuery(r.query) // It has all that could be read.
			values = query[name][:min(1, len(query[name]))]
		}
		return strings.Join(values, ", "), len(values) > 0
	}}
}

// variable gives the NGINX variables that follow from the request alone. Any other stands for itself.
func (r Request) variable(name string, o origin) string {
	if header, ok := strings.CutPrefix(name, "http_"); ok && header != "host" {
		return r.header.Get(strings.ReplaceAll(header, "_", "-"))
	}
	if cookie, ok := strings.CutPrefix(name, "cookie_"); ok {
		return r.cookie(cookie)
	}
	known := map[string]string{
		"scheme": r.scheme, "pass_access_scheme": o.scheme, "request_method": r.method,
		"host": r.host, "http_host": r.authority, "tg_own_host": r.authority, "best_http_host": o.authority,
		"request_uri": r.target, "escaped_request_uri": url.QueryEscape(r.target), "uri": r.path,
		"args": r.query, "query_string": r.query, "is_args": strings.TrimSuffix(withQuery("", r.query), r.query),
	}
	if o.client.IsValid() {
		known["remote_addr"] = o.client.String()
	}
	if value, ok := known[name]; ok {
		return value
	}
	return "${" + name + "}"
}

func withQuery(path, query string) string {
	if query == "" {
		return path
	}
	return path + "?" + query
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }
