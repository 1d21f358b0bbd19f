// Package migrate writes the NginxIngressController for a controller that runs today, and lists what it could not
// carry over. It is pure.
package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// ReplacesAnnotation on a fleet names the old controller's Service, which a cut-over takes.
const ReplacesAnnotation = "tidegate.dev/replaces-service"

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
}

// Fleet is what replaces one install.
type Fleet struct {
	From     string                           `json:"from"`
	Resource *v1alpha1.NginxIngressController `json:"resource"`
	// ConfigMaps are copies of those that the settings name, since the originals go when the old install does.
	ConfigMaps []*corev1.ConfigMap `json:"configMaps"`
	// NotCarried is what the fleet lacks, and Notes are the choices that were made for it.
	NotCarried []Note `json:"notCarried"`
	Notes      []Note `json:"notes"`

	spec *v1alpha1.NginxIngressControllerSpec
	// classless says that the old install serves the Ingresses that name no class.
	classless bool
}

// Note is about one setting of the old install.
type Note struct {
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
}

func newFleet(from, name, namespace string, shadow bool) *Fleet {
	resource := &v1alpha1.NginxIngressController{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: manifest.Fleet.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.NginxIngressControllerSpec{Namespace: namespace, Shadow: shadow, Config: map[string]string{}},
	}
	return &Fleet{From: from, Resource: resource, ConfigMaps: []*corev1.ConfigMap{}, NotCarried: []Note{}, Notes: []Note{}, spec: &resource.Spec}
}

func (f *Fleet) leave(setting, format string, args ...any) {
	f.NotCarried = append(f.NotCarried, Note{setting, fmt.Sprintf(format, args...)})
}

func (f *Fleet) note(setting, format string, args ...any) {
	f.Notes = append(f.Notes, Note{setting, fmt.Sprintf(format, args...)})
}

// Run finds the installs, and writes their fleets.
func Run(in Input) (*Result, error) {
	result := &Result{}
	for _, object := range in.All(manifest.AKSFleet) {
		f, err := fromAKS(in, object)
		if err != nil {
			return nil, err
		}
		result.Fleets = append(result.Fleets, f)
	}
	for _, object := range slices.Concat(in.All(manifest.Deployment), in.All(manifest.DaemonSet)) {
		old, err := fromWorkload(in, object)
		if err != nil {
			return nil, err
		} else if old != nil {
			result.Fleets = append(result.Fleets, old.convert(in.Shadow))
		}
	}
	if len(in.Values) > 0 {
		old, err := fromValues(in)
		if err != nil {
			return nil, err
		}
		result.Fleets = append(result.Fleets, old.convert(in.Shadow))
	}
	if len(result.Fleets) == 0 {
		return nil, errors.New("found nothing to migrate; give ingress-nginx's Deployment with its ConfigMaps and Service, its Helm values, or AKS's NginxIngressController")
	}
	var classes []string
	result.Fleets = slices.DeleteFunc(result.Fleets, func(f *Fleet) bool {
		classes = append(classes, f.Resource.Class())
		return in.Class != "" && f.Resource.Class() != in.Class
	})
	if len(result.Fleets) == 0 {
		return nil, fmt.Errorf("no install serves the class %q; choose from %s", in.Class, strings.Join(classes, ", "))
	}
	for i, f := range result.Fleets {
		if slices.ContainsFunc(result.Fleets[:i], func(other *Fleet) bool { return other.Resource.Name == f.Resource.Name }) {
			f.Resource.Name += fmt.Sprint("-", i+1)
		}
		if err := f.review(in); err != nil {
			return nil, fmt.Errorf("the fleet for %s would be refused: %w", f.From, err)
		}
	}
	return result, nil
}

// translate has the API server's rules and the translator look at the fleet, with no Ingress.
func (f *Fleet) translate() (*preview.Routes, error) {
	set := manifest.NewSet()
	for _, value := range f.objects() {
		data, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		objects, faults := manifest.FromJSON(data)
		if len(faults) > 0 {
			return nil, faults[0]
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
	f.meetNeeds(in, routes.Fleet)
	if routes, err = f.translate(); err != nil {
		return err
	}
	for _, p := range routes.Problems(routes.Object) {
		if p.Effect == problem.Same || p.Effect == problem.Differs {
			f.note(p.Field, "%s; %s", p.Reason, p.Fix)
		} else {
			f.leave(p.Field, "%s; %s", p.Reason, p.Fix)
		}
	}
	if f.spec.Namespace != v1alpha1.DefaultNamespace {
		f.note("spec.namespace", "a Service selects pods only in its own namespace; add %s to the Tidegate chart's fleetNamespaces", f.spec.Namespace)
	}
	return nil
}

func (f *Fleet) objects() []any {
	objects := []any{f.Resource}
	for _, configMap := range f.ConfigMaps {
		objects = append(objects, configMap)
	}
	return objects
}

// Remarks gives the notes as lines that start with prefix.
func (f *Fleet) Remarks(prefix string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%sFleet %s, from %s.\n", prefix, f.Resource.Name, printable.Text(f.From))
	section := func(title string, notes []Note) {
		if len(notes) > 0 {
			fmt.Fprintf(&out, "%s%s\n", prefix, title)
		}
		for _, note := range notes {
			fmt.Fprintf(&out, "%s  - %s\n", prefix, printable.Text(note.Setting+": "+note.Reason))
		}
	}
	section("Not carried over:", f.NotCarried)
	section("Notes:", f.Notes)
	return out.String()
}

// WriteYAML writes objects for "kubectl apply", with the notes as comments.
func (r *Result) WriteYAML(w io.Writer) error {
	var documents []string
	for _, f := range r.Fleets {
		comment := f.Remarks("# ")
		for _, object := range f.objects() {
			text, err := yaml.Marshal(object)
			if err != nil {
				return err
			}
			documents, comment = append(documents, comment+string(text)), ""
		}
	}
	_, err := io.WriteString(w, strings.Join(documents, "---\n"))
	return err
}
