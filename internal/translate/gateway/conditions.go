package gateway

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Status is what one fleet has to say of an object. Its conditions have no time. Nobody changes it once it is made.
type Status struct {
	Generation int64
	// Conditions and Listeners are a Gateway's or a ListenerSet's, and ListenerSets counts a Gateway's.
	Conditions   []metav1.Condition
	Listeners    []gatewayv1.ListenerStatus
	ListenerSets int32
	// Parents are a route's, and Attached the listeners that count it.
	Parents  []gatewayv1.RouteParentStatus
	Attached []Section
	// Ancestors are a policy's.
	Ancestors []gatewayv1.PolicyAncestorStatus
}

// Section names a listener.
type Section struct {
	Parent object.Ref
	Name   string
}

// The types of condition that several kinds have. Each is also its own reason while it is true.
const (
	accepted     = "Accepted"
	resolvedRefs = "ResolvedRefs"
	programmed   = "Programmed"
)

// The reasons that several kinds have.
const (
	unsupportedValue  = "UnsupportedValue"
	refNotPermitted   = "RefNotPermitted"
	invalidKind       = "InvalidKind"
	listenersNotValid = "ListenersNotValid"
	invalid           = "Invalid"
)

// finding is a problem, with the reason of the condition that shows it.
type finding struct {
	reason string
	// Problem lacks its Object.
	problem.Problem
}

func find(reason, field string, cause problem.Cause, what, fix string) finding {
	return finding{reason, problem.Problem{Field: field, Cause: cause, Effect: problem.Refused, Reason: what, Fix: fix}}
}

func unsupported(field, what, fix string) finding {
	return find(unsupportedValue, field, problem.InvalidValue, what, fix)
}

// unread is for a field that could be a guard, as a listener's filter is.
func unread(reason, field string) finding {
	return find(reason, fmt.Sprintf("%.200s", field), problem.NotSupported,
		"Tidegate does not know this field or this type of value, and it may restrict access, so the object is rejected", "remove the field, or upgrade Tidegate")
}

// as gives the finding for another condition.
func (f finding) as(reason string) finding {
	f.reason = reason
	return f
}

// maxInMessage keeps a status readable. Events and `tidegate check` have the others.
const maxInMessage = 5

func message(findings []finding) string {
	var lines []string
	for _, f := range findings[:min(len(findings), maxInMessage)] {
		lines = append(lines, f.String())
	}
	if more := len(findings) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// conditions collects those of one generation.
type conditions struct {
	generation int64
	list       []metav1.Condition
}

func (c *conditions) add(kind string, status metav1.ConditionStatus, reason, message string) {
	c.list = append(c.list, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: c.generation})
}

// unless adds a condition that is true if there is no finding.
func (c *conditions) unless(kind string, findings []finding) {
	if len(findings) == 0 {
		c.add(kind, metav1.ConditionTrue, kind, "")
	} else {
		c.add(kind, metav1.ConditionFalse, findings[0].reason, message(findings))
	}
}

func problemsOf(obj object.Ref, lists ...[]finding) (problems []problem.Problem) {
	for _, list := range lists {
		for _, f := range list {
			f.Object = obj
			problems = append(problems, f.Problem)
		}
	}
	return problems
}
