package check

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// WriteText prints the report for a terminal, with the summary last.
func (r *Report) WriteText(w io.Writer) error {
	var out printable.Lines
	for _, ingress := range r.Ingresses {
		out.Addf("%-11s  %s/%s", ingress.Verdict, ingress.Namespace, ingress.Name)
		addFindings(&out, ingress.Findings, nil)
	}
	for _, obj := range r.GatewayAPI {
		out.Addf("%-11s  %s %s/%s", obj.Verdict, obj.Kind, obj.Namespace, obj.Name)
		addFindings(&out, obj.Findings, withoutComparison)
	}
	out.Gap()
	for _, fleet := range r.Fleets {
		out.Addf("Settings: fleet %s, for %s", fleet.Name, fleet.Serves())
		addFindings(&out, fleet.Findings, nil)
	}
	if r.Assumed != nil && len(r.Ingresses) > 0 {
		out.Addf("No fleet was given, so these defaults were assumed for every class (%s):", strings.Join(r.Assumed.Classes, ", "))
		for _, key := range slices.Sorted(maps.Keys(r.Assumed.Config)) {
			out.Addf("    %s: %q", key, r.Assumed.Config[key])
		}
		out.Addf(`To use your own, write a fleet with "tidegate migrate" and pass it with --fleet-file.`)
	}
	skipped := map[[2]string]int{}
	for _, obj := range r.Skipped {
		skipped[[2]string{obj.Kind, obj.Reason}]++
	}
	for _, key := range slices.SortedFunc(maps.Keys(skipped), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		out.Addf("Skipped %s: %s.", counted(skipped[key], key[0]), key[1])
	}
	for _, need := range r.Needs {
		out.Gap()
		out.Addf("%s:", need.Title())
		out.Gap()
		for line := range strings.Lines(need.Lines) {
			out.Addf("%s", strings.TrimSuffix(line, "\n"))
		}
		out.Gap()
		for _, note := range need.Notes {
			out.Addf("%s", note)
		}
	}
	out.Gap()
	if r.NotLoaded != "" {
		out.Addf("The configuration was not tested with NGINX, which may still reject a snippet or a rule whose verdict is same: %s", r.NotLoaded)
	}
	if len(r.Ingresses) > 0 || len(r.GatewayAPI) == 0 {
		out.Addf("%s: %d same, %d differs, %d unsupported", ingresses(len(r.Ingresses)), r.Summary.Same, r.Summary.Differs, r.Summary.Unsupported)
	}
	if len(r.GatewayAPI) > 0 {
		out.Addf("%s of Gateway API: %s", counted(len(r.GatewayAPI), "object"), r.Summary.GatewayAPI)
	}
	if count := r.ChangedSettings(); count > 0 {
		out.Addf("Settings that will not work as before, and may affect any Ingress: %d", count)
	}
	return out.Print(w)
}

// withoutComparison words the effects for an object that ingress-nginx never served.
var withoutComparison = map[problem.Effect]string{problem.Same: "note", problem.Differs: "warning"}

func addFindings(out *printable.Lines, findings []Finding, words map[problem.Effect]string) {
	for _, f := range findings {
		place := f.Field
		if f.File != "" {
			place = fmt.Sprintf("%s: %s", f.Position, place)
		}
		out.Addf("    %s", place)
		out.Addf("        %s: %s", cmp.Or(words[f.Effect], string(f.Effect)), f.Reason)
		out.Addf("        fix: %s", f.Fix)
	}
}

func ingresses(count int) string { return counted(count, "Ingress") }

func counted(count int, noun string) string {
	switch stem, isPolicy := strings.CutSuffix(noun, "Policy"); {
	case count == 1:
	case isPolicy:
		noun = stem + "Policies"
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
