package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/object"
)

// The API's limits on one route.
const (
	maxRules        = 16
	maxRuleMatches  = 64
	maxRouteMatches = 128
	maxHostnames    = 16
)

// draft is a route before it has a name. Its path has all its rules.
type draft struct {
	path
	// actions name what each rule does, and its place among those of its path.
	actions []string
	hosts   []*host
}

func (p *path) kind() string { return route.Digest(p.source.Object, p.role, p.listener, p.annotations) }

// take adds all of a path's rules or none of them, since their order holds only within one route.
func (d *draft) take(p path) bool {
	rules, actions, matches := slices.Clone(d.rules), slices.Clone(d.actions), 0
	for i, rule := range p.rules {
		action := route.Digest(rule.Filters, rule.BackendRefs, i, len(p.rules))
		if at := slices.Index(actions, action); at >= 0 && len(p.rules) == 1 && len(rules[at].Matches)+len(rule.Matches) <= maxRuleMatches {
			rules[at].Matches = slices.Concat(rules[at].Matches, rule.Matches)
			continue
		} else if at >= 0 {
			actions[at] = "" // It is full, or its place matters.
		}
		rules = append(rules, rule)
		actions = append(actions, action)
	}
	for _, rule := range rules {
		matches += len(rule.Matches)
	}
	if len(rules) > maxRules || matches > maxRouteMatches {
		return false
	}
	d.rules = rules
	d.actions = actions
	d.replaces = append(d.replaces, p.replaces...)
	d.notFound = d.notFound || p.notFound
	return true
}

func (h *host) drafts() (all []*draft) {
	open := map[string]*draft{}
	for _, p := range h.paths {
		kind := p.kind()
		if open[kind] == nil || !open[kind].take(p) {
			open[kind] = &draft{path: p, hosts: []*host{h}}
			open[kind].rules, open[kind].replaces = nil, nil
			open[kind].take(p)
			all = append(all, open[kind])
		}
	}
	return all
}

// assemble gives each host a Gateway, and lets the hosts of an Ingress share a route wherever their rules are the same.
func (c *conversion) assemble(hosts []*host) []*Object {
	names, gateways, alike := c.newNames(), map[*host]*Object{}, map[string]*draft{}
	var drafts []*draft
	var objects, routes []*Object
	for _, h := range hosts {
		if h.unnamed || h.skipped && h.hostname == "" {
			continue
		}
		gateways[h] = h.gateway(names)
		objects = append(objects, gateways[h])
		for _, d := range h.drafts() {
			key := route.Digest(d.kind(), d.rules, h.hostname == "")
			if h.neverReplaces != nil {
				key += h.Name // Another host's route may replace more.
			}
			if twin := alike[key]; twin != nil && len(twin.hosts) < maxHostnames {
				twin.hosts = append(twin.hosts, h)
				twin.replaces = append(twin.replaces, d.replaces...)
			} else {
				alike[key] = d
				drafts = append(drafts, d)
			}
		}
	}
	slices.SortStableFunc(drafts, func(a, b *draft) int {
		return cmp.Or(a.source.Object.Compare(b.source.Object), cmp.Compare(a.role, b.role), cmp.Compare(b.backends(), a.backends()))
	})
	limited := map[*source]int{}
	for _, d := range drafts {
		routes = append(routes, d.route(gateways, names))
		if name := routes[len(routes)-1].Metadata.Name; name != d.source.Name && strings.Contains(fmt.Sprint(d.annotations), "ingress_name") {
			d.hosts[0].report(d.source, "metadata.annotations", "an annotation reads $ingress_name, which becomes "+name+" for some of the paths", "replace the variable with the Ingress's name")
		}
		if s := d.source; d.backends() > 0 && slices.ContainsFunc(d.hosts[0].Rules, func(r route.Rule) bool { return r.Source == s.Object && r.RateLimit != nil }) {
			limited[s]++
			if limited[s] == 2 {
				d.hosts[0].report(s, "spec.rules", "its paths need several routes, and each route counts a client's requests separately", "divide the rate limit among them")
			}
		}
	}
	objects = slices.Concat(objects, grants(routes, names), routes)
	slices.SortStableFunc(objects, func(a, b *Object) int { return cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace) })
	return objects
}

// backends is 1 for a draft that has any.
func (d *draft) backends() int {
	if slices.ContainsFunc(d.rules, func(rule gatewayv1.HTTPRouteRule) bool { return rule.BackendRefs != nil }) {
		return 1
	}
	return 0
}

func (d *draft) route(gateways map[*host]*Object, names *names) *Object {
	spec := &gatewayv1.HTTPRouteSpec{Rules: d.rules}
	for _, h := range d.hosts {
		parent := gatewayv1.ParentReference{Name: gatewayv1.ObjectName(gateways[h].Metadata.Name)}
		if namespace := gateways[h].Metadata.Namespace; namespace != d.source.Namespace {
			parent.Namespace = new(gatewayv1.Namespace(namespace))
		}
		if d.listener != "" {
			parent.SectionName = new(gatewayv1.SectionName(d.listener))
		}
		spec.ParentRefs = append(spec.ParentRefs, parent)
		if h.hostname != "" {
			spec.Hostnames = append(spec.Hostnames, gatewayv1.Hostname(h.hostname))
		}
	}
	obj := newObject(object.HTTPRoute, d.source.Namespace, "Ingress "+d.source.Name, spec)
	obj.source = d.source
	maps.Copy(obj.Metadata.Annotations, d.annotations)
	if d.notFound {
		obj.Metadata.Annotations[gateway.NotFoundAnnotation] = "true"
	}
	if d.replaces != nil {
		obj.Metadata.Annotations[gateway.ReplacesAnnotation] = strings.Join(slices.Compact(slices.Sorted(slices.Values(d.replaces))), ",")
	}
	name := d.source.Name
	if d.role != "" {
		name = fmt.Sprintf("%s-%s", name, d.role)
	}
	names.give(obj, name)
	if obj.Metadata.Name != d.source.Name || d.replaces != nil {
		obj.Metadata.Annotations[gateway.CountedAsAnnotation] = d.source.Name
	}
	return obj
}
