package ingress

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/hostwide"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Ingress is an Ingress, read against its fleet's settings.
type Ingress struct {
	merge.Usage
	// Names are the hosts of its rules and the further names that it asks for.
	Names []string

	problems []problem.Problem
	config   *annotation.Config
	rules    []rule
	tls      []networkingv1.IngressTLS
	// keyVault names the Secret into which Tidegate fetches its certificate, if it asks for one.
	keyVault string
	// fallback is spec.defaultBackend, or nil.
	fallback *path
	// catchAll says that it has a fallback and no rule.
	catchAll bool
	// tooLarge says that its routes are past merge.MaxBytes, and serverTooLarge that what it asks of its hosts is, by itself.
	tooLarge, serverTooLarge bool
	// unwanted says that it has a default backend, in a fleet that takes none.
	unwanted bool
}

// dropped reports whether the Ingress only keeps its place.
func (in *Ingress) dropped() bool { return in.config.Dropped || in.tooLarge || in.unwanted }

// IsServed is false if the Ingress's problems drop it, or give all its hosts to other namespaces.
func (in *Ingress) IsServed(problems []problem.Problem) bool {
	lost := map[string]bool{}
	for _, p := range problems {
		if p.Effect == problem.Dropped {
			return false
		}
		lost[p.Need.Host] = true
	}
	return slices.ContainsFunc(in.rules, func(r rule) bool { return !lost[r.host] })
}

// Party is the Ingress as one of those on a host.
func (in *Ingress) Party() hostwide.Party {
	return hostwide.Party{Object: in.Object, Config: in.config, Dropped: in.dropped(), OverLimit: in.OverLimit, TooLarge: in.serverTooLarge}
}

type rule struct {
	host   string
	number int
	paths  []path
	// unusable are the texts of those that cannot be matched.
	unusable []string
}

// path is one path of a rule, or with a rule of -1 a default backend.
type path struct {
	text          string
	service, port string
	exact         bool
	// closed says that it only keeps its place.
	closed      bool
	rule, index int32
}

func (p *path) field(last string) string {
	if p.rule < 0 {
		return "spec.defaultBackend"
	}
	return fmt.Sprintf("spec.rules[%d].http.paths[%d].%s", p.rule, p.index, last)
}

func older(a, b *Ingress) int { return merge.Older(a.Origin, b.Origin) }

// Problems are those that the Ingress has by itself, whatever else is on its hosts.
func (in *Ingress) Problems() []problem.Problem {
	problems := slices.Clone(in.problems)
	if in.OverLimit {
		problems = append(problems, in.problem("metadata.annotations", problem.OverLimit, problem.Refused,
			fmt.Sprintf("older Ingresses use up the namespace's limit of %d profiles (distinct NGINX locations and servers), so requests are rejected", merge.MaxProfiles),
			"use fewer different snippets in this namespace"))
	}
	return problems
}

func (in *Ingress) problem(field string, cause problem.Cause, effect problem.Effect, reason, fix string) problem.Problem {
	return problem.Problem{Object: in.Object, Field: field, Cause: cause, Effect: effect, Reason: reason, Fix: fix}
}

func (in *Ingress) report(field string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	in.problems = append(in.problems, in.problem(field, cause, effect, reason, fix))
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

// Parse reads an Ingress. The result shares its strings and its spec.tls.
func (t *Translator) Parse(obj *networkingv1.Ingress, objects Reader) *Ingress {
	in := newIngress(obj)
	t.readAnnotations(in, obj, objects)
	t.checkKeyVault(in, objects)
	return t.readSpec(in, obj)
}

// Placeholder is for an Ingress that the translator has failed on. It keeps the Ingress's place, and serves nothing.
func (t *Translator) Placeholder(obj *networkingv1.Ingress, failure error) *Ingress {
	in := newIngress(obj)
	in.config = t.annotations.Unreadable(in.Object, obj.Annotations)
	in.report("metadata", problem.InternalError, problem.Dropped, fmt.Sprintf("translating it failed (%v), so the Ingress is not served", failure),
		"undo its last change, and report this as a bug of Tidegate")
	return t.readSpec(in, obj)
}

func newIngress(obj *networkingv1.Ingress) *Ingress {
	origin := merge.Origin{Object: object.Ref{Kind: object.Ingress, Namespace: obj.Namespace, Name: obj.Name}, Created: obj.CreationTimestamp.Time}
	return &Ingress{Usage: merge.Usage{Origin: origin}, tls: obj.Spec.TLS, keyVault: keyVaultSecret(obj)}
}

func (t *Translator) readSpec(in *Ingress, obj *networkingv1.Ingress) *Ingress {
	if backend := obj.Spec.DefaultBackend; backend != nil && t.Spec.DisableCatchAll {
		in.unwanted = true
		in.report("spec.defaultBackend", problem.NotAllowed, problem.Dropped, "the fleet sets disableCatchAll, so the Ingress is not served", `replace it with the path "/" of a host`)
	} else if backend != nil {
		if fallback := (path{text: "/", rule: -1}); in.readBackend(&fallback, backend) {
			in.fallback = &fallback
		}
	}
	in.catchAll = in.fallback != nil && len(obj.Spec.Rules) == 0
	if in.catchAll {
		in.rules = []rule{{host: route.AnyHost}}
	}
	for i, given := range obj.Spec.Rules {
		host, field := cmp.Or(strings.ToLower(given.Host), route.AnyHost), fmt.Sprintf("spec.rules[%d].host", i)
		switch {
		case given.Host != "" && (len(host) > 253 || !hostName.MatchString(host)):
			in.report(field, problem.InvalidValue, problem.Refused, value.Quote(given.Host)+" is not a host name, so its rule is ignored", "write a DNS name, with no port")
		case !t.Hosts.Bindings.Allow(obj.Namespace, host):
			in.problems = append(in.problems, in.bound(field, host))
		default:
			in.rules = append(in.rules, t.readRule(in, host, i, given.HTTP))
		}
	}
	in.measure()
	if in.tooLarge {
		in.report("spec.rules", problem.OverLimit, problem.Dropped, "its routes would take more than 16 MiB, so the Ingress is not served",
			"give it fewer paths or aliases, or shorter snippets and password files")
	}
	t.name(in)
	in.countProfiles()
	return in
}

func (t *Translator) readRule(in *Ingress, host string, number int, http *networkingv1.HTTPIngressRuleValue) rule {
	r := rule{host: host, number: number}
	if http == nil {
		return r
	}
	r.paths = make([]path, 0, len(http.Paths))
	for i, given := range http.Paths {
		kind := networkingv1.PathTypeImplementationSpecific
		if given.PathType != nil {
			kind = *given.PathType
		}
		p := path{text: cmp.Or(given.Path, "/"), exact: kind == networkingv1.PathTypeExact, rule: int32(number), index: int32(i)}
		if invalid := cmp.Or(in.checkPath(p.text), value.CheckGroups(p.text, t.Config.Scope.Variables)); invalid != nil {
			in.report(p.field("path"), problem.InvalidValue, problem.Refused, invalid.Reason+", so this path is not served", invalid.Fix)
			r.unusable = append(r.unusable, p.text)
			continue
		}
		if kind != networkingv1.PathTypeImplementationSpecific && value.LooksLikeRegex(p.text) && t.Config.Bool("strict-validate-path-type") {
			in.report(p.field("pathType"), problem.InvalidValue, problem.Same,
				"ingress-nginx's webhook rejects regex characters in a path of type "+string(kind), "write ImplementationSpecific, and set use-regex if it is a regex")
		}
		p.closed = !in.readBackend(&p, &given.Backend)
		r.paths = append(r.paths, p)
	}
	return r
}

func (in *Ingress) checkPath(text string) *value.Problem {
	switch {
	case text[0] != '/' || value.HasControl(text) || len(text) > value.MaxRegex:
		return value.Unusable(text, "is not a path", `start it with "/", and keep it on one line of up to 4096 bytes`)
	case in.isRegex(text):
		return checkRegex(text)
	}
	return nil
}

// isRegex reports whether the Ingress itself takes a path for a regular expression.
func (in *Ingress) isRegex(text string) bool {
	return in.config.UseRegex || in.config.RewriteTarget != "" && in.config.RewriteTarget != text
}

// checkRegex spares the compiler the many paths that cannot be wrong.
func checkRegex(text string) *value.Problem {
	if !strings.ContainsAny(text, `\*+?()[{`) {
		return nil
	}
	return value.CheckRegex(text)
}

func (in *Ingress) readBackend(p *path, backend *networkingv1.IngressBackend) bool {
	service := backend.Service
	if service == nil {
		in.report(p.field("backend"), problem.NoEffect, problem.Differs, "only a Service can be a backend, so requests get 404", "name a Service")
		return false
	}
	p.service, p.port = service.Name, cmp.Or(service.Port.Name, strconv.Itoa(int(service.Port.Number)))
	if !objectName.MatchString(p.service) || !objectName.MatchString(p.port) {
		in.report(p.field("backend"), problem.InvalidValue, problem.Refused, "it does not name a Service and a port, so it is not served", "correct the names")
		return false
	}
	return true
}

var objectName = regexp.MustCompile(`^[a-z0-9.-]{1,253}$`)

// name fills in Names, with only those further names that the namespace may use.
func (t *Translator) name(in *Ingress) {
	ask := func(annotationName, name string) {
		if written := route.AsWritten(name); !t.Hosts.Bindings.Allow(in.Object.Namespace, written) {
			in.problems = append(in.problems, in.bound(t.annotations.Table.Field(annotationName), written))
		} else {
			in.Names = append(in.Names, name)
		}
	}
	for _, r := range in.rules {
		in.Names = append(in.Names, r.host)
		if twin := wwwTwin(r.host); in.config.Host.WWW && in.config.Canary == nil && twin != "" {
			ask("from-to-www-redirect", twin)
		}
	}
	for _, alias := range in.config.Host.Aliases {
		if in.config.Canary == nil {
			ask("server-alias", alias)
		}
	}
	slices.Sort(in.Names)
	in.Names = slices.Compact(in.Names)
}

// wwwTwin is a host's other spelling, if it has one.
func wwwTwin(host string) string {
	if host == route.AnyHost || strings.HasPrefix(host, "*") {
		return ""
	}
	if bare, ok := strings.CutPrefix(host, "www."); ok {
		return bare
	}
	return "www." + host
}

// hasRule reports whether the Ingress has a rule for a host.
func (in *Ingress) hasRule(host string) bool {
	return slices.ContainsFunc(in.rules, func(r rule) bool { return r.host == host })
}
