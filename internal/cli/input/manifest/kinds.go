package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"
)

// The kinds that Tidegate's commands look for.
var (
	Ingress       = schema.GroupKind{Group: networkingv1.GroupName, Kind: "Ingress"}
	IngressClass  = schema.GroupKind{Group: networkingv1.GroupName, Kind: "IngressClass"}
	Service       = schema.GroupKind{Kind: "Service"}
	EndpointSlice = schema.GroupKind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}
	Secret        = schema.GroupKind{Kind: "Secret"}
	ConfigMap     = schema.GroupKind{Kind: "ConfigMap"}
	Namespace     = schema.GroupKind{Kind: "Namespace"}
	Deployment    = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	DaemonSet     = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Autoscaler    = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Fleet         = schema.GroupKind{Group: "tidegate.dev", Kind: "NginxIngressController"}
	AKSFleet      = schema.GroupKind{Group: "approuting.kubernetes.azure.com", Kind: "NginxIngressController"}

	ServiceAccount     = schema.GroupKind{Kind: "ServiceAccount"}
	DisruptionBudget   = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	NetworkPolicy      = schema.GroupKind{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}
	ScaledObject       = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
	ExternalDNS        = schema.GroupKind{Group: AKSFleet.Group, Kind: "ExternalDNS"}
	ClusterExternalDNS = schema.GroupKind{Group: AKSFleet.Group, Kind: "ClusterExternalDNS"}
)

// typed has the kinds that get a Value. All are at version v1.
var typed = map[schema.GroupKind]func() metav1.Object{
	Ingress:       func() metav1.Object { return new(networkingv1.Ingress) },
	IngressClass:  func() metav1.Object { return new(networkingv1.IngressClass) },
	Service:       func() metav1.Object { return new(corev1.Service) },
	EndpointSlice: func() metav1.Object { return new(discoveryv1.EndpointSlice) },
	Secret:        func() metav1.Object { return new(corev1.Secret) },
	ConfigMap:     func() metav1.Object { return new(corev1.ConfigMap) },
	Namespace:     func() metav1.Object { return new(corev1.Namespace) },
}

// ClusterScoped reports whether the objects of one of those kinds have no namespace.
func ClusterScoped(kind schema.GroupKind) bool {
	return kind == IngressClass || kind == Namespace || kind == Fleet || kind == AKSFleet || kind == ClusterExternalDNS || kind == GatewayClass
}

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
		d.report(o.typeFault(err))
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
		return []Problem{o.typeFault(err)}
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
