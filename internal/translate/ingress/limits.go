package ingress

import (
	"encoding/json"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/merge"
)

// measure estimates the size of the Ingress's records, and marks it if they would exceed merge.MaxBytes.
func (in *Ingress) measure() {
	routes := 0
	for _, r := range in.rules {
		routes += len(r.paths) + 1
	}
	names := 1 + len(in.config.Host.Aliases)
	configs := append(slices.Clone(in.config.Nested), in.config)
	// Annotations and each object that they name are capped by the API server, so a few routes cannot be too many.
	if routes*names*len(configs) <= 4 {
		return
	}
	// These types hold nothing that JSON cannot spell.
	const targetAndSource = 150
	one := 0
	for _, config := range configs {
		data, _ := json.Marshal([]any{config.Rule(annotation.Place{Path: "/", Rewrite: true}), config.Transport(nil)})
		one += len(data) + targetAndSource
	}
	server, _ := json.Marshal(route.Server{ClientAuth: in.config.Host.ClientAuth, Snippet: in.config.Host.Snippet})
	in.tooLarge = (one*routes+len(server)*len(in.rules))*names > merge.MaxBytes
	in.serverTooLarge = len(server)*len(in.rules) > merge.MaxBytes
}

func (in *Ingress) countProfiles() {
	if in.config.Canary != nil {
		return
	}
	count := func(text string) {
		if in.tooLarge {
			return
		}
		at := annotation.Place{Path: text, Type: route.Prefix, Rewrite: in.config.RewriteTarget != ""}
		if in.isRegex(text) {
			at.Type = route.Regex
		}
		for _, config := range append(slices.Clone(in.config.Nested), in.config) {
			r := config.Rule(at)
			in.AddLocation(&r, config.Transport(nil))
		}
	}
	count("/")
	for _, r := range in.rules {
		for _, p := range r.paths {
			count(p.text)
		}
	}
	if in.Party().NeedsServer() {
		for _, name := range in.Names {
			in.AddNamed(name)
		}
	}
}
