package compat

import (
	"errors"
	"io"
	"maps"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/test/compat/scenario"
)

func TestEverySettingHasACase(t *testing.T) {
	annotations, keys := tree{}, tree{}
	for _, c := range allCases(t) {
		maps.Copy(keys, c.Config)
		for _, set := range annotationsOf(t, c) {
			maps.Copy(annotations, set)
		}
	}
	for from, used := range map[*table.Table]tree{annotation.Table: annotations, settings.Table: keys} {
		for _, row := range supported(from) {
			if _, ok := used[row.Name]; !ok {
				t.Errorf("%s is in no case; add one under own/ that shows its effect", from.Field(row.Name))
			}
		}
	}
}

func supported(from *table.Table) []table.Row {
	var rows []table.Row
	for _, group := range from.Groups {
		for _, row := range group.Rows {
			if row.Inert == "" {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func allCases(t *testing.T) []*scenario.Case {
	t.Helper()
	cases, err := scenario.LoadAll(".")
	must(t, err)
	return cases
}

// annotationsOf lists the annotations of each of a case's Ingresses, without their prefix.
func annotationsOf(t *testing.T, c *scenario.Case) []tree {
	t.Helper()
	var sets []tree
	for _, ingress := range c.Ingresses {
		sets = append(sets, ingress.Annotations)
	}
	for decoder := yaml.NewDecoder(strings.NewReader(c.Manifests)); ; {
		var object struct{ Metadata struct{ Annotations tree } }
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return sets
		}
		must(t, err)
		set := tree{}
		for name, value := range object.Metadata.Annotations {
			if name, ours := strings.CutPrefix(name, scenario.AnnotationPrefix); ours {
				set[name] = value
			}
		}
		sets = append(sets, set)
	}
}
