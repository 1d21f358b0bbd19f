// Package annotation owns the table of ingress-nginx's annotations, and reads an Ingress's into a Config. Each feature
// has a file, with its rows and the function that applies them.
package annotation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Prefix starts the key of every annotation in the table, unless the fleet has another.
const Prefix = v1alpha1.DefaultAnnotationsPrefix + "/"

// Table has every annotation.
var Table = table.New("metadata.annotations["+Prefix+"%s]",
	rewriteRows, redirectRows, backendRows, balanceRows, canaryRows, proxyRows, responseRows, corsRows, accessRows,
	basicAuthRows, externalAuthRows, clientCertificateRows, backendTLSRows, hostRows, mirrorRows, observationRows,
	modSecurityRows, snippetRows)

// features run in this order. Snippets come first, since others may use their variables.
var features = []func(*reader){
	(*reader).snippets, (*reader).rewrite, (*reader).redirect, (*reader).backend, (*reader).balance, (*reader).canary,
	(*reader).response, (*reader).cors, (*reader).access, (*reader).basicAuth, (*reader).externalAuth, (*reader).proxy,
	(*reader).clientCertificate, (*reader).backendTLS, (*reader).host, (*reader).mirror, (*reader).observation,
	(*reader).modSecurity, (*reader).nameGuards, (*reader).nest, (*reader).finishSnippet,
}

// Fleet is what a fleet's settings mean for its Ingresses.
type Fleet struct {
	// Table and Prefix are the package's, under the fleet's own prefix.
	Table  *table.Table
	Prefix string

	config        *settings.Config
	assumePresent bool
	auth          *route.ExternalAuth
	// plain serves all Ingresses that have no annotation, which saves memory where there are many.
	plain *Config
}

// NewFleet reads the settings that concern annotations, and adds its problems to config's. With assumePresent, an
// absent Secret or ConfigMap is no problem.
func NewFleet(config *settings.Config, prefix string, assumePresent bool) *Fleet {
	f := &Fleet{Table: Table.At("metadata.annotations[" + prefix + "/%s]"), Prefix: prefix + "/", config: config, assumePresent: assumePresent}
	if !config.Has("global-auth-url") {
		config.Lacks("global-auth-url", "global-auth-signin", "global-auth-response-headers", "global-auth-snippet")
	} else {
		f.auth = readExternalAuth(config.Values, "global-", config.Scope)
		reportVerification(config.Values, "global-auth-url", config.Values)
		own := checkedAuth(config.Values, "global-auth-snippet", parsed(config.Values, "global-auth-snippet"), config.Scope)
		f.auth.Snippet = append(snippet.LineBreakGuard(own), own...)
	}
	f.plain, _ = f.read(object.Ref{}, nil, nil, Around{}, nil)
	return f
}

// Around is what an Ingress's annotations may name besides their own variables and the fleet's.
type Around struct {
	// Groups are the named groups of its paths.
	Groups []string
	// Neighbours are the other Ingresses of its namespace on its hosts.
	Neighbours []Shared
}

// Shared are an Ingress's snippets as they were written, for the variables and locations that they define.
type Shared struct{ Server, Path []route.Directive }

// Read reads an Ingress's annotations.
func (f *Fleet) Read(ingress object.Ref, annotations map[string]string, around Around, objects object.Reader) (*Config, []problem.Problem) {
	given, strays := map[string]string{}, map[string]string{}
	for key, text := range annotations {
		if name, ok := strings.CutPrefix(key, f.Prefix); ok {
			given[name] = text
		} else if isMisspelt(key) || foreignGuard(key) != nil {
			strays[key] = text
		}
	}
	if len(given)+len(strays) == 0 && !f.plain.Refused {
		return f.plain, nil
	}
	return f.read(ingress, given, strays, around, objects)
}

// Unreadable is the Config of an Ingress whose annotations cannot be read. Its paths stay reserved, and its hosts are closed if
// it has an annotation that may guard a whole host.
func (f *Fleet) Unreadable(ingress object.Ref, annotations map[string]string) *Config {
	lost := route.GuardIDs{route.Digest("lost", ingress.Namespace, ingress.Name)}
	c := &Config{fleet: f, Dropped: true, Guards: lost, guards: lost, withoutAuth: lost}
	c.Host.Closed = annotations[f.Prefix+"auth-tls-secret"] != ""
	if annotations[f.Prefix+"server-snippet"] != "" {
		c.Host.Denials = []route.Directive{route.Unavailable()}
	}
	return c
}

// reader is one Ingress while its features are applied.
type reader struct {
	*table.Values
	*Config
	fleet   *Fleet
	ingress object.Ref
	objects object.Reader
	scope   snippet.Scope
	around  Around
	// locations are those of the path's snippet.
	locations []snippet.Nested
	// authSnippet waits for the external auth that it belongs to.
	authSnippet []route.Directive
	// barred are the annotations that the fleet's risk level or blocked words forbid.
	barred map[string]bool
}

// read takes the Ingress's annotations without their prefix, and strays with theirs.
func (f *Fleet) read(ingress object.Ref, given, strays map[string]string, around Around, objects object.Reader) (*Config, []problem.Problem) {
	var overruled []string
	for older, newer := range olderNames {
		if strings.TrimSpace(given[older]) != "" && strings.TrimSpace(given[newer]) != "" {
			overruled = append(overruled, older)
			delete(given, older)
		}
	}
	r := &reader{
		Values: f.Table.Read(ingress, given, f.config.Values), Config: &Config{fleet: f},
		fleet: f, ingress: ingress, around: around, objects: objects, barred: map[string]bool{},
		scope: snippet.Scope{Variables: f.config.Scope.Variables, Namespace: ingress.Namespace, AllowLocal: f.config.Scope.AllowLocal, FleetRules: f.config.Scope.FleetRules},
	}
	for _, older := range overruled {
		r.Report(older, problem.NoEffect, problem.Same, "it is ignored, since "+olderNames[older]+" takes precedence", "remove it")
	}
	for _, key := range slices.Sorted(maps.Keys(strays)) {
		r.stray(key, strays[key])
	}
	r.admit(given)
	if key := f.config.Closer; key != "" {
		r.rejectForSetting(key)
	}
	for _, feature := range features {
		feature(r)
	}
	r.Dropped, r.Refused = r.hasEffect(problem.Dropped), r.hasEffect(problem.Refused)
	return r.Config, r.Problems
}

func (r *reader) hasEffect(effect problem.Effect) bool {
	return slices.ContainsFunc(r.Problems, func(p problem.Problem) bool { return p.Effect == effect })
}

// admit applies the fleet's risk level and blocked words, and forbids a named group that would overwrite a variable of the
// fleet.
func (r *reader) admit(given map[string]string) {
	level := r.fleet.config.String("annotations-risk-level")
	most := table.Risk(slices.IndexFunc(table.Risks, func(name string) bool { return strings.EqualFold(name, level) }))
	words := r.fleet.config.List("annotation-value-word-blocklist")
	bar := func(name, reason, fix string) {
		r.barred[name] = true
		if Table.Row(name) != nil {
			r.Forget(name)
		}
		r.Report(name, problem.NotAllowed, problem.Dropped, reason+", so the "+r.ingress.Kind+" is not served", fix)
	}
	for name, text := range given {
		if row := Table.Row(name); row != nil && row.Risk > most {
			fix := "remove it, or in the fleet's spec.config set annotations-risk-level to " + table.Risks[row.Risk]
			if row.Risk == table.Critical {
				fix += ` and allow-snippet-annotations to "true"`
			}
			bar(name, "its risk is above the fleet's annotations-risk-level", fix)
		}
		if invalid := value.CheckGroups(text, r.scope.Variables); invalid != nil {
			bar(name, invalid.Reason, invalid.Fix)
		}
		if at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(text, word) }); at >= 0 {
			bar(name, fmt.Sprintf("it contains the blocked word %q", words[at]), "remove the word, or remove it from annotation-value-word-blocklist in the fleet's spec.config")
		}
	}
}

// inherit rejects requests if one of the fleet's security settings that the Ingress relies on is broken.
func (r *reader) inherit(keys ...string) {
	for _, key := range keys {
		if config := r.fleet.config; config.Rejected(key) && (config.AsksGuard(key) || settings.Table.Row(key).Guard == nil) {
			r.rejectForSetting(key)
		}
	}
}

func (r *reader) rejectForSetting(key string) {
	field := "spec.ingressClassName"
	if r.ingress.Kind != object.Ingress {
		field = "spec.parentRefs"
	}
	r.Problems = append(r.Problems, problem.Problem{
		Object: r.ingress, Field: field, Cause: problem.InvalidValue, Effect: problem.Refused, Other: r.fleet.config.Object(),
		Reason: "the fleet's " + key + " is invalid, so requests are rejected", Fix: "ask the fleet's owner to correct it in spec.config",
	})
}
