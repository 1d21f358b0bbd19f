// Package cutover points an old controller's Service at a fleet's pods, so that the address stays, and points it back.
package cutover

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/migrate"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// beforeAnnotation on a Service that has been cut over holds the way back.
const beforeAnnotation = "tidegate.dev/before-cutover"

// before is what a cut-over changed.
type before struct {
	Fleet    string            `json:"fleet"`
	Shadow   bool              `json:"shadow"`
	Selector map[string]string `json:"selector"`
	// TargetPorts are by "PORT/PROTOCOL".
	TargetPorts map[string]intstr.IntOrString `json:"targetPorts"`
}

func portKey(port corev1.ServicePort) string { return fmt.Sprintf("%d/%s", port.Port, port.Protocol) }

// Request names what to switch.
type Request struct {
	Fleet string
	// Service is in the fleet's namespace. By default it is the one that the fleet replaces.
	Service string
	// Namespace, if set, is where the user expects that to be.
	Namespace string
	Back      bool
	// Force turns into warnings the obstacles that lose no traffic at once.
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

	request                Request
	client                 client.Client
	patience               time.Duration
	resource, wantResource *v1alpha1.NginxIngressController
	service, wantService   *corev1.Service
}

// Change is to one field.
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
	p := &Plan{
		Fleet: request.Fleet, Addresses: []string{}, Changes: []Change{}, Obstacles: []string{}, Warnings: []string{},
		request: request, client: c, patience: endpointsPatience, resource: &v1alpha1.NginxIngressController{}, service: &corev1.Service{},
	}
	if err := c.Get(ctx, client.ObjectKey{Name: request.Fleet}, p.resource); err != nil {
		return nil, err
	}
	published := cmp.Or(p.resource.Spec.PublishService, &v1alpha1.ObjectReference{})
	p.Service = cmp.Or(request.Service, published.Name, p.resource.Annotations[migrate.ReplacesAnnotation])
	p.Namespace = cmp.Or(p.resource.Spec.Namespace, cmp.Or(p.resource.Status.Deployment, &v1alpha1.ObjectReference{}).Namespace, v1alpha1.DefaultNamespace)
	if request.Namespace != "" && request.Namespace != p.Namespace {
		return nil, fmt.Errorf("the fleet is in the namespace %s, and a Service selects pods only in its own; make a fleet with spec.namespace: %s", p.Namespace, request.Namespace)
	}
	if p.Service == "" || p.Service == fleet.Name(p.resource) {
		return nil, fmt.Errorf("name the old controller's Service, in the namespace %s, with --service", p.Namespace)
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.Service}, p.service); err != nil {
		return nil, fmt.Errorf("in the fleet's namespace %s, the only one in which a Service can select its pods: %w", p.Namespace, err)
	}
	for _, address := range p.service.Status.LoadBalancer.Ingress {
		p.Addresses = append(p.Addresses, cmp.Or(address.IP, address.Hostname))
	}
	var was *before
	if text, switched := p.service.Annotations[beforeAnnotation]; switched {
		if err := json.Unmarshal([]byte(text), &was); err != nil || was == nil || len(was.Selector) == 0 {
			return nil, fmt.Errorf("the Service's annotation %s is damaged; remove it, and set the selector and target ports by hand", beforeAnnotation)
		} else if was.Fleet != p.Fleet {
			return nil, fmt.Errorf("the Service was cut over to the fleet %s; first run: tidegate cutover %[1]s --back", was.Fleet)
		}
	}
	p.wantResource, p.wantService = p.resource.DeepCopy(), p.service.DeepCopy()
	plan := p.planForward
	if request.Back {
		plan = p.planBack
	}
	if err := plan(ctx, was); err != nil {
		return nil, err
	}
	p.listChanges()
	return p, p.checkPods(ctx)
}

func (p *Plan) planForward(ctx context.Context, was *before) error {
	if len(p.service.Spec.Selector) == 0 {
		return fmt.Errorf("the Service %s has no selector to move", p.Service)
	}
	if !meta.IsStatusConditionTrue(p.resource.Status.Conditions, v1alpha1.ConditionAvailable) ||
		meta.IsStatusConditionFalse(p.resource.Status.Conditions, v1alpha1.ConditionRoutesCurrent) {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf("the fleet is not available with its current routes; see: tidegate status %s", p.Fleet))
	}
	if was == nil {
		was = &before{Fleet: p.Fleet, Shadow: p.resource.Spec.Shadow, Selector: p.service.Spec.Selector, TargetPorts: map[string]intstr.IntOrString{}}
		for _, port := range p.service.Spec.Ports {
			was.TargetPorts[portKey(port)] = port.TargetPort
		}
		text, err := json.Marshal(was)
		if err != nil {
			return err
		}
		p.wantService.Annotations = labels.Merge(p.service.Annotations, labels.Set{beforeAnnotation: string(text)})
	}
	p.wantService.Spec.Selector = fleet.Selector(p.resource)
	for i, port := range p.service.Spec.Ports {
		target, found := p.targetFor(port)
		if !found {
			p.Obstacles = append(p.Obstacles, fmt.Sprintf("the fleet serves nothing for the Service's port %s; add it to tcpServices or udpServices, or take it off the Service", portKey(port)))
		}
		p.wantService.Spec.Ports[i].TargetPort = target
	}
	spec := &p.wantResource.Spec
	spec.Shadow, spec.UseExistingIngressClass = false, spec.Shadow || spec.UseExistingIngressClass
	if spec.PublishService == nil { // A second Service, such as an internal one, leaves the published address alone.
		spec.PublishService = &v1alpha1.ObjectReference{Namespace: p.Namespace, Name: p.Service}
	}
	return p.checkKeepers(ctx)
}

// targetFor goes by what a port leads to before its number, since a balancer that ends TLS sends 443 to HTTP.
func (p *Plan) targetFor(port corev1.ServicePort) (intstr.IntOrString, bool) {
	streams := p.resource.Spec.TCPServices
	if port.Protocol == corev1.ProtocolUDP {
		streams = p.resource.Spec.UDPServices
	}
	if slices.ContainsFunc(streams, func(s v1alpha1.StreamService) bool { return s.Port == port.Port }) {
		return intstr.FromInt32(v1alpha1.PodPort(port.Port)), true
	}
	names := map[string]string{"http": "http", "80": "http", "8080": "http", "https": "https", "443": "https", "8443": "https"}
	if name := cmp.Or(names[port.TargetPort.String()], names[port.Name], names[fmt.Sprint(port.Port)]); name != "" && port.Protocol == corev1.ProtocolTCP {
		return intstr.FromString(name), true
	}
	return port.TargetPort, false
}

func (p *Plan) planBack(_ context.Context, was *before) error {
	if was == nil {
		return nil
	}
	delete(p.wantService.Annotations, beforeAnnotation)
	p.wantService.Spec.Selector = was.Selector
	for i, port := range p.service.Spec.Ports {
		if target, ok := was.TargetPorts[portKey(port)]; ok {
			p.wantService.Spec.Ports[i].TargetPort = target
		}
	}
	if spec := &p.wantResource.Spec; spec.PublishService != nil && spec.PublishService.Name == p.Service {
		spec.PublishService = nil
		if was.Shadow {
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
	add(service, "spec.selector", labels.Set(p.service.Spec.Selector), labels.Set(p.wantService.Spec.Selector))
	for i, port := range p.service.Spec.Ports {
		add(service, fmt.Sprintf("spec.ports[%d].targetPort", i), &port.TargetPort, &p.wantService.Spec.Ports[i].TargetPort)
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

// movesTraffic is false when a switch is run again.
func (p *Plan) movesTraffic() bool {
	return !maps.Equal(p.service.Spec.Selector, p.wantService.Spec.Selector)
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
	out.Gap()
	for _, warning := range p.Warnings {
		out.Addf("warning: %s", warning)
	}
	for _, obstacle := range p.Obstacles {
		out.Addf("obstacle: %s", obstacle)
	}
	out.Gap()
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
		out.Addf("Make the same changes to the fleet's file, if you keep one. To undo: tidegate cutover %s --service %s --back", p.Fleet, p.Service)
	}
	return out.Print(w)
}
