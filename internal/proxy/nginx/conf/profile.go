package conf

import (
	"cmp"
	"sync"

	"tidegate.dev/tidegate/internal/route"
)

// Profile is what NGINX takes only as directives. It is one named location, which the rules with equal profiles share.
type Profile struct {
	route.Transport
	BasicAuth, ExternalAuth, SatisfyAny bool
	ModSecurity                         *route.ModSecurity
	// Staged is explained at IsStaged.
	Staged bool `json:",omitzero"`
	// Values are a pinned rule's. They come before Snippet, which replaces any of the same name.
	Values, Snippet directives
	SnippetsHeaders bool
	// Auth is for the location that asks the auth service, if the rule needs one of its own.
	Auth *ownAuth
	// ID follows from the content.
	ID string `json:"-"`
}

type ownAuth struct {
	Directives directives
	Pooled     bool
}

// Location is the name by which the router enters the profile. It is empty for the plain one, which is nil.
func (p *Profile) Location() string {
	if p == nil {
		return ""
	}
	return "@" + p.ID
}

// ProfilesOf gives the profile for each of a rule's backends, or with no backend one for the rule. The plain one is nil.
func ProfilesOf(r *route.Rule) []*Profile {
	profiles := make([]*Profile, max(len(r.Backends), 1))
	for i := range profiles {
		var via route.Transport // The built-in 404 speaks plain HTTP.
		if len(r.Backends) > 0 {
			via = r.Backends[i].Transport.OfNGINX()
		}
		profiles[i] = profileOf(r, via)
	}
	return profiles
}

func profileOf(r *route.Rule, via route.Transport) *Profile {
	kind := standard{via.Protocol, r.BasicAuth != nil && !r.BasicAuth.Digest, r.ExternalAuth != nil, r.SatisfyAny && (r.BasicAuth != nil || r.ExternalAuth != nil), IsStaged(r)}
	if r.OwnLocation(via) == nil {
		return standards()[kind]
	}
	p := &Profile{Transport: via, BasicAuth: kind.basic, ExternalAuth: kind.external, SatisfyAny: r.SatisfyAny, ModSecurity: r.ModSecurity, Snippet: r.Snippet}
	p.SnippetsHeaders, p.Staged = r.SnippetsHeaders, kind.staged
	if r.Pinned {
		p.Values = append(values(r), bodyLimit(r.MaxBody))
	} else if r.PinnedPages {
		p.Values = pages(r)
	}
	if (r.Pinned || r.PinnedPages) && r.RelativeRedirects {
		p.Values = append(p.Values, line("absolute_redirect", "off"))
	}
	if r.LogRewrites {
		p.Values = append(p.Values, line("rewrite_log", "on"))
	}
	if auth := r.ExternalAuth; auth != nil && (auth.Headers != nil || auth.Snippet != nil) {
		p.Auth = &ownAuth{Pooled: auth.KeepAlive.Connections > 0}
		for _, header := range auth.Headers {
			p.Auth.Directives = append(p.Auth.Directives, line("proxy_set_header", string(header.Name), spell(header.Value)))
		}
		if auth.Snippet != nil {
			p.Auth.Directives = layer(p.Auth.Directives, authValues(r), auth.Snippet)
		}
	}
	p.ID = "p" + digest(p)
	return p
}

// standard is what tells apart the profiles that need no directive of their own.
type standard struct {
	protocol                        route.Protocol
	basic, external, anyOne, staged bool
}

// standards has a profile for each protocol and kind of auth. That of the zero value is the plain one, and nil.
var standards = sync.OnceValue(func() map[standard]*Profile {
	all := map[standard]*Profile{}
	for _, protocol := range []route.Protocol{"", route.HTTPS, route.AutoHTTP, route.GRPC, route.GRPCS, route.FastCGI} {
		for bits := range 16 {
			kind := standard{protocol, bits&1 != 0, bits&2 != 0, bits&4 != 0, bits&8 != 0}
			id := cmp.Or(string(protocol), "http")
			for i, word := range words("_basic", "_external", "_any", "_staged") {
				if bits>>i&1 != 0 {
					id += word
				}
			}
			all[kind] = &Profile{Transport: route.Transport{Protocol: protocol}, BasicAuth: kind.basic, ExternalAuth: kind.external, SatisfyAny: kind.anyOne, Staged: kind.staged, ID: id}
		}
	}
	delete(all, standard{})
	return all
})

// standardProfiles leave out the rare mixes, whose first use is then a reload. Each location costs every worker 24 KiB,
// draining ones too.
func standardProfiles() (common []*Profile) {
	for kind, p := range standards() {
		if kind.staged && (kind.anyOne || kind.basic && kind.external || kind.protocol != "" && kind.protocol != route.GRPC) {
			continue
		}
		hasAuth := kind.basic || kind.external
		if isRare := kind.protocol == route.AutoHTTP || kind.protocol == route.FastCGI; hasAuth && !isRare || !hasAuth && !kind.anyOne {
			common = append(common, p)
		}
	}
	return common
}
