// Package check reports whether each Ingress will behave on Tidegate as it does on ingress-nginx, and whether each Gateway
// and route will be served as it is written.
package check

import (
	"context"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// Run examines the input's Ingresses, Gateways and routes. One that several fleets serve gets the findings of them all.
func Run(ctx context.Context, in preview.Input) (*Report, error) {
	all, err := in.Translate()
	if err != nil {
		return nil, err
	}
	report := &Report{Ingresses: []Ingress{}, GatewayAPI: []GatewayObject{}, Fleets: []Fleet{}, Needs: []Need{}, Skipped: []Skipped{}}
	problems := map[*manifest.Object][]problem.Problem{}
	classes, ofGateways := []string{}, gatewayResults{}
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
			hasError := slices.ContainsFunc(own, func(p problem.Problem) bool { return p.Effect == problem.Refused })
			report.fleetFails = report.fleetFails || hasError || len(changed) > 0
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
		return "it has no class, and no fleet serves the default class"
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
