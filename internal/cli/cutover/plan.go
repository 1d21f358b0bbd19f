// Package cutover points an old controller's Service at a fleet's pods, so that the address stays, points it back,
// or has the fleet adopt it.
package cutover

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// Request names what to switch.
type Request struct {
	Fleet string
	// Service is in the fleet's namespace. By default it is the one that the fleet replaces.
	Service string
	// Namespace, if set, is where the user expects that to be.
	Namespace string
	Back      bool
	// Force continues in spite of risks, which are the obstacles that lose no traffic right away.
	Force bool
}

// Plan is what a switch changes. Its JSON is a public format.
type Plan struct {
	Fleet     string   `json:"fleet"`
	Namespace string   `json:"namespace"`
	Service   string   `json:"service"`
	Addresses []string `json:"addresses"`
	Changes   []Change `json:"changes"`
	// Obstacles keep the plan from being applied, and Warnings do not.
	Obstacles []string `json:"obstacles"`
	Warnings  []string `json:"warnings"`
	Applied   bool     `json:"applied"`

	request Request
	client  client.Client
	timeout time.Duration
	// others are the old controller's Services that are still to be switched.
	others                 []string
	resource, wantResource *v1alpha1.NginxIngressController
	change                 *takeover.Switch
}

// Blocked reports whether the plan has obstacles.
func (p *Plan) Blocked() bool { return len(p.Obstacles) > 0 }

// Change is a change to one field.
type Change struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// NewClient makes a client that knows the kinds that a switch touches.
func NewClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, discoveryv1.AddToScheme, networkingv1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme, FieldOwner: "tidegate-cutover"})
}

// Prepare looks at the cluster and changes nothing.
func Prepare(ctx context.Context, c client.Client, request Request) (*Plan, error) {
	p := &Plan{Fleet: request.Fleet, Changes: []Change{}, request: request, client: c, timeout: endpointsTimeout}
	site, err := readSite(ctx, c, request.Fleet)
	if err != nil {
		return nil, err
	}
	p.resource = site.resource
	p.wantResource = site.resource.DeepCopy()
	p.Namespace = site.namespace
	if request.Namespace != "" && request.Namespace != p.Namespace {
		return nil, fmt.Errorf("the fleet runs in namespace %s, and a Service can select pods only in its own namespace; create a fleet with spec.namespace: %s", p.Namespace, request.Namespace)
	}
	p.Service = cmp.Or(request.Service, site.mainService())
	service := site.services[p.Service]
	switch {
	case p.Service == "" || p.Service == fleet.Name(p.resource):
		return nil, fmt.Errorf("the old controller's Service is not known; name it with --service (it must be in namespace %s)", p.Namespace)
	case service == nil:
		return nil, fmt.Errorf("there is no Service %s in the fleet's namespace %s; the Service and the fleet must be in the same namespace", p.Service, p.Namespace)
	case request.Back && fleet.Owns(p.resource, service):
		return nil, fmt.Errorf("the fleet has adopted the Service %s; to give it back, set the fleet's spec.takeover to Return", p.Service)
	}
	p.Addresses = addressesOf(service)
	plan := p.planForward
	if request.Back {
		plan = p.planBack
	}
	if err := plan(ctx, site, service); err != nil {
		return nil, err
	}
	p.Obstacles, p.Warnings = classify(p.change.Findings, request.Force)
	for _, sibling := range takeover.Siblings(service, site.services) {
		if !maps.Equal(sibling.Spec.Selector, p.change.To.Spec.Selector) {
			p.others = append(p.others, sibling.Name)
		}
	}
	p.listChanges()
	return p, nil
}

func (p *Plan) planForward(ctx context.Context, site *site, service *corev1.Service) (err error) {
	if p.change, err = takeover.Forward(ctx, p.client, p.resource, service); err != nil || fleet.Owns(p.resource, service) {
		return err
	}
	spec := &p.wantResource.Spec
	if spec.Takeover == v1alpha1.TakeoverReturn {
		p.change.Obstacles = append(p.change.Obstacles, "the fleet's spec.takeover is Return, so the operator would undo the cut-over; remove that field, and set spec.shadow to true")
	}
	spec.Shadow, spec.UseExistingIngressClass = false, spec.Shadow || spec.UseExistingIngressClass
	// spec.service.name already publishes the Service's address. A second Service, such as an internal one, leaves the published address alone.
	if spec.PublishService == nil && spec.Service.Name == "" {
		spec.PublishService = &v1alpha1.ObjectReference{Namespace: p.Namespace, Name: p.Service}
	}
	return site.checkDependencies(ctx, &p.change.Findings, true)
}

func (p *Plan) planBack(ctx context.Context, site *site, service *corev1.Service) (err error) {
	if p.change, err = takeover.Back(ctx, p.client, p.resource, service); err != nil || p.change.Record == nil {
		return err
	}
	spec := &p.wantResource.Spec
	if spec.Takeover == v1alpha1.TakeoverAdopt {
		p.change.Obstacles = append(p.change.Obstacles, "the fleet's spec.takeover is Adopt, so the operator would take the Service again; set it to Return instead")
	}
	isLast := !slices.ContainsFunc(slices.Collect(maps.Values(site.services)), func(other *corev1.Service) bool {
		record, _ := takeover.RecordOf(other)
		return other != service && record != nil && record.Fleet == p.Fleet
	})
	if site.mainService() == p.Service || isLast {
		if spec.PublishService != nil && spec.PublishService.Name == p.Service {
			spec.PublishService = nil
		}
		// The record of a Service that was cut over second says that the fleet had left shadow already.
		if p.change.Record.Shadow || spec.Service.Name != "" {
			spec.Shadow, spec.UseExistingIngressClass = true, false
		}
	}
	return nil
}

func (p *Plan) listChanges() {
	add := func(object, field string, from, to any) {
		if change := (Change{object, field, fmt.Sprint(from), fmt.Sprint(to)}); change.From != change.To {
			p.Changes = append(p.Changes, change)
		}
	}
	service, resource := "Service "+p.Namespace+"/"+p.Service, "NginxIngressController "+p.Fleet
	was, will := p.change.From, p.change.To
	add(service, "spec.selector", labels.Set(was.Spec.Selector), labels.Set(will.Spec.Selector))
	for i, port := range was.Spec.Ports {
		add(service, fmt.Sprintf("spec.ports[%d].targetPort", i), &port.TargetPort, &will.Spec.Ports[i].TargetPort)
	}
	for _, key := range slices.Sorted(maps.Keys(takeover.WithoutBookkeeping(will.Annotations))) {
		add(service, "metadata.annotations["+key+"]", was.Annotations[key], will.Annotations[key])
	}
	published := func(spec v1alpha1.NginxIngressControllerSpec) string {
		if spec.PublishService == nil {
			return "none"
		}
		return spec.PublishService.Namespace + "/" + spec.PublishService.Name
	}
	from, to := p.resource.Spec, p.wantResource.Spec
	add(resource, "spec.shadow", from.Shadow, to.Shadow)
	add(resource, "spec.useExistingIngressClass", from.UseExistingIngressClass, to.UseExistingIngressClass)
	add(resource, "spec.publishService", published(from), published(to))
}

// WriteText prints the plan, and what became of it.
func (p *Plan) WriteText(w io.Writer) error {
	var out printable.Lines
	for i, change := range p.Changes {
		if i == 0 || p.Changes[i-1].Object != change.Object {
			out.Addf("%s", change.Object)
		}
		out.Addf("    %s: %s -> %s", change.Field, change.From, change.To)
	}
	for _, address := range p.Addresses {
		out.Addf("The address stays %s.", address)
	}
	addFindings(&out, p.Warnings, p.Obstacles)
	switch {
	case len(p.Changes) == 0 && p.request.Back:
		out.Addf("The Service is not cut over, so there is nothing to undo.")
	case len(p.Changes) == 0:
		out.Addf("The fleet already has this Service.")
	case !p.Applied:
		out.Addf("Nothing was changed.")
	case p.request.Back:
		out.Addf("New connections reach the old controller again. Open ones stay with the fleet until they close.")
	default:
		out.Addf("New connections reach the fleet. Open ones stay with the old controller until they close.")
		out.Addf("To undo: tidegate cutover %s --service %s --back", p.Fleet, p.Service)
		out.Addf("To finish, so that the fleet's spec controls this Service: tidegate adopt %s", p.Fleet)
	}
	for _, other := range p.others {
		out.Addf("The Service %s has to be switched separately: run the same command with --service %[1]s.", other)
	}
	return out.Print(w)
}
