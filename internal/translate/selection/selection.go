// Package selection decides which Ingresses belong to a fleet. It is pure.
package selection

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// DefaultClass is the class that is served when there is no fleet to name one.
const DefaultClass = "nginx"

// Class gives the class that an Ingress asks for, or "" if it names none. The field wins over the old annotation.
func Class(ingress *networkingv1.Ingress) string {
	if ingress.Spec.IngressClassName != nil {
		return *ingress.Spec.IngressClassName
	}
	return ingress.Annotations["kubernetes.io/ingress.class"]
}

// IsDefault reports whether a class takes the Ingresses that name none.
func IsDefault(class *networkingv1.IngressClass) bool {
	return class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
}

// Rule picks a fleet's Ingresses.
type Rule struct {
	Class string
	// Additional are further classes, and Annotation a further value that counts only in the old annotation.
	Additional []string
	Annotation string
	// Classless also takes the Ingresses that name no class.
	Classless bool
	// Namespaces is nil for all of them.
	Namespaces labels.Selector
}

// For makes a fleet's rule. isDefault says whether its class is the default one, whatever the fleet itself asks for.
func For(fleet *v1alpha1.NginxIngressController, isDefault bool) (Rule, error) {
	if fleet.Spec.OfOneGateway() {
		return Rule{Namespaces: labels.Nothing()}, nil
	}
	rule := Rule{
		Class: fleet.Class(), Additional: fleet.AdditionalClasses(), Annotation: fleet.Spec.IngressClassAnnotation,
		Classless: isDefault || fleet.Spec.DefaultIngressClass,
	}
	if fleet.Spec.NamespaceSelector == nil {
		return rule, nil
	}
	var err error
	if rule.Namespaces, err = metav1.LabelSelectorAsSelector(fleet.Spec.NamespaceSelector); err != nil {
		rule.Namespaces = labels.Nothing()
		return rule, fmt.Errorf("spec.namespaceSelector: %w", err)
	}
	return rule, nil
}

// Names reports whether an Ingress asks for one of the fleet's classes.
func (r Rule) Names(ingress *networkingv1.Ingress) bool {
	class := Class(ingress)
	return class != "" && class == r.Class || slices.Contains(r.Additional, class) || class != "" && class == r.Annotation && ingress.Spec.IngressClassName == nil
}

// Takes reports whether an Ingress, whose namespace has these labels, belongs to the fleet.
func (r Rule) Takes(ingress *networkingv1.Ingress, namespace labels.Set) bool {
	return (r.Names(ingress) || r.Classless && Class(ingress) == "") && (r.Namespaces == nil || r.Namespaces.Matches(namespace))
}
