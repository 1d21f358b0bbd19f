package check

import (
	"cmp"
	_ "embed" // For the page.
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/problem"
)

//go:embed page.html
var page string

type namespace struct {
	Name string
	Summary
	// Noted have findings, the worst first. Clean have none.
	Noted, Clean []Ingress
}

// cause groups the findings that one fix would resolve.
type cause struct {
	Subject string
	Cause   problem.Cause
	Effect  problem.Effect
	Uses    []use
	// Ingresses counts the different ones among Uses.
	Ingresses int
}

type use struct {
	Ingress *Ingress
	Finding
}

var severity = map[problem.Effect]int{problem.Differs: 1, problem.Unsupported: 2, problem.Refused: 3, problem.Dropped: 4}

// meanings say what each effect does to traffic.
var meanings = map[problem.Effect]string{
	problem.Same:        "as on ingress-nginx",
	problem.Differs:     "responds differently",
	problem.Unsupported: "not supported",
	problem.Refused:     "rejects requests",
	problem.Dropped:     "the Ingress is not served",
}

var causeTitles = map[problem.Cause]string{
	problem.UnknownName:    "Unknown name",
	problem.InvalidValue:   "Invalid value",
	problem.NoEffect:       "Has no effect",
	problem.NotSupported:   "Not supported",
	problem.NotAllowed:     "Not allowed by the settings",
	problem.SnippetRefused: "Snippet rejected",
	problem.AcceptedHere:   "Accepted only by Tidegate",
	problem.MissingObject:  "Missing object",
	problem.UnusableObject: "Unusable object",
	problem.OverLimit:      "Over a limit",
	gateway.HeldBack:       "Held back by an Ingress's access controls",
	gateway.LostGuard:      "An access control would be lost",
}

// WriteHTML writes one page, which loads nothing and runs no script.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"meaning":   func(effect problem.Effect) string { return meanings[effect] },
		"title":     func(c problem.Cause) string { return cmp.Or(causeTitles[c], string(c)) },
		"subject":   subject,
		"ingresses": ingresses,
		"counted":   counted,
	}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, struct {
		*Report
		Namespaces []*namespace
		Causes     []*cause
	}{r, r.byNamespace(), r.byCause()})
}

// subject shortens a field to an annotation's or a key's name, or to its last part.
func subject(field string) string {
	for _, prefix := range []string{"metadata.annotations[", "spec.config["} {
		if key, ok := strings.CutPrefix(field, prefix); ok {
			return strings.TrimPrefix(strings.TrimSuffix(key, "]"), "nginx.ingress.kubernetes.io/")
		}
	}
	last, _, _ := strings.Cut(field[strings.LastIndex(field, ".")+1:], "[")
	return last
}

func (r *Report) byNamespace() []*namespace {
	var all []*namespace
	for _, ingress := range r.Ingresses {
		if len(all) == 0 || all[len(all)-1].Name != ingress.Namespace {
			all = append(all, &namespace{Name: ingress.Namespace})
		}
		n := all[len(all)-1]
		n.count(ingress.Verdict)
		if len(ingress.Findings) == 0 {
			n.Clean = append(n.Clean, ingress)
		} else {
			n.Noted = append(n.Noted, ingress)
		}
	}
	for _, n := range all {
		slices.SortStableFunc(n.Noted, func(a, b Ingress) int { return cmp.Compare(severity[b.Verdict], severity[a.Verdict]) })
	}
	return all
}

func (r *Report) byCause() []*cause {
	causes := map[[3]string]*cause{}
	for i := range r.Ingresses {
		ingress := &r.Ingresses[i]
		for _, f := range ingress.Findings {
			key := [3]string{subject(f.Field), string(f.Cause), string(f.Effect)}
			if causes[key] == nil {
				causes[key] = &cause{Subject: key[0], Cause: f.Cause, Effect: f.Effect}
			}
			c := causes[key]
			if len(c.Uses) == 0 || c.Uses[len(c.Uses)-1].Ingress != ingress {
				c.Ingresses++
			}
			c.Uses = append(c.Uses, use{ingress, f})
		}
	}
	return slices.SortedFunc(maps.Values(causes), func(a, b *cause) int {
		return cmp.Or(cmp.Compare(severity[b.Effect], severity[a.Effect]), cmp.Compare(b.Ingresses, a.Ingresses),
			cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Cause, b.Cause))
	})
}
