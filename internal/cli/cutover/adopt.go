package cutover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// Adoption is the change to a fleet's spec that makes it the owner of the old controller's Services and IngressClass.
// Its JSON is a public format.
type Adoption struct {
	Fleet     string   `json:"fleet"`
	Namespace string   `json:"namespace"`
	Services  []string `json:"services"`
	Addresses []string `json:"addresses"`
	// Patch is a JSON merge patch of the resource.
	Patch     json.RawMessage `json:"patch"`
	Obstacles []string        `json:"obstacles"`
	Warnings  []string        `json:"warnings"`
	Applied   bool            `json:"applied"`

	client     client.Client
	from, want *v1alpha1.NginxIngressController
}

// PrepareAdoption describes, in the fleet's spec, each Service of the old controller that the spec does not name yet. It changes nothing.
func PrepareAdoption(ctx context.Context, c client.Client, name string) (*Adoption, error) {
	site, err := readSite(ctx, c, name)
	if err != nil {
		return nil, err
	}
	a := &Adoption{Fleet: name, Namespace: site.namespace, Services: []string{}, Addresses: []string{}, client: c, from: site.resource, want: site.resource.DeepCopy()}
	a.want.Spec.Takeover = v1alpha1.TakeoverAdopt
	var class networkingv1.IngressClass
	if err := c.Get(ctx, client.ObjectKey{Name: a.from.Class()}, &class); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	a.want.Spec.DefaultIngressClass = a.from.Spec.DefaultIngressClass || selection.IsDefault(&class)
	var services []*corev1.Service
	if main := site.services[site.mainService()]; main != nil && main.Name != fleet.Name(a.from) {
		services = append([]*corev1.Service{main}, takeover.Siblings(main, site.services)...)
	}
	for _, spec := range a.from.Spec.AdditionalServices {
		if service := site.services[spec.Name]; service != nil && !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	var switches []*takeover.Switch
	for i, service := range services {
		a.Services = append(a.Services, service.Name)
		a.Addresses = append(a.Addresses, addressesOf(service)...)
		s, err := takeover.Forward(ctx, c, a.from, service)
		if err != nil {
			return nil, err
		}
		a.describe(s.To, i == 0, len(services) == 1)
		if !fleet.Owns(a.from, service) {
			switches = append(switches, s)
		}
	}
	var findings takeover.Findings
	for _, s := range switches {
		specs := a.want.Spec.Services()
		spec := specs[slices.IndexFunc(specs, func(spec v1alpha1.AdditionalService) bool { return spec.Name == s.To.Name })]
		want := fleet.Service(a.want, fleet.Installation{Cloud: a.from.Status.Cloud}, spec, s.To)
		findings.Obstacles = append(findings.Obstacles, takeover.AdoptionObstacles(a.want, s, want, site.services)...)
		findings.Warnings = append(findings.Warnings, s.Warnings...)
	}
	if err := site.checkDependencies(ctx, &findings, false); err != nil {
		return nil, err
	}
	// Risks block an adoption too. There is no --force, since the operator would stop for them anyway.
	a.Obstacles = append([]string{}, slices.Compact(slices.Concat(findings.Obstacles, findings.Risks))...)
	a.Warnings = append([]string{}, slices.Compact(findings.Warnings)...)
	a.Patch, err = client.MergeFrom(a.from).Data(a.want)
	return a, err
}

// describe adds a Service to the wanted spec, unless the spec names it already.
func (a *Adoption) describe(service *corev1.Service, isMain, isAlone bool) {
	spec := &a.want.Spec
	switch described := takeover.Describe(a.want, service); {
	case slices.ContainsFunc(spec.Services(), func(named v1alpha1.AdditionalService) bool { return named.Name == service.Name }):
	case isMain:
		if isAlone {
			described.StreamPorts = nil // With a single Service, all of the spec's streams belong to it.
		}
		spec.Service = described.Service
		spec.LoadBalancerAnnotations = described.Annotations
		spec.LoadBalancerSourceRanges = described.LoadBalancerSourceRanges
	default:
		spec.AdditionalServices = append(spec.AdditionalServices, described)
	}
}

// Blocked reports whether the adoption has obstacles.
func (a *Adoption) Blocked() bool { return len(a.Obstacles) > 0 }

// DryRun has the API server validate the change without making it.
func (a *Adoption) DryRun(ctx context.Context) error {
	return a.client.Patch(ctx, a.want.DeepCopy(), client.MergeFrom(a.from), client.DryRunAll)
}

// Apply changes the spec, and waits for the operator to carry it out. Whatever blocks the operator becomes an obstacle.
func (a *Adoption) Apply(ctx context.Context, progress func(stage string)) error {
	live := a.want.DeepCopy()
	if err := a.client.Patch(ctx, live, client.MergeFrom(a.from)); err != nil {
		return err
	}
	generation, deadline, said := live.Generation, time.Now().Add(endpointsTimeout), ""
	return wait.PollUntilContextCancel(ctx, time.Second/2, true, func(ctx context.Context) (bool, error) {
		if err := a.client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return false, err
		}
		switch c := meta.FindStatusCondition(live.Status.Conditions, v1alpha1.ConditionAddressOwned); {
		case c == nil || c.ObservedGeneration < generation:
			if time.Now().After(deadline) {
				return false, errors.New("the fleet's spec was changed, but the operator has not acted on it; check that the operator is running, and run: kubectl describe tide " + a.Fleet)
			}
		case c.Status == metav1.ConditionTrue:
			a.Applied = true
		case c.Status == metav1.ConditionFalse:
			a.Obstacles = append(a.Obstacles, c.Message+" (spec.takeover is now Adopt, so the operator will continue once this is fixed)")
		case c.Message != said:
			said = c.Message
			progress(said)
		}
		return a.Applied || len(a.Obstacles) > 0, nil
	})
}

// WriteText prints the change, and what became of it.
func (a *Adoption) WriteText(w io.Writer) error {
	var out printable.Lines
	patch, err := yaml.JSONToYAML(a.Patch)
	if err != nil {
		return fmt.Errorf("printing the change: %w", err)
	}
	if string(a.Patch) != "{}" {
		out.Addf("The change to NginxIngressController %s (null removes a field):", a.Fleet)
		for line := range strings.Lines(string(patch)) {
			out.Addf("    %s", strings.TrimSuffix(line, "\n"))
		}
	}
	for _, address := range a.Addresses {
		out.Addf("The address stays %s.", address)
	}
	addFindings(&out, a.Warnings, a.Obstacles)
	if a.Applied {
		out.Addf("The fleet owns its Services and its IngressClass. If you keep its manifest in a file, make the same change there.")
	} else {
		out.Addf("Nothing was adopted.")
	}
	return out.Print(w)
}
