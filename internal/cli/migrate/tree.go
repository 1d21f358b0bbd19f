package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// tree is Helm values. Reading a value removes it, so what is left at the end is what was not carried over.
type tree struct {
	values  map[string]any
	origins []origin
	// opened has the paths of the mappings that were read in part.
	opened map[string]bool
	errs   []error
}

// overlay shares no mapping of over with under.
func overlay(under, over map[string]any) {
	for key, value := range over {
		if above, isMap := value.(map[string]any); isMap {
			merged, _ := under[key].(map[string]any)
			if merged == nil {
				merged = map[string]any{}
			}
			overlay(merged, above)
			under[key] = merged
		} else {
			under[key] = value
		}
	}
}

func find(values map[string]any, path string) (parent map[string]any, key string) {
	keys := strings.Split(path, ".")
	for _, key := range keys[:len(keys)-1] {
		values, _ = values[key].(map[string]any)
	}
	return values, keys[len(keys)-1]
}

// take returns the value at a dotted path, or fallback if there is none.
func take[T any](t *tree, path string, fallback T) T {
	parent, key := find(t.values, path)
	if end := strings.LastIndex(path, "."); parent == nil && end > 0 {
		take[map[string]any](t, path[:end], nil) // Reports a parent that is not a mapping.
	}
	for i, c := range path {
		if c == '.' {
			t.opened[path[:i]] = true
		}
	}
	value, written := parent[key]
	delete(parent, key)
	var result T
	if _, isText := any(fallback).(string); written && value == nil && !isText {
		return result // For Helm, null removes the chart's default. Names have further defaults in its templates.
	} else if value == nil || value == "" {
		return fallback
	}
	data, _ := json.Marshal(value) // It came from JSON.
	err := json.Unmarshal(data, &result)
	// Templates print a value without its quotes, so the chart takes "3" for a number. "false" would be true in it.
	if text, isText := value.(string); err != nil && isText && text != "false" && json.Unmarshal([]byte(text), &result) == nil {
		return result
	}
	if err != nil && marker.Match(data) {
		return fallback // The placeholder has a note of its own.
	} else if err != nil {
		t.report(path, "%.80s has the wrong type for this value of the ingress-nginx chart; correct it", data)
	}
	return result
}

// takeText returns a mapping with each value as text, as the chart quotes it.
func takeText(t *tree, path string) map[string]string {
	texts := map[string]string{}
	for key, raw := range take[map[string]json.RawMessage](t, path, nil) {
		switch {
		case bytes.Equal(raw, []byte("null")):
		case raw[0] == '{' || raw[0] == '[':
			t.report(path, "the value of %s must be text; put it in quotes", key)
		default:
			texts[key] = textOf(raw)
		}
	}
	return texts
}

// report adds an error about a value, at the place where it was last written.
func (t *tree) report(path, format string, args ...any) {
	problem := manifest.Problem{Message: path + ": " + fmt.Sprintf(format, args...)}
	for _, o := range slices.Backward(t.origins) {
		if parent, key := find(o.values, path); parent[key] != nil {
			problem.Position = o.object.Locate(join(o.field, path))
			if o.object.Kind != "" {
				problem.Message = fmt.Sprintf("%s: %s: %s", o.object, o.field, problem.Message)
			}
			break
		}
	}
	t.errs = append(t.errs, problem)
}

func (t *tree) err() error { return errors.Join(t.errs...) }

// left lists the values that were not read and that switch something on.
func (t *tree) left(values map[string]any, prefix string) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		inner, _ := values[key].(map[string]any)
		if path := prefix + key; t.opened[path] {
			paths = append(paths, t.left(inner, path+".")...)
		} else if isSet(values[key]) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isSet(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return v["enabled"] != false && slices.ContainsFunc(slices.Collect(maps.Values(v)), isSet)
	case []any:
		return len(v) > 0
	default:
		return v != nil && v != "" && v != false && v != json.Number("0")
	}
}
