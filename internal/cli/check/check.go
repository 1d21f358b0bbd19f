// Package check says of each Ingress whether Tidegate will answer for it as ingress-nginx does, and of each Gateway and
// route whether it will be served as it is written.
package check

import (
	"context"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/selection"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// Report is the result of a check. Its JSON is a public format.
type Report struct {
	Summary   Summary   `json:"summary"`
	Ingresses []Ingress `json:"ingresses"`
	// GatewayAPI has the objects of that API that are Tidegate's, or nobody's.
	GatewayAPI []GatewayObject `json:"gatewayAPI"`
	// Fleets are those whose settings were used. Without any, Assumed says what was used instead.
	Fleets  []Fleet  `json:"fleets"`
	Assumed *Assumed `json:"assumed,omitempty"`
	// Needs has an entry for each fleet that lacks something.
	Needs []Need `json:"needs"`
	// Skipped are the objects that no fleet would serve.
	Skipped []Skipped `json:"skipped"`
	// NotLoaded says why NGINX could not be asked whether it takes the configuration. It is empty if it was asked.
	NotLoaded string `json:"notLoaded,omitempty"`

	// fleetFails says that a fleet's setting is refused, or is a guard that will not act as before.
	fleetFails bool
}

// Summary counts Ingresses by verdict.
type Summary struct {
	Same        int `json:"same"`
	Differs     int `json:"differs"`
	Unsupported int `json:"unsupported"`
	// GatewayAPI is absent if none of its objects was examined.
	GatewayAPI GatewaySummary `json:"gatewayAPI,omitzero"`
}

// Ingress is the verdict on one Ingress.
type Ingress struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Class     string `json:"class"`
	manifest.Position
	Verdict  problem.Effect `json:"verdict"`
	Findings []Finding      `json:"findings"`
}

// Finding is a problem and its place in the input.
type Finding struct {
	manifest.Position
	Field  string         `json:"field"`
	Effect problem.Effect `json:"effect"`
	Cause  problem.Cause  `json:"cause"`
	Reason string         `json:"reason"`
	Fix    string         `json:"fix"`
}

// Fleet is a NginxIngressController and the findings in its settings.
type Fleet struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	// Gateway is the NAMESPACE/NAME of the one whose own fleet it is. It then has no class.
	Gateway  string    `json:"gateway,omitempty"`
	Findings []Finding `json:"findings"`
}

// Serves says what the fleet is for.
func (f Fleet) Serves() string {
	if f.Gateway != "" {
		return "Gateway " + f.Gateway
	}
	return "class " + f.Class
}

// Need is what to add to a fleet's resource, for its Ingresses to act as under ingress-nginx.
type Need struct {
	// Fleet is empty where the defaults were assumed.
	Fleet string        `json:"fleet,omitempty"`
	Class string        `json:"class"`
	Spec  preview.Needs `json:"spec"`
	// Lines are Spec in YAML, under the key "spec".
	Lines string   `json:"lines"`
	Notes []string `json:"notes"`
}

// Title says where the lines go.
func (n Need) Title() string {
	if n.Fleet == "" {
		return "Add these lines to the NginxIngressController for class " + n.Class
	}
	return "Add these lines to the NginxIngressController " + n.Fleet
}

func newNeed(f preview.Fleet, needs preview.Needs) (Need, error) {
	lines, err := yaml.Marshal(map[string]preview.Needs{"spec": needs})
	need := Need{Class: f.Rule.Class, Spec: needs, Lines: string(lines), Notes: []string{}}
	if f.Resource != nil {
		need.Fleet = f.Resource.Name
	}
	if needs.HostSharing != "" {
		need.Notes = append(need.Notes, fmt.Sprintf("Namespaces share more hosts than the %d that hostBindings can hold. "+
			"Open lets any namespace use any host; to avoid that, bind whole domains, such as *.example.com.", preview.MaxBindings))
	}
	if len(needs.HostBindings) > 0 {
		need.Notes = append(need.Notes, "Namespaces that share a host trust each other, so leave out any that should not be there.")
		if f.Resource != nil && len(f.Resource.Spec.HostBindings) > 0 {
			need.Notes = append(need.Notes, "Keep the bindings that the fleet has: a patch replaces the whole list.")
		}
	}
	return need, err
}

// Assumed are the settings of a check that had no fleet.
type Assumed struct {
	Classes []string `json:"classes"`
	// Config has the defaults of the keys that decide what an Ingress may do.
	Config map[string]string `json:"config"`
}

// Skipped is an object that was not examined.
type Skipped struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
}

// AllSame reports whether no Ingress that was examined will change, no fleet lacks a line, no guard of a fleet changes,
// and all of Gateway API is served or only waits for an Ingress.
func (r *Report) AllSame() bool {
	gateways := r.Summary.GatewayAPI
	return r.Summary.Same == len(r.Ingresses) && gateways.Served+gateways.Shadowed == len(r.GatewayAPI) && len(r.Needs) == 0 && !r.fleetFails
}

// ChangedSettings counts the findings in fleets' settings that may change the answers of any Ingress.
func (r *Report) ChangedSettings() (count int) {
	for _, fleet := range r.Fleets {
		for _, f := range fleet.Findings {
			if f.Effect != problem.Same {
				count++
			}
		}
	}
	return count
}

func assume(classes []string) *Assumed {
	assumed := &Assumed{Classes: classes, Config: map[string]string{}}
	for _, key := range []string{
		"allow-snippet-annotations", "annotations-risk-level", "allow-cross-namespace-resources", "annotation-value-word-blocklist", "global-allowed-response-headers",
		"allow-cross-namespace-services", "auth-url-verify",
	} {
		assumed.Config[key] = settings.Table.Row(key).Default
	}
	return assumed
}

// Run examines the input's Ingresses, Gateways and routes. One that several fleets serve gets the findings of them all.
func Run(ctx context.Context, in preview.Input) (*Report, error) {
	all, err := in.Translate()
	if err != nil {
		return nil, err
	}
	report := &Report{Ingresses: []Ingress{}, GatewayAPI: []GatewayObject{}, Fleets: []Fleet{}, Needs: []Need{}, Skipped: []Skipped{}}
	problems := map[*manifest.Object][]problem.Problem{}
	classes, ofGateways := []string{}, standings{}
	for _, routes := range all {
		if !routes.OfOneGateway() {
			classes = append(append(classes, routes.Rule.Class), routes.Rule.Additional...)
		}
		changed, ofHosts := changedGuards(routes), hostProblems{}
		ofHosts.addForeignGuards(routes)
		ofHosts.addPlainHTTP(routes)
		ofHosts.addHandovers(routes)
		ofSettings, err := ofHosts.addRejections(ctx, routes)
		if err != nil {
			report.NotLoaded = err.Error()
		}
		if routes.Resource != nil {
			own := slices.Concat(routes.FleetProblems(), ofSettings)
			report.Fleets = append(report.Fleets, newFleet(routes.Fleet, own))
			refused := slices.ContainsFunc(own, func(p problem.Problem) bool { return p.Effect == problem.Refused })
			report.fleetFails = report.fleetFails || refused || len(changed) > 0
		}
		ofGateways.add(in, routes, changed, ofHosts)
		for _, obj := range routes.Ingresses {
			ingress, own := obj.Value.(*networkingv1.Ingress), routes.Problems(obj)
			problems[obj] = slices.Concat(problems[obj], own, inherited(changed, routes.AnnotationPrefix(), ingress, own),
				ofHosts[route.Ref{Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name}])
			if in.Partial {
				problems[obj] = append(problems[obj], unknownOwners(routes, ingress)...)
			}
		}
		if routes.OfOneGateway() {
			continue
		}
		if needs := routes.Needs(in.Namespace); !needs.IsZero() {
			need, err := newNeed(routes.Fleet, needs)
			if err != nil {
				return nil, err
			}
			report.Needs = append(report.Needs, need)
		}
	}
	if len(all) == 0 || all[0].Resource == nil {
		report.Assumed = assume(classes)
	}
	for _, obj := range in.All(manifest.Ingress) {
		if in.Namespace != "" && obj.Namespace != in.Namespace {
			continue
		}
		class := selection.Class(obj.Value.(*networkingv1.Ingress))
		found, examined := problems[obj]
		if !examined {
			report.Skipped = append(report.Skipped, Skipped{obj.Kind, obj.Namespace, obj.Name, whySkipped(class, classes)})
			continue
		}
		found = append(found, leftByAKS(in.Set, obj.Value.(*networkingv1.Ingress))...)
		verdict := problem.Verdict(found)
		report.Summary.count(verdict)
		report.Ingresses = append(report.Ingresses, Ingress{obj.Namespace, obj.Name, class, obj.Position, verdict, findings(obj, found)})
	}
	report.Skipped = append(report.Skipped, unwrittenIngresses(in)...)
	report.addGatewayObjects(in, ofGateways)
	return report, nil
}

func newFleet(f preview.Fleet, problems []problem.Problem) Fleet {
	fleet := Fleet{Name: f.Resource.Name, Class: f.Rule.Class, Findings: []Finding{}}
	if f.OfOneGateway() {
		fleet.Gateway = f.Gateway().Namespace + "/" + f.Gateway().Name
	}
	for _, p := range problem.Sorted(problems) {
		fleet.Findings = append(fleet.Findings, findings(f.Source(p.Field), []problem.Problem{p})...)
	}
	return fleet
}

func (s *Summary) count(verdict problem.Effect) {
	switch verdict {
	case problem.Same:
		s.Same++
	case problem.Differs:
		s.Differs++
	default:
		s.Unsupported++
	}
}

func whySkipped(class string, served []string) string {
	switch {
	case class == "":
		return "it names no class, and no fleet takes it by default"
	case slices.Contains(served, class):
		return "its namespace is outside the fleet's namespaceSelector"
	default:
		return fmt.Sprintf("its class is %q", class)
	}
}

func findings(obj *manifest.Object, problems []problem.Problem) []Finding {
	list := []Finding{}
	for _, p := range problem.Sorted(slices.Clone(problems)) {
		list = append(list, Finding{obj.Locate(p.Field), p.Field, p.Effect, p.Cause, p.Reason, p.Fix})
	}
	return list
}
