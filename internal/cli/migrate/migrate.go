// Package migrate writes the NginxIngressController for a controller that runs today, and lists what it could not
// carry over. It is pure.
package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Input is what runs today.
type Input struct {
	*manifest.Set
	// Live means that the objects came from a cluster, and Partial that some of its Ingresses or Services could not be listed.
	Live, Partial bool
	// Values are files of ingress-nginx's Helm values. As for Helm, a later one goes over an earlier one.
	Values []*manifest.Object
	// Release is the name of their Helm release.
	Release string
	// Namespace is that of the release, or of AKS's operator.
	Namespace string
	// Class, if set, leaves out the installs that serve another.
	Class string
	// Shadow is for a fleet that will run beside the old controller.
	Shadow bool
}

// Result has a fleet for each install. Its JSON is a public format.
type Result struct {
	Fleets []*Fleet `json:"fleets"`
	// ExternalDNS has a release of external-dns's chart for each of AKS's resources of that kind.
	ExternalDNS []*ExternalDNS `json:"externalDNS,omitempty"`
}

// Fleet is what replaces one install.
type Fleet struct {
	From     string                           `json:"from"`
	Resource *v1alpha1.NginxIngressController `json:"resource"`
	// ConfigMaps are copies of those that the settings name, since the originals go when the old install does.
	ConfigMaps []*corev1.ConfigMap `json:"configMaps"`
	// DefaultBackend is a copy too, of the one that the old install brought.
	DefaultBackend *DefaultBackend `json:"defaultBackend,omitempty"`
	remarks

	spec *v1alpha1.NginxIngressControllerSpec
	// classless says that the old install serves the Ingresses that name no class.
	classless bool
	unfilled  placeholders
}

func newFleet(from, name, namespace string, shadow bool) *Fleet {
	resource := &v1alpha1.NginxIngressController{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: manifest.Fleet.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.NginxIngressControllerSpec{Namespace: namespace, Shadow: shadow, Config: map[string]string{}},
	}
	return &Fleet{From: from, Resource: resource, ConfigMaps: []*corev1.ConfigMap{}, remarks: remarks{[]Note{}, []Note{}}, spec: &resource.Spec}
}

// Run finds the installs, and writes their fleets.
func Run(in Input) (*Result, error) {
	installs, err := findInstalls(in)
	if err != nil {
		return nil, err
	}
	result := &Result{Fleets: []*Fleet{}}
	if result.ExternalDNS, err = externalDNS(in); err != nil {
		return nil, err
	}
	if len(installs)+len(result.ExternalDNS) == 0 {
		return nil, errors.New("found nothing to migrate; give ingress-nginx's Deployment with its ConfigMaps and Service, its Helm values, " +
			"its HelmRelease or Application, or AKS's NginxIngressController")
	}
	var classes, names []string
	for _, old := range installs {
		classes = append(classes, old.class)
		if in.Class != "" && old.class != in.Class {
			continue
		}
		if slices.Contains(names, old.Resource.Name) {
			old.Resource.Name += fmt.Sprint("-", len(names)+1)
		}
		names = append(names, old.Resource.Name)
		old.convert()
		old.noteMesh(in)
		err := old.review(in)
		if err != nil {
			return nil, fmt.Errorf("the fleet for %s would be rejected: %w", old.From, err)
		}
		f, err := old.unfilled.restore(old.Fleet)
		if err != nil {
			return nil, err
		}
		result.Fleets = append(result.Fleets, f)
	}
	if len(result.Fleets) == 0 && len(installs) > 0 {
		return nil, fmt.Errorf("no installation serves the class %q; choose from %s", in.Class, strings.Join(classes, ", "))
	}
	return result, nil
}

func findInstalls(in Input) (installs []*install, err error) {
	add := func(old *install, readErr error) {
		err = cmp.Or(err, readErr)
		if readErr == nil && old != nil {
			installs = append(installs, old)
		}
	}
	for _, object := range in.All(manifest.AKSFleet) {
		add(fromAKS(in, object))
	}
	for _, object := range slices.Concat(in.All(manifest.Deployment), in.All(manifest.DaemonSet)) {
		add(fromWorkload(in, object))
	}
	running := slices.Clone(installs)
	all, readErr := releases(in)
	add(nil, readErr)
	for _, r := range all {
		old, readErr := fromValues(in, r)
		// A release's objects say more than its values do.
		if !slices.ContainsFunc(running, func(other *install) bool { return other.name == old.name && other.spec.Namespace == old.spec.Namespace }) {
			add(old, readErr)
		}
	}
	if len(installs) == 0 && !in.Live {
		installs = fromConfigMaps(in)
	}
	return installs, err
}

// translate has the API server's rules and the translator look at the fleet, with no Ingress.
func (f *Fleet) translate() (*preview.Routes, error) {
	set := manifest.NewSet()
	for _, value := range f.objects() {
		data, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		objects, problems := manifest.FromJSON(data)
		if len(problems) > 0 {
			return nil, problems[0]
		}
		set.Put(objects[0])
	}
	all, err := preview.Input{Set: set}.Translate()
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// review adds what the Ingresses need, and lists the settings that do not work. Those stay in the fleet, where
// "tidegate check" keeps showing them.
func (f *Fleet) review(in Input) error {
	routes, err := f.translate()
	if err != nil {
		return err
	}
	if _, err := fleet.Objects(f.Resource, fleet.Installation{Namespace: v1alpha1.DefaultNamespace}, nil); err != nil {
		return err
	}
	f.meetNeeds(in, routes.Fleet)
	if routes, err = f.translate(); err != nil {
		return err
	}
	for _, p := range routes.Problems(routes.Object) {
		switch {
		case marker.MatchString(p.Reason): // The placeholder has a note of its own.
		case p.Effect == problem.Same || p.Effect == problem.Differs:
			f.note(p.Field, "%s; %s", p.Reason, p.Fix)
		default:
			f.notCarried(p.Field, "%s; %s", p.Reason, p.Fix)
		}
	}
	if f.spec.Namespace != v1alpha1.DefaultNamespace {
		f.note("spec.namespace", "the fleet runs in the old controller's namespace, since a Service can select pods only in its own; add %s to the Tidegate chart's fleetNamespaces", f.spec.Namespace)
	}
	return nil
}

func (f *Fleet) objects() []fleet.Object {
	objects := []fleet.Object{f.Resource}
	for _, configMap := range f.ConfigMaps {
		objects = append(objects, configMap)
	}
	if f.DefaultBackend != nil {
		objects = append(objects, f.DefaultBackend.Deployment, f.DefaultBackend.Service)
	}
	return objects
}
