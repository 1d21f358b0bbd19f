package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// translate reads the input with the new objects in it, and with or without the chosen Ingresses.
func (c *conversion) translate(withChosen bool) (preview.Input, *preview.Routes, error) {
	in := c.input
	in.Set = manifest.NewSet()
	kinds := []schema.GroupKind{manifest.Ingress, manifest.Service, manifest.EndpointSlice, manifest.Secret, manifest.ConfigMap, manifest.Namespace}
	for _, kind := range gatewayapi.Kinds {
		kinds = append(kinds, manifest.GatewayKind(kind.Name))
	}
	for _, kind := range kinds {
		for _, obj := range c.input.All(kind) {
			if s := c.sources[obj.Ref()]; s == nil || !s.chosen || withChosen {
				in.Put(obj)
			}
		}
	}
	for _, obj := range c.result.Objects {
		data, _ := json.Marshal(obj) // The API's types always encode.
		read, problems := manifest.FromJSON(data)
		if len(read) != 1 {
			return in, nil, fmt.Errorf("%s cannot be written: %v", obj.ref(), problems)
		}
		in.Put(read[0])
	}
	return in, in.Routes(c.fleet), nil
}

// verify checks the first and the last step of the migration: routes beside the Ingresses, and routes alone. It skips each
// host on which a route would pass a request with fewer guards, and reports any other difference.
func (c *conversion) verify(hosts []*host) (found []problem.Problem, gaveUp bool, err error) {
	_, beside, err := c.translate(true)
	if err != nil {
		return nil, false, err
	}
	in, after, err := c.translate(false)
	if err != nil {
		return nil, false, err
	}
	for _, obj := range c.result.Objects {
		for _, p := range after.Problems(in.Get(manifest.GatewayKey(obj.ref()))) {
			if obj.source != nil && p.Effect != problem.Same && p.Effect != problem.Differs {
				found = append(found, finding(obj.source.Object, "spec", problem.Differs, fmt.Sprintf("in its %s %s, %s: %s", obj.Kind, obj.Metadata.Name, p.Field, p.Reason), p.Fix))
			}
		}
	}
	for _, h := range hosts {
		if !h.skipped {
			id := strings.Replace(h.hostname, route.OneLabel, route.AnyDepth, 1)
			found = slices.Concat(found, h.compare(beside, h.Name, "as soon as the routes are applied, "), h.compare(after, cmp.Or(id, route.AnyHost), ""))
			gaveUp = gaveUp || h.skipped
		}
	}
	return found, gaveUp, nil
}

// compare tries each path of the host, and those just beside it, in both translations.
func (h *host) compare(after *preview.Routes, id, when string) (found []problem.Problem) {
	record, name := after.Host(id), strings.Replace(h.hostname, "*", "a", 1)
	if record == nil || h.skipped || len(h.Rules) > maxCompared && !h.isGuarded() {
		return nil
	}
	reported := map[*source]bool{}
	for _, port := range []int{80, 443} {
		if port == 80 && h.c.fleet.Resource.Spec.HTTPDisabled {
			continue
		}
		next := record.Flatten(port, after.Host)
		for _, text := range h.probes() {
			request := h.c.patterns.request(name, port, text)
			old, now := outcomeOf(h.Host, request), outcomeOf(next, request)
			s := h.c.sourceOf(old.Rule)
			if now.Source.Kind == object.HTTPRoute && now.passes && old.Source.Kind != object.HTTPRoute && isMoreOpen(h.Host, next, old, now) {
				h.skip("spec.rules", fmt.Sprintf("a route would serve %s with fewer access controls than it has today", value.Quote(text)),
					`keep its Ingresses, or fix the problems that "tidegate check" reports for them and convert them again`)
				return nil
			}
			if s == nil || !s.chosen || reported[s] || port == 80 && h.sendsToHTTPS(old.Rule) {
				continue
			}
			if what := difference(old, now); what != "" {
				reported[s] = true
				found = append(found, finding(s.Object, "spec.rules", problem.Differs, fmt.Sprintf("%s%s on %s would have %s", when, value.Quote(text), h.title(), what),
					`compare the two with "tidegate explain", and edit the route`))
			}
		}
	}
	return found
}

// maxCompared spares a host without guards a comparison whose cost grows with the square of its rules.
const maxCompared = 300

func (h *host) probes() (paths []string) {
	add := func(text string) {
		stem := strings.TrimSuffix(text, "/")
		paths = append(paths, text, stem, stem+"/", stem+"/x", stem+"x", strings.ToUpper(text))
	}
	for i := range h.Rules {
		add(h.Rules[i].Path)
		if h.Rules[i].Type == route.Regex {
			add(route.Lead(h.Rules[i].Path))
		}
	}
	for _, fence := range h.Fences {
		add(route.Lead(strings.TrimPrefix(fence.Pattern, "^")))
	}
	paths = slices.DeleteFunc(paths, func(text string) bool {
		return !strings.HasPrefix(text, "/") || strings.ContainsAny(text, `?#%\`) || notNormal.MatchString(text)
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

// outcome is what a host does with a request, before any guard has looked at it.
type outcome struct {
	*route.Rule
	// passes says that it may reach a backend. Otherwise it gets the status.
	passes bool
	status int
}

func outcomeOf(h *route.Host, request route.Request) outcome {
	r := h.Find(request)
	switch {
	case r == nil:
		return outcome{Rule: &route.Rule{}, status: http.StatusNotFound}
	case r.Respond != nil:
		return outcome{Rule: r, status: r.Respond.Status}
	case len(r.Backends) == 0:
		return outcome{Rule: r, status: http.StatusNotFound}
	}
	status := h.Evades(r, request)
	return outcome{Rule: r, passes: status == 0, status: status}
}

func isMoreOpen(before, after *route.Host, old, now outcome) bool {
	guards := func(h *route.Host) []any {
		if h.Server == nil || h.Server.ClientAuth == nil && route.Denials(h.Server.Snippet) == nil {
			return nil
		}
		return []any{h.Server.ClientAuth, route.Denials(h.Server.Snippet)}
	}
	return old.status >= http.StatusBadRequest || old.passes && !now.GuardIDs.Cover(old.GuardIDs) || guards(before) != nil && !reflect.DeepEqual(guards(before), guards(after))
}

// difference is empty if the two respond alike. A rule without a backend and no rule at all both give 404.
func difference(old, now outcome) string {
	switch {
	case old.status != now.status && now.passes:
		return "a response from a backend instead of the status " + strconv.Itoa(old.status)
	case old.status != now.status:
		return "the status " + strconv.Itoa(now.status)
	case !old.passes:
		return ""
	}
	was := old.Backends[0]
	at := slices.IndexFunc(now.Backends, func(to route.BackendRef) bool { return to.Namespace == was.Namespace && to.Service == was.Service })
	switch {
	case at < 0 && was.Weight == 0 && len(old.Backends) > 1: // Its canary takes all.
	case at < 0:
		return "a different backend"
	case !reflect.DeepEqual(was.Transport, now.Backends[at].Transport):
		return "a different protocol or TLS settings to its backend"
	case !reflect.DeepEqual(was.Balance, now.Backends[at].Balance):
		return "different session affinity or load balancing"
	}
	return ""
}

// patterns are the regexes that have been compiled. One that cannot be is nil.
type patterns map[string]*regexp2.Regexp

func (p patterns) matches(pattern, text string) bool {
	compiled, known := p[pattern]
	if !known {
		compiled, _ = regexp2.Compile(pattern, regexp2.RE2)
		if compiled != nil {
			compiled.MatchTimeout = time.Second
		}
		p[pattern] = compiled
	}
	if compiled == nil {
		return false
	}
	found, _ := compiled.MatchString(text) // One that takes too long counts as no match in both translations.
	return found
}

func (p patterns) request(name string, port int, path string) route.Request {
	return route.Request{Target: path, Path: path, Matches: p.matches, Part: func(on route.Subject, header string) (string, bool) {
		if on == route.OnPort {
			return strconv.Itoa(port), true
		}
		return name, on == route.OnHeader && header == "host"
	}}
}
