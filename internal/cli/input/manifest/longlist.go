package manifest

import (
	"bytes"
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// runBytes of a list's text are parsed at a time.
	runBytes = 64 << 10
	// standIn is the tag of the one item that is left in a long list's place.
	standIn = "!long-list"
)

var (
	errTooDense = problemAt(1, `this has more than a million keys and values in one piece; split it`)
	// listStart finds the first item of a List, or of a document that is a sequence. Its group is the indentation.
	listStart = regexp.MustCompile(`(?:\A(?:---.*\n)?|(?m:^)items: *(?:#.*)?\r?\n)(?: *(?:#.*)?\r?\n)*( *)-\s`)
)

// longList is the items of a document that is too dense to parse whole. The YAML library has no way to stream them.
type longList struct {
	line int
	// runs are whole items, and are nil once they have been read.
	runs [][]byte
}

// cutLongList leaves a stand-in for the items of a document past maxObjectMarks, and every other line where it was.
func cutLongList(text []byte) (rest []byte, list *longList, err error) {
	if countMarks(text) <= maxObjectMarks {
		return text, nil, nil
	}
	at := listStart.FindSubmatchIndex(text)
	if at == nil {
		return nil, nil, errTooDense
	}
	start, indent := at[2], at[3]-at[2]
	list = &longList{line: 1 + countLines(text[:start])}
	run, end := start, start
	for line := range bytes.Lines(text[start:]) {
		content := bytes.TrimLeft(line, " ")
		if depth := len(line) - len(content); depth <= indent && len(bytes.TrimSpace(content)) > 0 && content[0] != '#' {
			if depth < indent || content[0] != '-' || len(content) > 1 && content[1] > ' ' {
				break
			}
			if end-run >= runBytes {
				list.runs, run = append(list.runs, text[run:end]), end
			}
		}
		end += len(line)
	}
	list.runs = append(list.runs, text[run:end])
	rest = slices.Concat(text[:start+indent], []byte("- "+standIn), lineBreaks(countLines(text[start:end])), text[end:])
	room := maxObjectMarks - countMarks(rest)
	if slices.ContainsFunc(list.runs, func(run []byte) bool { return countMarks(run) > room }) {
		return nil, nil, errTooDense
	}
	return rest, list, nil
}

// items gives those of a sequence, or the list's own if it stands in for them. The list may be nil.
func (l *longList) items(sequence *yaml.Node) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		all := func(items []*yaml.Node) bool {
			return !slices.ContainsFunc(items, func(item *yaml.Node) bool { return !yield(item, nil) })
		}
		if l == nil || len(sequence.Content) != 1 || sequence.Content[0].Tag != standIn {
			all(sequence.Content)
			return
		}
		runs, above := l.runs, l.line-1
		l.runs = nil
		for _, run := range runs {
			items, err := parseRun(run, above)
			if err != nil {
				yield(nil, err)
				return
			}
			if !all(items) {
				return
			}
			above += countLines(run)
		}
	}
}

func parseRun(run []byte, linesAbove int) ([]*yaml.Node, error) {
	var tree yaml.Node
	if err := yaml.Unmarshal(run, &tree); err != nil {
		if strings.Contains(err.Error(), "unknown anchor") {
			return nil, errTooDense
		}
		return nil, cmp.Or(yaml.Unmarshal(append(lineBreaks(linesAbove), run...), &tree), err) // This one has the right line.
	}
	moveDown(&tree, linesAbove)
	return tree.Content[0].Content, nil
}

func moveDown(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		moveDown(child, lines)
	}
}

func lineBreaks(count int) []byte { return bytes.Repeat([]byte("\n"), count) }
