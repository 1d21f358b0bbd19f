package ingress_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
)

//go:generate go test -run TestReferencePagesAreCurrent . -update

var update = flag.Bool("update", false, "write the reference pages")

const marker = "<!-- The rest of this page is written by `make generate`. -->\n"

func TestReferencePagesAreCurrent(t *testing.T) {
	for path, generated := range map[string]string{
		"../../../docs/reference/annotations.md": reference(annotation.Table, true) + directives("Directives that a snippet may hold", false),
		"../../../docs/reference/settings.md":    reference(settings.Table, false) + directives("Further directives for the fleet's snippets", true),
	} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		prose, _, _ := strings.Cut(string(page), marker)
		if want := prose + marker + generated; *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if string(page) != want {
			t.Errorf("%s is out of date; run make generate", path)
		}
	}
}

func reference(t *table.Table, annotations bool) string {
	var out strings.Builder
	for _, group := range t.Groups {
		fmt.Fprintf(&out, "\n## %s\n\n", group.Title)
		if annotations {
			out.WriteString("| Annotation | Value | Default | Risk | If invalid | Effect |\n|---|---|---|---|---|---|\n")
		} else {
			out.WriteString("| Key | Value | Default | Effect |\n|---|---|---|---|\n")
		}
		for _, row := range group.Rows {
			cells := []string{"`" + row.Name + "`", row.Format.Name, defaultOf(row)}
			if annotations {
				invalid := map[problem.Effect]string{problem.Dropped: "dropped", problem.Refused: "503"}[row.Invalid]
				if row.Format.Name == table.Snippet.Name || row.Guard != nil && invalid == "" {
					invalid = "503"
				}
				cells = append(cells, table.Risks[row.Risk], cmp.Or(invalid, "ignored"))
			}
			fmt.Fprintf(&out, "| %s | %s |\n", strings.Join(cells, " | "), effectOf(row))
		}
	}
	return out.String()
}

func defaultOf(row table.Row) string {
	switch {
	case row.Setting != "":
		return "from the fleet"
	case row.Default == "" || row.Inert != "":
		return ""
	}
	return "`" + row.Default + "`"
}

func effectOf(row table.Row) string {
	switch {
	case row.Inert == problem.Same:
		return "**Does nothing**: " + row.Doc + "."
	case row.Inert != "":
		return "**Unsupported**: " + row.Doc + "."
	case row.Needs != "":
		return row.Doc + " Needs `" + row.Needs + "`."
	}
	return row.Doc
}

func directives(title string, fleetOnly bool) string {
	return fmt.Sprintf("\n## %s\n\n`%s`\n", title, strings.Join(snippet.Allowed(fleetOnly), "`, `"))
}
