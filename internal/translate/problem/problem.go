// Package problem describes a user's configuration error as data. A Problem becomes an event, an admission warning and a line
// of `tidegate check`.
package problem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/object"
)

// Effect says what a problem does to traffic.
type Effect string

// The effects.
const (
	// Same means that requests get the same response as on ingress-nginx: both ignore the value, or neither has a backend.
	Same Effect = "same"
	// Differs means that requests are served, but not as on ingress-nginx.
	Differs Effect = "differs"
	// Unsupported means that the value has an effect on ingress-nginx and none here.
	Unsupported Effect = "unsupported"
	// Refused means that requests get 503 or 403, or that a part of the object is not served.
	Refused Effect = "refused"
	// Dropped means that all paths of the Ingress respond with 404.
	Dropped Effect = "dropped"
)

// Cause groups problems. It is used as the reason of an event.
type Cause string

// The causes.
const (
	UnknownName    Cause = "UnknownName"
	InvalidValue   Cause = "InvalidValue"
	NoEffect       Cause = "NoEffect"
	NotSupported   Cause = "NotSupported"
	NotAllowed     Cause = "NotAllowed"
	SnippetRefused Cause = "SnippetRefused"
	AcceptedHere   Cause = "AcceptedHere"
	Conflict       Cause = "Conflict"
	MissingObject  Cause = "MissingObject"
	UnusableObject Cause = "UnusableObject"
	OverLimit      Cause = "OverLimit"
	InternalError  Cause = "InternalError"
)

// Problem is one thing that an object's owner should hear of.
type Problem struct {
	Object object.Ref `json:"object"`
	// Field is a path into the object: "spec.rules[0].http.paths[1].path", "metadata.annotations[KEY]" or
	// "spec.config[KEY]".
	Field  string `json:"field"`
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason"`
	Fix    string `json:"fix"`
	Effect Effect `json:"effect"`

	// Other is the object that has to be corrected, if that is not Object. With Duplicate, it is the one that has the same path.
	Other     object.Ref `json:"-"`
	Duplicate bool       `json:"-"`
	Need      Need       `json:"-"`
}

// Need is what a fleet's spec lacks in order to respond as ingress-nginx does: a binding of Host to the problem's namespace and
// to Owner, or a Key of spec.config with its Value.
type Need struct{ Host, Owner, Key, Value string }

// String gives the field, the reason and the fix on one line.
func (p Problem) String() string { return fmt.Sprintf("%s: %s; %s", p.Field, p.Reason, p.Fix) }

// Repeats reports whether it is the same problem as another, even if its index in spec.rules has changed.
func (p Problem) Repeats(other Problem) bool {
	return p.Reason == other.Reason && (p.Field == other.Field || strings.HasPrefix(p.Field, "spec.") && strings.HasPrefix(other.Field, "spec."))
}

// Sorted puts problems in a stable order, in place, and removes repeats.
func Sorted(problems []Problem) []Problem {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Reason, b.Reason),
			cmp.Compare(a.Fix, b.Fix), cmp.Compare(a.Effect, b.Effect))
	})
	return slices.Compact(problems)
}

// Verdict sums up one object's problems as Same, Differs or Unsupported. What is refused or dropped is Unsupported.
func Verdict(problems []Problem) Effect {
	verdict := Same
	for _, p := range problems {
		switch p.Effect {
		case Same:
		case Differs:
			verdict = Differs
		case Unsupported, Refused, Dropped:
			return Unsupported
		}
	}
	return verdict
}

// Output is one translated record, with the records that it depends on and the problems that were found.
type Output[T any] struct {
	// Value is nil where there is no record.
	Value *T
	// Uses are the keys of the records that it names.
	Uses     []string
	Problems []Problem
}
