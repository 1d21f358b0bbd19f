package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// removed gives the release of Kubernetes that stopped serving a version.
	removed = map[string]string{"extensions/v1beta1": "1.22", "networking.k8s.io/v1beta1": "1.22", "discovery.k8s.io/v1beta1": "1.25"}
	// knownKinds are all the kinds that commands look for.
	knownKinds = []schema.GroupKind{Ingress, IngressClass, Service, EndpointSlice, Secret, ConfigMap, Namespace, Deployment, DaemonSet, Autoscaler, Fleet, AKSFleet, Parameters}
	// besideIngress are the other kinds of its group.
	besideIngress = []string{"NetworkPolicy", "IPAddress", "ServiceCIDR"}

	validKind       = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)
	validAPIVersion = regexp.MustCompile(`^([-.a-z0-9]+/)?[-a-z0-9]+$`)
)

// checkKind finds a misspelt kind or apiVersion, which would otherwise make an object pass for an unrelated one.
func (o *Object) checkKind(apiVersion string) []Problem {
	switch known := slices.Contains(knownKinds, o.GroupKind); {
	case known && (typed[o.GroupKind] == nil || o.Version == "v1"):
		return nil
	case !validKind.MatchString(o.Kind):
		return []Problem{o.Faultf("kind", "%q is not a kind; write letters only, such as Ingress", o.Kind)}
	case !validAPIVersion.MatchString(apiVersion):
		return []Problem{o.Faultf("apiVersion", "%q is not an API version; write one such as networking.k8s.io/v1", apiVersion)}
	}
	if problems, concerned := o.checkGatewayKind(apiVersion); concerned {
		return problems
	}
	for _, kind := range knownKinds {
		want := kind.WithVersion("v1").GroupVersion().String()
		switch {
		case !strings.EqualFold(kind.Kind, o.Kind):
		case o.Group == kind.Group && o.Kind != kind.Kind:
			return []Problem{o.Faultf("kind", "kinds are case-sensitive; write %q", kind.Kind)}
		case typed[kind] == nil:
		case removed[apiVersion] != "":
			return []Problem{o.Faultf("apiVersion", `%s was removed in Kubernetes %s; convert the object to %s, as with "kubectl convert"`, apiVersion, removed[apiVersion], want)}
		case !strings.Contains(o.Group, ".") || o.Group == kind.Group || o.Group == Ingress.Group: // Any other group is someone's CRD.
			return []Problem{o.Faultf("apiVersion", "Kubernetes has no %s in %q; write %q", kind.Kind, apiVersion, want)}
		}
	}
	if o.Group == Fleet.Group || o.Kind == Fleet.Kind || o.Kind == Ingress.Kind || o.Group == Ingress.Group && !slices.Contains(besideIngress, o.Kind) {
		problem := o.Faultf("kind", "skipped: Tidegate does not know the kind %s in %s; check the spelling of both", o.Kind, apiVersion)
		problem.Warning = true
		return []Problem{problem}
	}
	return nil
}

// embeddedName finds the names of embedded Go types, which the library puts into a field's path.
var embeddedName = regexp.MustCompile(`\b[A-Z]\w*\.`)

// typeProblem explains why the object's JSON does not fit a Go type.
func (o *Object) typeProblem(err error) Problem {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return Problem{Position: o.Position, Message: fmt.Sprintf("%s: %v", o, err)}
	}
	field := embeddedName.ReplaceAllString(mismatch.Field, "")
	found, _, _ := strings.Cut(mismatch.Value, " ")
	reason := fmt.Sprintf("this value reads as %s, where %s is needed", jsonTypes[found], describe(mismatch.Type))
	if mismatch.Type.Kind() == reflect.String && (found == "bool" || found == "number") {
		reason += "; put it in quotes"
	}
	if found == "string" && describe(mismatch.Type) != jsonTypes["object"] && describe(mismatch.Type) != jsonTypes["array"] {
		reason += "; write it without quotes"
	}
	var members map[string]any
	if decoder := json.NewDecoder(bytes.NewReader(o.JSON)); mismatch.Type.Kind() == reflect.String && seek(decoder, field) && decoder.Decode(&members) == nil {
		// In a map of strings, such as the annotations, the library does not say which key it was.
		if key, ok := firstNotText(members); ok {
			return o.Faultf(field+"["+key+"]", "%s", reason)
		}
	}
	return Problem{Position: o.at(mismatch.Offset), Message: fmt.Sprintf("%s: %s: %s", o, field, reason)}
}

func seek(decoder *json.Decoder, field string) bool {
	found := true
	for found && field != "" {
		field, found = descend(decoder, field)
	}
	return found
}

func firstNotText(members map[string]any) (first string, found bool) {
	for key, value := range members {
		if _, text := value.(string); !text && value != nil && (!found || key < first) {
			first, found = key, true
		}
	}
	return first, found
}

var jsonTypes = map[string]string{"bool": "a boolean", "number": "a number", "string": "text", "array": "a list", "object": "a mapping"}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return jsonTypes["string"]
	case reflect.Bool:
		return jsonTypes["bool"]
	case reflect.Slice:
		return jsonTypes["array"]
	case reflect.Map, reflect.Struct:
		return jsonTypes["object"]
	default:
		return "a whole number"
	}
}
