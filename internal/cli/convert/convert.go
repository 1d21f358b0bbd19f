// Package convert writes Gateways and routes that behave like a fleet's Ingresses. It starts from the translator's records,
// so it converts only the rules that are in effect today, and it translates its own output to verify it.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/hostwide"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// Options say what is converted, besides the input's Namespace.
type Options struct {
	// Ingress, if set, is the name of the only Ingress to convert.
	Ingress string
	// OldCRDs keeps to what the CRDs of v1.2.1 admit.
	OldCRDs bool
}

// Result is what has been written, and what has not.
type Result struct {
	// Fleet is empty if the input has none. NeedsClass says that its spec.gateway.className has to be set to ClassName.
	Fleet      string    `json:"fleet,omitempty"`
	ClassName  string    `json:"className"`
	NeedsClass bool      `json:"needsClass"`
	Objects    []*Object `json:"objects"`
	// Problems are what is not converted, or will behave differently. Notes are what to keep in mind during the migration.
	Problems []problem.Problem `json:"problems"`
	Notes    []problem.Problem `json:"notes"`
}

// source is one of the fleet's Ingresses.
type source struct {
	hostwide.Party
	*networkingv1.Ingress
	origin   merge.Origin
	problems []problem.Problem
	chosen   bool
}

// conversion is the state of converting one fleet's Ingresses.
type conversion struct {
	Options
	input  preview.Input
	before *preview.Routes
	// fleet is the fleet of before, with a GatewayClass added.
	fleet   preview.Fleet
	routes  *gateway.Translator
	prefix  string
	sources map[object.Ref]*source
	// byName has the Ingresses that ask for each name, the oldest first. Canaries are not among them.
	byName   map[string][]*source
	patterns patterns
	result   Result
}

// Run converts the Ingresses of the input's one fleet.
func Run(in preview.Input, options Options) (*Result, error) {
	c, err := newConversion(in, options)
	if err != nil {
		return nil, err
	}
	var hosts []*host
	for _, name := range c.before.HostNames() {
		if h := c.readHost(name); h != nil {
			hosts = append(hosts, h)
		}
	}
	// Each round but the last gives up at least one host.
	for {
		keepWideHostsFromGuards(hosts)
		c.result.Objects = append([]*Object{}, c.assemble(hosts)...)
		found, gaveUp, err := c.verify(hosts)
		if err != nil {
			return nil, err
		}
		if !gaveUp {
			c.result.Problems = found
			break
		}
	}
	for _, h := range hosts {
		c.result.Problems = append(c.result.Problems, h.problems...)
		if !h.skipped {
			c.result.Notes = append(c.result.Notes, h.notes...)
		}
	}
	for _, s := range c.sources {
		if s.chosen {
			c.review(s)
		}
	}
	c.result.Problems = append([]problem.Problem{}, problem.Sorted(c.result.Problems)...)
	c.result.Notes = append([]problem.Problem{}, problem.Sorted(c.result.Notes)...)
	return &c.result, nil
}

func newConversion(in preview.Input, options Options) (*conversion, error) {
	all, err := in.Translate()
	if err != nil {
		return nil, err
	}
	chooses := func(obj *manifest.Object) bool {
		return (in.Namespace == "" || obj.Namespace == in.Namespace) && (options.Ingress == "" || obj.Name == options.Ingress)
	}
	all = slices.DeleteFunc(all, func(r *preview.Routes) bool { return !slices.ContainsFunc(r.Ingresses, chooses) })
	switch {
	case len(all) == 0 && options.Ingress != "":
		return nil, fmt.Errorf("no fleet serves an Ingress named %q; check --ingress, --namespace and --class", options.Ingress)
	case len(all) == 0:
		return nil, errors.New("there is no Ingress to convert; if the input has some, check --namespace, --class and the fleet's class")
	case len(all) > 1:
		var fleets []preview.Fleet
		for _, r := range all {
			fleets = append(fleets, r.Fleet)
		}
		return nil, preview.Ambiguous(fleets)
	}
	c := &conversion{
		Options: options, input: in, before: all[0], prefix: all[0].AnnotationPrefix(),
		sources: map[object.Ref]*source{}, byName: map[string][]*source{}, patterns: patterns{},
	}
	c.chooseClass()
	var namespaces []string
	for _, obj := range c.before.Ingresses {
		parsed := c.before.Parsed(obj)
		s := &source{Party: parsed.Party(), Ingress: obj.Value.(*networkingv1.Ingress), origin: parsed.Origin, problems: c.before.Problems(obj), chosen: chooses(obj)}
		c.sources[s.Object] = s
		if s.chosen {
			namespaces = append(namespaces, s.Namespace)
		}
		for i := 0; s.Config.Canary == nil && i < len(parsed.Names); i++ {
			c.byName[parsed.Names[i]] = append(c.byName[parsed.Names[i]], s)
		}
	}
	if options.Ingress != "" && len(namespaces) > 1 {
		return nil, fmt.Errorf("the namespaces %s and %s both have an Ingress named %q; choose with --namespace", namespaces[0], namespaces[1], options.Ingress)
	}
	return c, nil
}

// chooseClass takes the name of the fleet's IngressClass, unless the fleet has a GatewayClass or another controller has that name.
func (c *conversion) chooseClass() {
	c.fleet = c.before.Fleet
	if c.fleet.Resource == nil {
		c.fleet.Resource = &v1alpha1.NginxIngressController{}
	} else {
		c.fleet.Resource, c.result.Fleet = c.fleet.Resource.DeepCopy(), c.fleet.Resource.Name
	}
	spec := &c.fleet.Resource.Spec
	spec.Gateway = cmp.Or(spec.Gateway, &v1alpha1.Gateway{})
	c.result.NeedsClass = spec.Gateway.ClassName == ""
	if c.result.NeedsClass {
		classes := c.input.Classes()
		for spec.Gateway.ClassName = c.fleet.Rule.Class; classes.Known(spec.Gateway.ClassName); {
			spec.Gateway.ClassName += "-shared"
		}
	}
	c.result.ClassName = spec.Gateway.ClassName
	c.routes = gateway.NewTranslator(settings.NewFleet(c.fleet.Resource, c.fleet.Options()), nil)
}

// sourceOf is nil for a rule of the fleet's own, or of a route.
func (c *conversion) sourceOf(r *route.Rule) *source { return c.sources[r.Source] }

func (c *conversion) field(annotation string) string {
	return "metadata.annotations[" + c.prefix + annotation + "]"
}

func finding(of object.Ref, field string, effect problem.Effect, reason, fix string) problem.Problem {
	return problem.Problem{Object: of, Field: field, Cause: problem.NotSupported, Effect: effect, Reason: reason, Fix: fix}
}
