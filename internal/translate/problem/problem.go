// Package problem describes a user's mistake as data. A Problem becomes an event, an admission warning and a line of
// `tidegate check`.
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
	// Same answers as ingress-nginx does: both ignore the value, or both have nothing to send the request to.
	Same Effect = "same"
	// Differs is served, but not as by ingress-nginx.
	Differs Effect = "differs"
	// Unsupported acts on ingress-nginx and does nothing here.
	Unsupported Effect = "unsupported"
	// Refused answers 503 or 403, or sets a part of the Ingress aside.
	Refused Effect = "refused"
	// Dropped answers 404 on all paths of the Ingress.
	Dropped Effect = "dropped"
)

// Cause groups problems. It is fit for an event's reason.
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

	// Other is the object that has to be corrected, if that is another, or with Duplicate the one that has the path too.
	Other     object.Ref `json:"-"`
	Duplicate bool       `json:"-"`
	Need      Need       `json:"-"`
}

// Need is what a fleet's spec lacks, to answer as ingress-nginx does: a binding of Host to the problem's namespace and to
// Owner, or a Key of spec.config with its Value.
type Need struct{ Host, Owner, Key, Value string }

// String gives the field, the reason and the fix on one line.
func (p Problem) String() string { return fmt.Sprintf("%s: %s; %s", p.Field, p.Reason, p.Fix) }

// Repeats reports whether it is the same mistake as another, even if the rules before it have changed.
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

// Output is one record's value, and what it brings with it.
type Output[T any] struct {
	// Value is nil where there is no record.
	Value *T
	// Uses are the keys of the records that it names.
	Uses     []string
	Problems []Problem
}
