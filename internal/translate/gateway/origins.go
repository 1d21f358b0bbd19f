package gateway

import (
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// The model keeps no trace of listeners and fields. This file leads back to them, for the commands that explain it.

// WrittenMatch is a match as the model has it, and its field in the route.
type WrittenMatch struct {
	route.Match
	Field string
	// Label is the path as it was written, if Path is not.
	Label string
}

// Is reports whether a rule of the same route was made from the match.
func (m WrittenMatch) Is(other route.Match) bool {
	conditions := slices.DeleteFunc(slices.Clone(other.Conditions), func(c route.Condition) bool { return c.On == route.OnPort })
	return m.Path == other.Path && m.Type == other.Type && slices.Equal(m.Within, other.Within) && slices.Equal(m.Conditions, conditions)
}

// Matches are those of the route's rules that have not been dropped, in the order in which they are written.
func (r *Route) Matches() (all []WrittenMatch) {
	for _, rule := range r.rules {
		all = append(all, WrittenMatch{rule.Match, rule.field, rule.Label})
	}
	return all
}

// AsksFor reports whether a route's own hostnames take a request's.
func AsksFor(obj *gatewayapi.Object, host string) bool {
	_, written := attachmentOf(obj)
	for _, hostname := range written {
		if name, found := readHostname("", hostname); found == nil && covers(name, host) {
			return true
		}
	}
	return len(written) == 0
}

// ListenerOf finds the one that serves a host's name in a port's table, and its Gateway. Both are zero if there is none.
func (t *Translator) ListenerOf(table, name string, objects Reader) (listener Section, gateway object.Ref) {
	if l, _ := (&hostBuilder{Translator: t, objects: objects, name: name}).listener(table); l != nil {
		return l.Section, l.gateway
	}
	return Section{}, object.Ref{}
}
