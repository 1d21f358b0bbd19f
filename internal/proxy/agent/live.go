//go:build linux

package agent

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

// Traffic implements live.Source.
func (a *Agent) Traffic(ctx context.Context, q live.Query) ([]live.Traffic, error) {
	traffic, err := a.metrics.Traffic(ctx, q.Seconds)
	return []live.Traffic{traffic.In(q.Namespace)}, err
}

// Faults implements live.Proxy.
func (a *Agent) Faults(context.Context, live.Query) ([]live.Error, error) {
	return a.metrics.Faults(time.Now()), nil
}

// Config implements live.Source.
func (a *Agent) Config(ctx context.Context, q live.Query) (*live.Config, error) {
	running, hosts, err := a.readHosts(ctx, q.Host, "")
	if err != nil {
		return nil, err
	}
	text, err := conf.Show(a.program.Layout, running.plan, live.RedactDirectives)
	config := &live.Config{Pod: a.options.Pod, Generation: running.number, NGINX: string(text)}
	if q.Host == "" {
		return config, err
	}
	if len(hosts) == 0 {
		return nil, live.StatusError{Status: http.StatusNotFound, Message: "the fleet serves no host " + q.Host}
	}
	config.Records = map[string]any{}
	for _, h := range hosts {
		for i := range h.Rules {
			for _, name := range backendsOf(&h.Rules[i]) {
				config.Records[route.Key(route.KindBackend, name)] = a.lane.backend(name)
			}
		}
		for _, name := range certificatesOf(h) {
			config.Records[route.Key(route.KindCertificate, name)] = a.describeCertificate(name, q.Host)
		}
		for _, list := range h.AddressLists() {
			config.Records[route.Key(route.KindRanges, list.ID)] = lookUp[[]route.CIDR](&a.lane.ranges, list.ID)
		}
		live.RedactHost(h)
		config.Records[route.Key(route.KindHost, h.ID())] = h
	}
	return config, err
}

// readHosts gives fresh copies of the hosts that take a request's name, one for each table, and then of those that are named ruleHost.
func (a *Agent) readHosts(ctx context.Context, name, ruleHost string) (running *generation, hosts []*route.Host, err error) {
	// A reload holds the lock, and a caller that has given up must not go on waiting for it.
	for !a.mu.TryLock() {
		select {
		case <-ctx.Done():
			return nil, nil, errors.New("the proxy is busy with a reload")
		case <-time.After(10 * time.Millisecond):
		}
	}
	defer a.mu.Unlock()
	if running = a.running.Load(); running == nil {
		return nil, nil, errors.New("NGINX has not started")
	}
	takers, named := map[string]string{}, []string{}
	for id := range a.desired.hosts {
		table, host := route.SplitID(id)
		if best, found := takers[table]; name != "" && takesName(host, name) && (!found || route.CompareHosts(host, best) < 0) {
			takers[table] = host
		}
		if route.AsWritten(host) == route.AsWritten(ruleHost) {
			named = append(named, id)
		}
	}
	var ids []string
	for _, table := range slices.Sorted(maps.Keys(takers)) {
		ids = append(ids, route.InTable(table, takers[table]))
	}
	for _, id := range slices.Sorted(slices.Values(named)) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		h, _ := decodeHost(id, a.desired.hosts[id].data) // An error was noted when the record came.
		hosts = append(hosts, h)
	}
	return running, hosts, nil
}

// takesName passes over the few regexes that only PCRE can read. Such a host is found by its own name.
func takesName(host, name string) bool {
	if host == name || route.IsOneName(host) {
		return host == name
	}
	matches, _ := regexp.MatchString(route.HostPattern(host), name)
	return matches
}

// backendsOf names the records of the Services that a rule's requests need.
func backendsOf(r *route.Rule) (names []string) {
	for _, b := range r.Backends {
		if b.Status == 0 && r.Respond == nil {
			names = append(names, b.Backend)
		}
	}
	if r.Authorizer != nil {
		names = append(names, r.Authorizer.Backend)
	}
	return names
}

func certificatesOf(h *route.Host) []string {
	if h.TLS == nil || h.TLS.Certificate == "" {
		return nil
	}
	return append([]string{h.TLS.Certificate}, h.TLS.Others...)
}
