package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// Kubernetes reads YAML 1.1, in which these words are booleans unless they are quoted.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// transcriber writes a YAML tree as JSON in which each value stands on the line that it had. So the tree, which is
// ten times the size, need not be kept in order to find a field's line.
type transcriber struct {
	out      []byte
	line     int
	aliased  int           // how many aliases are being expanded
	expanded *atomic.Int64 // what the file's aliases have cost so far
	warnings []Problem
}

func (t *transcriber) moveTo(n *yaml.Node) {
	for ; t.line < n.Line; t.line++ {
		t.out = append(t.out, '\n')
	}
}

// visit enforces the limits.
func (t *transcriber) visit(n *yaml.Node, depth int) error {
	if depth > maxDepth {
		return problemAt(n.Line, "nested more than %d levels deep, or an alias contains itself", maxDepth)
	}
	if t.aliased > 0 && t.expanded.Add(int64(len(n.Value)+8*(1+len(n.Content)))) > maxAliasBytes {
		return problemAt(t.line, "this file's YAML aliases expand to more than %d MiB; write the values out, or split the file", maxAliasBytes>>20)
	}
	return nil
}

func (t *transcriber) value(n *yaml.Node, depth int) error {
	if err := t.visit(n, depth); err != nil {
		return err
	}
	t.moveTo(n)
	switch n.Kind {
	case yaml.AliasNode:
		t.aliased++
		defer func() { t.aliased-- }()
		return t.value(n.Alias, depth+1)
	case yaml.MappingNode:
		return t.mapping(n, depth)
	case yaml.SequenceNode:
		t.out = append(t.out, '[')
		for _, item := range n.Content {
			if err := t.value(item, depth+1); err != nil {
				return err
			}
			t.out = append(t.out, ',')
		}
		t.out = append(bytes.TrimSuffix(t.out, []byte(",")), ']')
		return nil
	default:
		return t.scalar(n)
	}
}

type member struct {
	key, value *yaml.Node
	merged     bool
}

// members lists a mapping's entries with "<<" expanded. As in kubectl, the last of a key counts.
func (t *transcriber) members(list []member, n *yaml.Node, merged bool, depth int) ([]member, error) {
	if merged {
		t.aliased++
		defer func() { t.aliased-- }()
	}
	err := t.visit(n, depth)
	switch {
	case err != nil:
		return nil, err
	case n.Kind == yaml.AliasNode:
		return t.members(list, n.Alias, true, depth+1)
	case n.Kind == yaml.SequenceNode:
		for _, item := range slices.Backward(n.Content) {
			if list, err = t.members(list, item, true, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case n.Kind != yaml.MappingNode:
		return nil, problemAt(n.Line, `"<<" takes a mapping or a list of mappings`)
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, problemAt(key.Line, "a key must be plain text; quote a value that starts with { or [")
		case key.Tag == "!!merge":
			if list, err = t.members(list, pair[1], true, depth+1); err != nil {
				return nil, err
			}
		default:
			list = append(list, member{key, pair[1], merged || key != pair[0]})
		}
	}
	return list, nil
}

func (t *transcriber) mapping(n *yaml.Node, depth int) error {
	members, err := t.members(make([]member, 0, len(n.Content)/2), n, false, depth)
	if err != nil {
		return err
	}
	last := make(map[string]int)
	for i, m := range members {
		last[m.key.Value] = i
	}
	t.out = append(t.out, '{')
	for i, m := range members {
		if winner := last[m.key.Value]; winner != i {
			if !m.merged && t.aliased == 0 && len(t.warnings) < maxProblems {
				warning := problemAt(m.key.Line, "%q is set again further down, and only that value counts; remove one", m.key.Value)
				warning.Warning = true
				t.warnings = append(t.warnings, warning)
			}
			continue
		}
		if err := t.member(m, depth+1); err != nil {
			return err
		}
		t.out = append(t.out, ',')
	}
	t.out = append(bytes.TrimSuffix(t.out, []byte(",")), '}')
	return nil
}

func (t *transcriber) member(m member, depth int) error {
	if m.merged {
		t.aliased++
		defer func() { t.aliased-- }()
	}
	if err := t.visit(m.key, depth); err != nil {
		return err
	}
	t.moveTo(m.key)
	t.text(m.key.Value)
	t.out = append(t.out, ':')
	return t.value(m.value, depth)
}

func (t *transcriber) scalar(n *yaml.Node) error {
	if value, ok := booleans[n.Value]; ok && n.Style == 0 {
		t.out = strconv.AppendBool(t.out, value)
		return nil
	}
	if n.Tag == "!!str" || n.Tag == "!!timestamp" {
		t.text(n.Value)
		return nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return problemAt(n.Line, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return problemAt(n.Line, "%s is not a number that Kubernetes accepts; put it in quotes", n.Value)
	}
	t.out = append(t.out, encoded...)
	return nil
}

func (t *transcriber) text(s string) {
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		encoded, _ := json.Marshal(s) // A string always encodes.
		t.out = append(t.out, encoded...)
		return
	}
	t.out = append(append(append(t.out, '"'), s...), '"')
}

func problemAt(line int, format string, args ...any) Problem {
	return Problem{Position: Position{Line: line}, Message: fmt.Sprintf(format, args...)}
}
