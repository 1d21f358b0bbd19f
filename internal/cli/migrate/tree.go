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

// chartName is also the key under which an umbrella chart keeps these values.
const chartName = "ingress-nginx"

// IsValues reports whether a document with no kind is values of ingress-nginx's chart.
func IsValues(document *manifest.Object) bool {
	values, _ := decodeValues(document)
	keys := slices.Collect(maps.Keys(values))
	if slices.ContainsFunc(keys, func(key string) bool {
		return slices.Contains([]string{"controller", "defaultBackend", "tcp", "udp", "dhParam"}, key)
	}) {
		return true
	}
	// Most charts have these, so they count only in a file that has nothing else.
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool {
		return !slices.Contains([]string{"nameOverride", "fullnameOverride", "namespaceOverride"}, key)
	})
}

func decodeValues(document *manifest.Object) (values map[string]any, prefix string) {
	decoder := json.NewDecoder(bytes.NewReader(document.JSON))
	decoder.UseNumber()
	_ = decoder.Decode(&values) // The document is known to be a mapping.
	if inner, ok := values[chartName].(map[string]any); ok {
		return inner, chartName + "."
	}
	return values, ""
}

// tree is Helm values. Reading a value removes it, so what is left at the end is what was not carried over.
type tree struct {
	values    map[string]any
	documents []*manifest.Object
	// opened has the paths of the mappings that were read in part.
	opened map[string]bool
	errs   []error
}

func newTree(documents []*manifest.Object) *tree {
	t := &tree{values: map[string]any{}, documents: documents, opened: map[string]bool{}}
	for _, document := range documents {
		values, _ := decodeValues(document)
		overlay(t.values, values)
	}
	return t
}

func overlay(under, over map[string]any) {
	for key, value := range over {
		below, wasMap := under[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && wasMap {
			overlay(below, above)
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
	if err != nil {
		t.errs = append(t.errs, manifest.Problem{Position: t.locate(path), Message: fmt.Sprintf("%s: %.80s is not what ingress-nginx's chart takes here; correct it", path, data)})
	}
	return result
}

// takeText returns a mapping with each value as text, as the chart quotes it.
func takeText(t *tree, path string) map[string]string {
	texts := map[string]string{}
	for key, raw := range take[map[string]json.RawMessage](t, path, nil) {
		var text string
		switch {
		case bytes.Equal(raw, []byte("null")):
			continue
		case raw[0] == '{' || raw[0] == '[':
			t.errs = append(t.errs, manifest.Problem{Position: t.locate(path), Message: fmt.Sprintf("%s: the value of %s must be text; put it in quotes", path, key)})
		case json.Unmarshal(raw, &text) != nil:
			text = string(raw)
		}
		texts[key] = text
	}
	return texts
}

func (t *tree) locate(path string) manifest.Position {
	for _, document := range slices.Backward(t.documents) {
		values, prefix := decodeValues(document)
		if parent, key := find(values, path); parent[key] != nil {
			return document.Locate(prefix + path)
		}
	}
	return manifest.Position{}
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
