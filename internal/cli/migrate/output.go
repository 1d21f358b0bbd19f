package migrate

import (
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// Note is about one setting of the old install.
type Note struct {
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
}

type remarks struct {
	// NotCarried is what the result lacks, and Notes are the choices that were made for it.
	NotCarried []Note `json:"notCarried"`
	Notes      []Note `json:"notes"`
}

// notCarried records a setting that the fleet does not get.
func (r *remarks) notCarried(setting, format string, args ...any) {
	r.NotCarried = append(r.NotCarried, Note{setting, fmt.Sprintf(format, args...)})
}

func (r *remarks) note(setting, format string, args ...any) {
	r.Notes = append(r.Notes, Note{setting, fmt.Sprintf(format, args...)})
}

func (r *remarks) lines(title string) []string {
	lines := []string{title}
	section := func(title string, notes []Note) {
		if len(notes) > 0 {
			lines = append(lines, title)
		}
		for _, note := range notes {
			lines = append(lines, "  - "+note.Setting+": "+note.Reason)
		}
	}
	section("Not carried over:", r.NotCarried)
	section("Notes:", r.Notes)
	return lines
}

func (f *Fleet) heading() []string {
	return f.lines(fmt.Sprintf("Fleet %s, from %s.", f.Resource.Name, f.From))
}

func (e *ExternalDNS) heading() []string {
	return e.lines(fmt.Sprintf("Values for external-dns's chart, as the release %s in the namespace %s, from %s.", e.Release, e.Namespace, e.From))
}

// prefixed lets nothing from the input start a line of its own.
func prefixed(prefix string, lines []string) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(prefix + printable.Text(line) + "\n")
	}
	return out.String()
}

// Remarks gives all the notes as text.
func (r *Result) Remarks() (text string) {
	for _, f := range r.Fleets {
		text += prefixed("", f.heading())
	}
	for _, e := range r.ExternalDNS {
		text += prefixed("", e.heading())
	}
	return text
}

// WriteYAML writes objects for "kubectl apply". The notes and external-dns's values are comments.
func (r *Result) WriteYAML(w io.Writer) error {
	var documents []string
	for _, f := range r.Fleets {
		text, err := fleet.YAML(f.objects())
		if err != nil {
			return err
		}
		documents = append(documents, prefixed("# ", f.heading())+string(text))
	}
	out := strings.Join(documents, "---\n")
	for _, e := range r.ExternalDNS {
		text, err := yaml.Marshal(e.Values)
		if err != nil {
			return err
		}
		out += prefixed("# ", append(e.heading(), "Values:")) + prefixed("#   ", strings.Split(strings.TrimSpace(string(text)), "\n"))
	}
	_, err := io.WriteString(w, out)
	return err
}
