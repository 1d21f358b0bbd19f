//go:build linux

package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"tidegate.dev/tidegate/internal/route"
)

// decode refuses unknown fields. They come from a newer operator, and one that was ignored could serve a route open.
func decode[T any](data []byte) (*T, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	value := new(T)
	if err := decoder.Decode(value); err != nil {
		return nil, fmt.Errorf("this proxy is too old for it (%w); finish upgrading the fleet", err)
	}
	return value, nil
}

// closed is the route that stands in for one that cannot be served as it was meant.
func closed(r *route.Route) route.Route {
	return route.Route{Path: r.Path, Match: r.Match, Source: r.Source, Written: r.Written, Guards: r.Guards, Refuse: http.StatusServiceUnavailable}
}

// decodeHost always gives a host. It closes as little as it can: a route if the fault is in one, else the host.
func decodeHost(name string, data []byte) (*route.Host, []route.Rejection) {
	key := route.Key(route.KindHost, name)
	var rejections []route.Rejection
	refuse := func(r *route.Route, err error) {
		rejections = append(rejections, route.Rejection{Key: key, Source: r.Source, Reason: fmt.Sprintf("path %q: %v", r.Path, err)})
		*r = closed(r)
	}
	host, err := decode[route.Host](data)
	if err != nil {
		type looseHost struct {
			route.Host
			Routes []json.RawMessage `json:"routes"`
		}
		loose, err := decode[looseHost](data)
		if err != nil {
			return &route.Host{Name: name, Refuse: http.StatusServiceUnavailable}, []route.Rejection{{Key: key, Reason: err.Error()}}
		}
		host = &loose.Host
		host.Routes = make([]route.Route, len(loose.Routes))
		for i, raw := range loose.Routes {
			_ = json.Unmarshal(raw, &host.Routes[i]) // It fills in what it can; the next line gives the verdict.
			if _, err := decode[route.Route](raw); err != nil {
				refuse(&host.Routes[i], err)
			}
		}
	}
	host.Name = name
	for i := range host.Routes {
		r := &host.Routes[i]
		if !slices.Contains([]route.Match{route.Exact, route.Prefix, route.Regex}, r.Match) {
			reason := fmt.Sprintf("this proxy is too old to match paths by %q; finish upgrading the fleet", r.Match)
			return &route.Host{Name: name, Refuse: http.StatusServiceUnavailable}, []route.Rejection{{Key: key, Source: r.Source, Reason: reason}}
		}
		if err := checkRoute(r); err != nil {
			refuse(r, err)
		}
	}
	return host, rejections
}

// checkRoute finds what JSON's types cannot: a word that we do not know, a guard that no directive would enforce, or
// one that would hold a worker.
func checkRoute(r *route.Route) error {
	var profile route.Profile
	if r.Profile != nil {
		profile = *r.Profile
	}
	switch {
	case !slices.Contains([]route.Protocol{"", route.HTTPS, route.AutoHTTP, route.GRPC, route.GRPCS, route.FastCGI}, profile.Protocol):
		return fmt.Errorf("this proxy is too old for protocol %q; finish upgrading the fleet", profile.Protocol)
	case !slices.Contains([]route.HTTPSWhen{"", route.HTTPSIfTLS, route.HTTPSAlways}, r.HTTPS.When):
		return fmt.Errorf("this proxy is too old for the HTTPS redirect %q; finish upgrading the fleet", r.HTTPS.When)
	case r.ExternalAuth != nil && profile.ExternalAuth == nil, r.BasicAuth != nil && !r.BasicAuth.Digest && !profile.BasicAuth:
		return errors.New("its profile would not enforce its authentication")
	case r.BasicAuth != nil && !r.BasicAuth.Digest:
		return route.CheckPasswords(r.BasicAuth.Users)
	}
	return nil
}
