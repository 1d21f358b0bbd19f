package check

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/problem"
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
	// NotLoaded says why the configuration could not be tested with NGINX. It is empty if it was tested.
	NotLoaded string `json:"notLoaded,omitempty"`

	// fleetFails says that a fleet's setting is a configuration error, or is a guard that will not work as before.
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
	// Gateway is NAMESPACE/NAME if this is a Gateway's own fleet, which has no class.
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
			"hostSharing: Open lets any namespace use any host; to avoid that, bind whole domains, such as *.example.com.", preview.MaxBindings))
	}
	if len(needs.HostBindings) > 0 {
		need.Notes = append(need.Notes, "Namespaces that share a host trust each other, so leave out any that should not be there.")
		if f.Resource != nil && len(f.Resource.Spec.HostBindings) > 0 {
			need.Notes = append(need.Notes, "Include the fleet's existing hostBindings, since a patch replaces the whole list.")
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

// ChangedSettings counts the findings in fleets' settings that may change the responses of any Ingress.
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
