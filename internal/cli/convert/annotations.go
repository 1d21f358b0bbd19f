package convert

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// Prefixes of annotation names, by what the conversion does with them.
var (
	// spelledOut have become rules, hostnames or weights.
	spelledOut = []string{"canary", "affinity-canary-behavior", "app-root", "from-to-www-redirect", "server-alias", "ssl-passthrough"}
	ofServers  = []string{"ssl-ciphers", "ssl-prefer-server-ciphers", "auth-tls-", "server-snippet"}
	ofHTTPS    = []string{"ssl-redirect", "force-ssl-redirect", "preserve-trailing-slash", "use-port-in-redirects"}
	ofRewrites = []string{"rewrite-target", "x-forwarded-prefix"}
)

// annotationsOf copies those of an Ingress that the table knows, if their names have one of some beginnings.
func (c *conversion) annotationsOf(s *source, start string) map[string]string {
	found := map[string]string{}
	for key, text := range s.Annotations {
		if name, ours := strings.CutPrefix(key, c.prefix); ours && strings.HasPrefix(name, start) && annotation.Table.Row(name) != nil {
			found[key] = text
		}
	}
	return found
}

func (c *conversion) remove(annotations map[string]string, starts ...string) {
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(key, c.prefix+start) })
	})
}

// ofTheName finds the variables that come from an Ingress's wildcard, or from the host of which a name is an alias.
var ofTheName = regexp.MustCompile(`(?i)\$\{?(subdomain|server_name)\b`)

// checkVariables gives up a host on which a variable would have another value, since a guard may test it.
func (h *host) checkVariables() {
	if h.AliasOf == "" && !strings.HasPrefix(h.Name, route.OneLabel) {
		return
	}
	for _, s := range h.members {
		all := h.c.annotationsOf(s, "")
		for _, key := range slices.Sorted(maps.Keys(all)) {
			if found := ofTheName.FindStringSubmatch(all[key]); found != nil {
				h.skip("metadata.annotations["+key+"]", fmt.Sprintf("%s reads $%s, which has a different value in a route", s.Object, found[1]), "derive the value from $host")
				return
			}
		}
	}
}

// readServer finds the annotations that hold for the whole host. Each route gets them, since routes have no ages by which
// to choose, and since no route may be left on the host without them.
func (h *host) readServer() {
	h.wide = map[string]map[string]string{}
	server := h.Server
	if server == nil {
		return
	}
	for i, same := range []func(annotation.HostWide) bool{
		func(w annotation.HostWide) bool { return w.Ciphers != "" && w.Ciphers == server.Ciphers },
		func(w annotation.HostWide) bool {
			return w.PreferCiphers != nil && reflect.DeepEqual(w.PreferCiphers, server.PreferCiphers)
		},
		func(w annotation.HostWide) bool {
			return w.ClientSecret != "" && reflect.DeepEqual(w.ClientAuth, server.ClientAuth)
		},
		func(w annotation.HostWide) bool {
			return w.Snippet != nil && route.Digest(w.Snippet) == route.Digest(server.Snippet)
		},
	} {
		at := slices.IndexFunc(h.members, func(s *source) bool { return same(s.Config.Host) })
		if at < 0 {
			continue
		}
		holder := h.members[at]
		if ofServers[i] == "server-snippet" {
			h.fenced, _ = snippet.Fences(holder.Config.Host.Denials)
		}
		if h.wide[holder.Namespace] == nil {
			h.wide[holder.Namespace] = map[string]string{}
		}
		maps.Copy(h.wide[holder.Namespace], h.c.annotationsOf(holder, ofServers[i]))
		if slices.ContainsFunc(h.members, func(s *source) bool { return !same(s.Config.Host) }) {
			h.note(holder, h.c.field(strings.Replace(ofServers[i], "auth-tls-", "auth-tls-secret", 1)),
				fmt.Sprintf("it applies to all of %s only while this Ingress has the host, or once no Ingress has it", h.title()), "remove the host from this Ingress last")
		}
	}
}

// annotations are those of the route that has an Ingress's backends on the host.
func (h *host) annotations(s *source) map[string]string {
	all := h.c.annotationsOf(s, "")
	h.c.remove(all, slices.Concat(spelledOut, ofServers, []string{"use-regex"})...)
	maps.Copy(all, h.wide[s.Namespace])
	if s.isCatchAll() {
		h.c.remove(all, slices.Concat(ofRewrites, []string{"permanent-redirect", "temporal-redirect"})...)
	}
	return all
}

func (s *source) isCatchAll() bool { return len(s.Spec.Rules) == 0 }

// borrowBackendTLS is for a rule that has the proxy-ssl-secret of another Ingress of its host.
func (h *host) borrowBackendTLS(r *route.Rule, p *path) {
	if len(r.Backends) == 0 || r.Backends[0].Transport.TLS == nil || p.source.Config.BackendTLS != nil {
		return
	}
	at := slices.IndexFunc(h.members, func(s *source) bool { return cmp.Or(s.Config.BackendTLS, &route.BackendTLS{}).CA != "" })
	if at >= 0 {
		h.c.remove(p.annotations, "proxy-ssl-")
		maps.Copy(p.annotations, h.c.annotationsOf(h.members[at], "proxy-ssl-"))
	}
}
