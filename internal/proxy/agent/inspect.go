//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/proxy/health"
	"tidegate.dev/tidegate/internal/route"
)

const (
	connectTimeout = 1500 * time.Millisecond // It allows for one lost packet.
	// maxConnects bounds the connections that one inspection tries. The endpoints that have failed most come first.
	maxConnects = 20
)

// Inspect implements live.Source. It resolves names and connects to endpoints, but only to those of the route's own records.
func (a *Agent) Inspect(ctx context.Context, q live.Query) ([]live.Inspection, error) {
	running, hosts, err := a.readHosts(ctx, q.Host, q.RuleHost)
	if err != nil {
		return nil, err
	}
	settings := running.plan.Settings
	found := live.Inspection{Coverage: live.Coverage{Pods: 1}}
	if q.TLS {
		found.Certificate = a.certificateFor(ctx, q.Host, hosts, settings)
	}
	host, rules := rulesOf(hosts, q)
	if len(rules) == 0 {
		return []live.Inspection{found}, nil
	}
	found.Assigned, found.Serving, found.Limits = true, 1, limitsOf(rules[0], settings)
	var paths []string
	for _, r := range rules {
		paths = append(paths, cmp.Or(r.Label, r.Path))
		a.inspectRule(&found, r)
	}
	// Rules that differ only in their conditions are counted together, and are told apart here by their backends.
	found.Errors = slices.DeleteFunc(a.metrics.Errors(q.Source, host, paths), func(e live.Error) bool {
		return e.Backend != "" && !slices.ContainsFunc(found.Backends, func(b live.Backend) bool { return b.Name == e.Backend })
	})

	var trying sync.WaitGroup
	for i := range found.Names {
		trying.Go(func() { a.resolve(&found.Names[i]) })
	}
	if q.Connect {
		for _, e := range mostFailed(found.Backends) {
			trying.Go(func() { connect(ctx, e) })
		}
	}
	trying.Wait()
	return []live.Inspection{found}, nil
}

// rulesOf gives the source's rules on the first host that has any: those with the query's match, or else all. A client that
// may not read the fleet's settings can come to another match.
func rulesOf(hosts []*route.Host, q live.Query) (host string, rules []*route.Rule) {
	for _, h := range hosts {
		var all, matching []*route.Rule
		for i := range h.Rules {
			if r := &h.Rules[i]; q.Source.Name != "" && r.Source == q.Source && !r.IsImplied() {
				all = append(all, r)
				if route.Digest(r.Match) == q.Match {
					matching = append(matching, r)
				}
			}
		}
		if matching != nil {
			return h.Name, matching
		} else if all != nil {
			return h.Name, all
		}
	}
	return "", nil
}

func limitsOf(r *route.Rule, settings *route.Settings) *live.Limits {
	buffers := cmp.Or(cmp.Or(r.Tuning, &route.Tuning{}).Buffers, settings.Tuning.Buffers, &route.Buffers{})
	return &live.Limits{
		MaxBody: r.MaxBody, HeaderBuffer: buffers.Size, Timeouts: *cmp.Or(r.Timeouts, &settings.Timeouts), Deadlines: *cmp.Or(r.Deadlines, &route.Deadlines{}),
	}
}

// inspectRule adds the backends and names that found lacks.
func (a *Agent) inspectRule(found *live.Inspection, r *route.Rule) {
	addName := func(setting, name string) {
		if name != "" && !slices.ContainsFunc(found.Names, func(n live.Name) bool { return n.Setting == setting && n.Name == name }) {
			found.Names = append(found.Names, live.Name{Setting: setting, Name: name})
		}
	}
	if r.DirectStatus() >= 400 || slices.ContainsFunc(r.Backends, func(b route.BackendRef) bool { return b.Status != 0 }) {
		found.Closed = true
	}
	if r.ExternalAuth != nil {
		addName(live.AuthURL, fixedHost(r.ExternalAuth.URL))
	}
	if r.Mirror != nil {
		addName(live.MirrorTarget, fixedHost(r.Mirror.URL))
	}
	for _, name := range backendsOf(r) {
		if slices.ContainsFunc(found.Backends, func(b live.Backend) bool { return b.Name == name }) {
			continue
		}
		record := cmp.Or(a.lane.backend(name), &route.Backend{})
		backend := live.Backend{Name: name, Missing: record.Missing, External: record.External != nil}
		backend.Replaced = slices.ContainsFunc(r.Backends, func(b route.BackendRef) bool {
			return b.Backend == name && (r.Fallback != nil || b.Canary != route.Ref{})
		})
		if backend.External {
			addName(live.ExternalName, record.External.Address)
		}
		for _, e := range a.balance.Statuses(func(e health.Status) bool { return e.Backend == name }) {
			backend.Endpoints = append(backend.Endpoints, live.Endpoint{
				Pod: e.Pod, Address: e.HostPort(), Health: e.Health, Attempts: e.Total.Requests, Failures: e.Total.Errors, Millis: e.Millis,
			})
		}
		slices.SortFunc(backend.Endpoints, func(a, b live.Endpoint) int {
			return cmp.Or(cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Address, b.Address))
		})
		found.Backends = append(found.Backends, backend)
	}
}

// fixedHost is the host of a URL, or empty if that depends on the request.
func fixedHost(template route.Template) string {
	text := template.Expand(func(part route.Part) string {
		if part.Variable == "request_uri" || part.Variable == "uri" {
			return "/"
		}
		return "$"
	})
	scheme, rest, _ := strings.Cut(text, "://")
	address, err := url.Parse(scheme + "://" + rest[:strings.IndexAny(rest+"/", "/?")])
	if err != nil || strings.Contains(address.Hostname(), "$") {
		return ""
	}
	return address.Hostname()
}

func (a *Agent) resolve(name *live.Name) {
	addresses, err := a.streams.names.Resolve(name.Name)
	for _, address := range addresses {
		name.Addresses = append(name.Addresses, address.String())
	}
	if err != nil {
		name.Error = err.Error()
	} else if len(addresses) == 0 {
		name.Error = "it does not exist in DNS, or has only addresses that routes may not reach"
	}
}

func mostFailed(backends []live.Backend) (endpoints []*live.Endpoint) {
	for _, b := range backends {
		for i := range b.Endpoints {
			endpoints = append(endpoints, &b.Endpoints[i])
		}
	}
	slices.SortStableFunc(endpoints, func(a, b *live.Endpoint) int { return cmp.Compare(b.Failures, a.Failures) })
	return endpoints[:min(len(endpoints), maxConnects)]
}

func connect(ctx context.Context, e *live.Endpoint) {
	connection, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", e.Address)
	if err == nil {
		_ = connection.Close() // Nothing was sent.
	} else if failure, ok := errors.AsType[*os.SyscallError](err); ok {
		e.ConnectError = failure.Err.Error()
	} else {
		e.ConnectError, e.ConnectTimeout = "no reply within "+connectTimeout.String(), true
	}
}

// certificateFor follows certificate.lua: the host's own, that of the wildcard above it, or the default one.
func (a *Agent) certificateFor(ctx context.Context, name string, hosts []*route.Host, settings *route.Settings) *live.Certificate {
	if slices.ContainsFunc(hosts, func(h *route.Host) bool { return h.Passthrough != nil }) {
		return nil
	}
	if !slices.ContainsFunc(hosts, func(h *route.Host) bool { return h.TLS != nil && h.Name != route.AnyHost }) {
		_, domain, _ := strings.Cut(name, ".")
		_, above, _ := a.readHosts(ctx, "", route.OneLabel+domain)
		hosts = slices.Concat(hosts, above)
	}
	var candidates []*live.Certificate
	for _, h := range hosts {
		for _, record := range certificatesOf(h) {
			if c := a.describeCertificate(record, name); c != nil {
				candidates = append(candidates, c)
			}
		}
	}
	if len(candidates) > 0 {
		return candidates[max(slices.IndexFunc(candidates, func(c *live.Certificate) bool { return c.Covers }), 0)]
	}
	fallback := cmp.Or(a.describeCertificate(settings.DefaultCertificate, name), &live.Certificate{})
	fallback.Default = true
	return fallback
}

// describeCertificate is nil for a record that is absent or does not parse.
func (a *Agent) describeCertificate(record, host string) *live.Certificate {
	c := a.lane.certificate(record)
	if c == nil {
		return nil
	}
	leaf := c.Leaf()
	if leaf == nil {
		return nil
	}
	return &live.Certificate{
		Secret: c.Source, Names: leaf.DNSNames, Issuer: leaf.Issuer.String(), NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter, Covers: leaf.VerifyHostname(host) == nil,
	}
}
