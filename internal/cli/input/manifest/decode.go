package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"
)

type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   *struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
}

// FromJSON reads an object or a list that came from a cluster.
func FromJSON(data []byte) ([]*Object, []Problem) {
	d := document{spent: &tally{}}
	d.add(&Object{JSON: data}, header{})
	return d.objects, d.problems
}

// add reads o.JSON, which is an object or a list of them. The items of an IngressList and its like may leave out the
// kind, which implied then gives.
func (d *document) add(o *Object, implied header) {
	if o.JSON[0] == 'n' { // An empty document.
		return
	}
	d.entries++
	d.spent.objects.Add(1)
	if o.File != "" && d.spent.exceeded() != nil {
		return
	}
	switch o.JSON[0] {
	case '[':
		d.hasContent = true
		d.addItems(o, "", header{})
		return
	case '{':
	default:
		d.report(Problem{Position: o.Position, Message: "this is not a Kubernetes object, which has an apiVersion, a kind and metadata"})
		return
	}
	d.hasContent = true
	h := implied
	err := strictjson.UnmarshalCaseSensitivePreserveInts(o.JSON, &h)
	group, version, grouped := strings.Cut(h.APIVersion, "/")
	if !grouped {
		group, version = "", group
	}
	o.GroupKind, o.Version = schema.GroupKind{Group: group, Kind: h.Kind}, version
	if h.Metadata != nil {
		o.Name = h.Metadata.Name
		if !ClusterScoped(o.GroupKind) {
			o.Namespace = cmp.Or(h.Metadata.Namespace, metav1.NamespaceDefault)
			o.unplaced = h.Metadata.Namespace == ""
		}
	}
	kind, isList := strings.CutSuffix(h.Kind, "List")
	switch {
	case h.Kind == "" && h.Metadata == nil:
		d.report(Problem{Position: o.Position, Warning: true, Skipped: o, Message: "skipped: this has no kind, so it is not a Kubernetes object"})
	case err != nil:
		d.report(o.typeProblem(err))
	case h.Kind == "" || h.APIVersion == "":
		d.report(Problem{Position: o.Position, Message: "this object lacks its apiVersion or its kind; add both"})
	case isList && o.Name == "":
		d.addItems(o, "items", header{APIVersion: h.APIVersion, Kind: kind})
	default:
		problems := append(o.checkKind(h.APIVersion), o.decodeValue()...)
		d.report(problems...)
		if !(&File{Problems: problems}).Broken() {
			d.objects = append(d.objects, o)
		}
	}
}

func (d *document) addItems(list *Object, field string, implied header) {
	if d.listDepth == maxListDepth {
		d.report(Problem{Position: list.Position, Message: fmt.Sprintf("lists are nested more than %d deep; put the objects in one list", maxListDepth)})
		return
	}
	d.listDepth++
	defer func() { d.listDepth-- }()
	decoder := json.NewDecoder(bytes.NewReader(list.JSON))
	if field != "" {
		if _, found := descend(decoder, field); !found {
			d.report(Problem{Position: list.Position, Message: `this list has no "items"`})
			return
		}
	}
	if open, _ := decoder.Token(); open != json.Delim('[') {
		if open != nil {
			d.report(list.Faultf(field, "must be a list"))
		}
		return
	}
	items, _ := remainingValues(decoder, list.JSON, list.Line) // list.JSON is known to be valid.
	for _, item := range items {
		o := &Object{JSON: item.json}
		if list.File != "" {
			o.Position = Position{File: list.File, Line: item.line}
		}
		d.add(o, implied)
	}
}

func (o *Object) decodeValue() []Problem {
	create, gatewayKind := typed[o.GroupKind], o.gatewayKind()
	if gatewayKind == nil && (create == nil || o.Version != "v1") {
		return nil
	}
	if o.File != "" && countMarks(o.JSON) > maxObjectMarks {
		return []Problem{{Position: o.Position, Message: o.String() + " has more than a million keys and values, which no cluster would store; split it"}}
	}
	if gatewayKind != nil {
		return o.decodeGateway(gatewayKind)
	}
	value := create()
	unknown, err := strictjson.UnmarshalStrict(o.JSON, value, strictjson.DisallowUnknownFields)
	if err != nil {
		return []Problem{o.typeProblem(err)}
	}
	value.SetNamespace(o.Namespace)
	value.SetManagedFields(nil)
	setDefaults(value)
	o.Value = value
	if o.File == "" {
		return nil // A cluster has validated it, and may be newer than this program.
	}
	var problems []Problem
	for _, err := range unknown {
		var field strictjson.FieldError
		if errors.As(err, &field) && !strings.HasPrefix(field.FieldPath(), "status.") {
			problem := o.Faultf(field.FieldPath(), "there is no such field; check its spelling and its indentation")
			problem.Warning = o.GroupKind != Ingress // The other kinds still gain fields.
			problems = append(problems, problem)
		}
	}
	return append(problems, o.validate()...)
}
