package annotation

import (
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// locate reads a reference. ingress-nginx wants the namespace written out in some annotations and not in others.
func (r *reader) locate(annotation string, kind string, needsNamespace bool) (object.Ref, bool) {
	text := r.String(annotation)
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, name = r.ingress.Namespace, text
	}
	switch {
	case !qualified && needsNamespace:
		r.RejectRequests(annotation, problem.InvalidValue, value.Quote(text)+" has no namespace", "write "+value.Quote(namespace+"/"+name))
	case namespace != r.ingress.Namespace && !r.fleet.config.Bool("allow-cross-namespace-resources"):
		r.RejectRequests(annotation, problem.NotAllowed, value.Quote(text)+" is in another namespace",
			"copy the "+kind+` to this namespace, or set allow-cross-namespace-resources to "true" in the fleet's spec.config`)
	default:
		return object.Ref{Kind: kind, Namespace: namespace, Name: name}, true
	}
	return object.Ref{}, false
}

func (r *reader) absent(annotation string, obj object.Ref) {
	if !r.fleet.assumePresent {
		r.RejectRequests(annotation, problem.MissingObject, obj.String()+" does not exist", "create it")
	}
}

// secret gives the data of the Secret that an annotation names. If it is not found, the reason is reported.
func (r *reader) secret(annotation string, needsNamespace bool) (data map[string][]byte, found bool) {
	obj, ok := r.locate(annotation, object.Secret, needsNamespace)
	if !ok {
		return nil, false
	}
	if secret := r.objects.Secret(obj.Namespace, obj.Name); secret != nil {
		return secret.Data, true
	}
	r.absent(annotation, obj)
	return nil, false
}

// eachEntry visits, in order, the entries of the ConfigMap that an annotation names. They become headers or their
// like, so each must have a plain name and be on one line.
func (r *reader) eachEntry(annotation string, needsNamespace bool, visit func(name, text string) *value.Problem) {
	if !r.Has(annotation) {
		return
	}
	obj, ok := r.locate(annotation, object.ConfigMap, needsNamespace)
	if !ok {
		return
	}
	configMap := r.objects.ConfigMap(obj.Namespace, obj.Name)
	if configMap == nil {
		r.absent(annotation, obj)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(configMap.Data)) {
		text := strings.TrimSpace(configMap.Data[name])
		invalid := value.CheckHeader(name, text)
		if invalid == nil {
			invalid = visit(name, text)
		}
		if invalid != nil {
			r.RejectRequests(annotation, problem.UnusableObject, "in "+obj.String()+", "+invalid.Reason, invalid.Fix)
		}
	}
}
