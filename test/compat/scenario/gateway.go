package scenario

import (
	"cmp"
	"maps"
)

// Object is short for a manifest of Gateway API. Its annotations lack their prefix.
type Object struct {
	Kind, Name, Namespace string
	// Day is that of its creation, where age matters.
	Day         int
	Annotations map[string]any
	Spec        map[string]any `yaml:",inline"`
}

// Manifest fills in what the object leaves out. It shares no map or list with the object.
func (o Object) Manifest() map[string]any {
	kind, spec, edge := cmp.Or(o.Kind, "HTTPRoute"), tree{}, tree{"name": "edge", "namespace": "default"}
	switch kind {
	case "Gateway":
		spec["gatewayClassName"] = "tidegate"
	case "ListenerSet":
		spec["parentRef"] = edge
	case "HTTPRoute", "GRPCRoute", "TLSRoute":
		spec["hostnames"] = []any{o.Name + ".example.com"}
		fallthrough
	case "TCPRoute", "UDPRoute":
		spec["parentRefs"] = []any{edge}
	}
	maps.Copy(spec, o.Spec)
	metadata := tree{"name": quoted(o.Name), "namespace": cmp.Or(o.Namespace, "default"), "annotations": texts(AnnotationPrefix, o.Annotations)}
	if o.Day > 0 {
		metadata["creationTimestamp"] = created(o.Day)
	}
	return object("gateway.networking.k8s.io/v1", kind, metadata, tree{"spec": expand("", spec)})
}

// expand copies the value of a key, in which a name alone among backendRefs stands for port 80 of that Service.
func expand(key string, value any) any {
	switch value := value.(type) {
	case tree:
		out := tree{}
		for key, part := range value {
			out[key] = expand(key, part)
		}
		return out
	case []any:
		out := []any{}
		for _, part := range value {
			out = append(out, expand(key, part))
		}
		return out
	case string:
		if key == "backendRefs" {
			return tree{"name": value, "port": 80}
		}
		return quoted(value)
	}
	return value
}
