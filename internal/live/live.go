// Package live owns what running proxies can tell of themselves: their traffic, their recent errors, the state of one
// route, and their configuration. One pod and a whole fleet are described by the same types and reached through the same
// HTTP API, so the commands read an operator and `tidegate serve` alike. It links no Kubernetes.
package live

import (
	"context"

	"tidegate.dev/tidegate/internal/route"
)

// Source is a proxy, or an operator that asks the pods of its fleets.
type Source interface {
	// Traffic gives each fleet's. A proxy records rates only while somebody asks, so the first call takes a second.
	Traffic(ctx context.Context, q Query) ([]Traffic, error)
	// Inspect gives the state of one route, in each fleet that may serve it.
	Inspect(ctx context.Context, q Query) ([]Inspection, error)
	// Config gives what one pod of a fleet runs, with no secret.
	Config(ctx context.Context, q Query) (*Config, error)
}

// Query says what is asked for. Every field is optional.
type Query struct {
	// Fleet, Pod and Namespace leave out the others.
	Fleet, Pod, Namespace string
	// Seconds is the window of Traffic's rates, up to MaxSeconds.
	Seconds int
	// Host is a request's host name.
	Host string
	// These name the rule that Inspect looks at. RuleHost is the Name of a route.Host, and Match the Digest of the rule's.
	Source          route.Ref
	RuleHost, Match string
	// TLS asks Inspect for the certificate, and Connect has it try a connection to the endpoints.
	TLS, Connect bool
}

// MaxSeconds is the longest window, and so how many seconds a watched proxy keeps.
const MaxSeconds = 10

// Coverage says which pods a result comes from.
type Coverage struct {
	Fleet string `json:"fleet,omitempty"`
	// Pods is how many have responded.
	Pods int `json:"pods"`
	// Unreachable says, for each of the others, why it has not.
	Unreachable []string `json:"unreachable,omitempty"`
}

// Config is what one pod runs.
type Config struct {
	Fleet string `json:"fleet,omitempty"`
	Pod   string `json:"pod,omitempty"`
	// Generation counts the configurations that the pod has prepared.
	Generation int    `json:"generation"`
	NGINX      string `json:"nginxConf"`
	// Records are those that serve Query.Host, by their keys.
	Records map[string]any `json:"records,omitempty"`
}

// mergeBy joins the items that have the same key, in the order in which the keys first appear.
func mergeBy[K comparable, T any](items []T, key func(*T) K, join func(into, other *T)) []T {
	var merged []T
	places := map[K]int{}
	for i := range items {
		k := key(&items[i])
		at, seen := places[k]
		if seen {
			join(&merged[at], &items[i])
			continue
		}
		places[k] = len(merged)
		merged = append(merged, items[i])
	}
	return merged
}
