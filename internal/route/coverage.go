package route

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
)

// GuardIDs name whatever keeps a request from a rule's backend: auth, address lists, ModSecurity and snippets that deny.
// They enforce nothing themselves. Equal guards have equal names, so they tell whether two rules admit the same requests.
type GuardIDs []string

// Cover reports whether a request that has passed g has passed all of others.
func (g GuardIDs) Cover(others GuardIDs) bool {
	return !slices.ContainsFunc(others, func(name string) bool { return !slices.Contains(g, name) })
}

// Digest names some values of the model. It has 96 bits, so that no tenant can find other values with the same name.
func Digest(values ...any) string {
	data, _ := json.Marshal(values) // The model's types always encode.
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// Fence closes paths for which a guard was meant, but where no rule or directive would enforce it. For example, a snippet that
// denies /admin misses /a/..;/admin, which Tomcat reads as /admin.
type Fence struct {
	// Pattern is a PCRE. It is matched without regard to case against every reading of a request's path.
	Pattern string `json:"pattern"`
	// WithQuery says that it is meant for $request_uri, and not for $uri.
	WithQuery bool `json:"withQuery,omitzero"`
	// Tested says that a snippet tests that variable against Pattern. A request that matches there is left to the snippet.
	Tested bool `json:"tested,omitzero"`
	// GuardIDs, if there are any, let through a request whose rule has them all.
	GuardIDs GuardIDs `json:"guardIDs,omitempty"`
	// Length, if not zero, leaves alone the rules that spell out at least this much of a path.
	Length int `json:"length,omitzero"`
}

// IsUneven reports whether the host's paths differ in their guards, so that some backend can be reached with fewer than all of
// them. Only then does it matter how a backend reads a path.
func (h *Host) IsUneven() bool {
	var all GuardIDs
	for i := range h.Rules {
		for _, name := range h.Rules[i].GuardIDs {
			if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	return slices.ContainsFunc(h.Rules, func(r Rule) bool {
		return len(r.Backends) > 0 && !r.IsImplied() && (len(r.GuardIDs) < len(all) || len(r.Fences)+len(h.Fences) > 0)
	})
}

// GuardDigest changes whenever the host may reject a request that it admitted before. It is empty if the host has no guard.
func (h *Host) GuardDigest() string {
	var parts []any
	if s := h.Server; s.GuardsHost() {
		parts = append(parts, s.ClientAuth, Denials(s.Snippet))
	}
	closed := func(b BackendRef) bool { return b.Status != 0 }
	if parts == nil && h.Fences == nil && !slices.ContainsFunc(h.Rules, func(r Rule) bool { return r.GuardIDs != nil || slices.ContainsFunc(r.Backends, closed) }) {
		return ""
	}
	parts = append(parts, h.Fences)
	for _, r := range h.Rules {
		parts = append(parts, r.Match, r.GuardIDs, slices.ContainsFunc(r.Backends, closed))
	}
	return Digest(parts...)
}
