package explain

import (
	"cmp"
	"fmt"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/route"
)

// Setting is a limit that gives requests an error.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// From says where it is set.
	From string `json:"from"`
	// Status and Cause are what a request gets at the limit.
	Status int        `json:"status"`
	Cause  live.Cause `json:"cause"`
}

func (s Setting) String() string {
	return fmt.Sprintf("%s is %s, from %s (%d if exceeded)", s.Name, s.Value, s.From, s.Status)
}

// settingsOf takes the values from the pods, and only their origin from the input.
func settingsOf(limits live.Limits, source route.Ref, in preview.Input, fleetName string) (settings []Setting) {
	annotations, fleet := annotationsOf(in, source), preview.Fleet{}
	if obj := in.Get(manifest.Key{GroupKind: manifest.Fleet, Name: fleetName}); obj != nil || fleetName == "" {
		in.FleetName = fleetName
		if fleets, _ := in.Declared(); len(fleets) > 0 {
			fleet = fleets[0]
		}
	}
	add := func(name, value string, status int, cause live.Cause) {
		from := "the fleet's spec.config or the default"
		if _, set := annotations[fleet.AnnotationPrefix()+name]; set {
			from = "the annotation on " + source.String()
		} else if _, set := cmp.Or(fleet.Resource, &v1alpha1.NginxIngressController{}).Spec.Config[name]; set {
			from = "the fleet's spec.config"
		} else if fleet.Resource != nil {
			from = "the default"
		}
		settings = append(settings, Setting{name, value, from, status, cause})
	}
	if limits.MaxBody > 0 {
		add("proxy-body-size", size(limits.MaxBody), 413, live.BodyTooLarge)
	}
	add("proxy-buffer-size", size(limits.HeaderBuffer), 502, live.InvalidResponse)
	add("proxy-connect-timeout", millis(limits.Timeouts.Connect), 504, live.ConnectTimeout)
	deadlines := []struct {
		name   string
		millis int
	}{{"timeouts.request", limits.Deadlines.Request}, {"timeouts.backendRequest", limits.Deadlines.Attempt}}
	for _, d := range deadlines {
		if d.millis > 0 {
			settings = append(settings, Setting{d.name, millis(d.millis), "the rule of " + source.String(), 504, live.ResponseTimeout})
		}
	}
	if limits.Deadlines == (route.Deadlines{}) {
		add("proxy-read-timeout", millis(limits.Timeouts.Read), 504, live.ResponseTimeout)
		if limits.Timeouts.Send != limits.Timeouts.Read {
			add("proxy-send-timeout", millis(limits.Timeouts.Send), 504, live.ResponseTimeout)
		}
	}
	return settings
}

func annotationsOf(in preview.Input, source route.Ref) map[string]string {
	if isRoute(source) {
		if obj := in.GatewayObject(source); obj != nil {
			return obj.GetAnnotations()
		}
	} else if ingress := ingressOf(in, source); ingress != nil {
		return ingress.Annotations
	}
	return nil
}

func ingressOf(in preview.Input, source route.Ref) *networkingv1.Ingress {
	if obj := in.Get(manifest.Key{GroupKind: manifest.Ingress, Namespace: source.Namespace, Name: source.Name}); obj != nil && !isRoute(source) {
		return obj.Value.(*networkingv1.Ingress)
	}
	return nil
}

func size(bytes route.Size) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%dm", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%dk", bytes>>10)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

func millis(n int) string {
	return fmt.Sprintf("%g s", (time.Duration(n) * time.Millisecond).Seconds())
}
