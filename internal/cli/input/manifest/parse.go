package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// File is what one file holds.
type File struct {
	Objects  []*Object
	Problems []Problem

	documents  map[string]*document
	hasContent bool
}

// Broken reports whether the file has a problem that is more than a warning.
func (f *File) Broken() bool {
	for _, problem := range f.Problems {
		if !problem.Warning {
			return true
		}
	}
	return false
}

// document is what one YAML document holds. Its lines count from its own start, so it can move within its file.
type document struct {
	objects    []*Object
	problems   []Problem
	hasContent bool  // it has more than comments, if only an empty list
	expanded   bool  // it has aliases, whose cost counts again at each reading
	listDepth  int   // how many lists are being read
	entries    int64 // how many objects and lists it has, sound or not
	spent      *tally
}

func (d *document) report(problems ...Problem) {
	d.problems = append(d.problems, problems...)
	d.spent.problems.Add(int64(len(problems)))
}

// Parse reads the objects in text. previous, which may be nil, is an earlier reading of the same file. Its documents
// that have not changed are not parsed again, and keep their Value.
func Parse(name string, text []byte, previous *File) *File {
	if err := measure(text); err != nil {
		return unreadable(name, err)
	}
	texts := splitDocuments(text)
	documents := make([]*document, len(texts))
	var next atomic.Int64
	var spent tally
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(texts)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(texts) && spent.exceeded() == nil; i = int(next.Add(1)) - 1 {
				if previous != nil {
					documents[i] = previous.documents[string(texts[i])]
				}
				if d := documents[i]; d == nil || d.expanded {
					documents[i] = parseDocument(name, texts[i], &spent)
				} else {
					spent.objects.Add(d.entries)
					spent.problems.Add(int64(len(d.problems)))
				}
			}
		})
	}
	workers.Wait()
	if err := spent.exceeded(); err != nil {
		return unreadable(name, err)
	}

	file := &File{documents: make(map[string]*document, len(texts))}
	linesAbove := 0
	for i, d := range documents {
		file.documents[string(texts[i])] = d
		file.hasContent = file.hasContent || d.hasContent
		for _, object := range d.objects {
			placed := *object
			placed.Line += linesAbove
			file.Objects = append(file.Objects, &placed)
		}
		for _, problem := range d.problems {
			problem.Position = Position{File: name, Line: problem.Line + linesAbove}
			if problem.Skipped != nil {
				problem.Skipped = &Object{Position: problem.Position, JSON: problem.Skipped.JSON}
			}
			file.Problems = append(file.Problems, problem)
		}
		linesAbove += countLines(texts[i])
	}
	file.Problems = abridge(file.Problems)
	return file
}

// splitDocuments cuts text before each "---" that starts a line, which in YAML always starts a document.
func splitDocuments(text []byte) [][]byte {
	var documents [][]byte
	start, offset, directive := 0, 0, false
	for line := range bytes.Lines(text) {
		rest, marker := bytes.CutPrefix(line, []byte("---"))
		switch {
		case bytes.HasPrefix(line, []byte("%YAML")):
			documents = append(documents, text[start:offset])
			start = offset
			directive = true
		case marker && (len(rest) == 0 || rest[0] <= ' '):
			if !directive {
				documents = append(documents, text[start:offset])
				start = offset
			}
			directive = false
		}
		offset += len(line)
	}
	return append(documents, text[start:])
}

func parseDocument(name string, text []byte, spent *tally) *document {
	weight := int64(min(countMarks(text), maxObjectMarks))
	_ = parsing.Acquire(context.Background(), weight) // Only its context can make it fail.
	defer parsing.Release(weight)
	if weight > maxObjectMarks/4 {
		defer runtime.GC() // Left to itself, the collector lets the next such document's garbage pile on this one's.
	}

	d := &document{spent: spent}
	values, jsonErr := splitJSON(text)
	if values == nil {
		before := spent.aliasBytes.Load()
		var warnings []Problem
		var err error
		values, warnings, err = transcribe(text, &spent.aliasBytes)
		d.report(warnings...)
		d.expanded = spent.aliasBytes.Load() != before
		if err != nil {
			problem := syntaxProblem(text, err)
			if syntax := new(json.SyntaxError); errors.As(jsonErr, &syntax) {
				problem = problemAt(1+countLines(text[:min(int(syntax.Offset), len(text))]), "not valid JSON: %v", syntax)
			}
			d.report(problem)
			return d
		}
	}
	for _, value := range values {
		d.add(&Object{Position: Position{File: name, Line: value.line}, JSON: value.json}, header{})
	}
	return d
}

// located is a JSON value and the line on which it starts.
type located struct {
	json []byte
	line int
}

// splitJSON returns the values of a JSON stream. It returns nil for other text, with an error if that looks like JSON.
func splitJSON(text []byte) ([]located, error) {
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(text, "[ \t\r\n"), []byte("{"))
	if !ok || !bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`)) {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	values, err := remainingValues(decoder, text, 1)
	if err == nil {
		if err = decoder.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return values, nil
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || values == nil {
		err = json.Unmarshal(text, new(json.RawMessage)) // Its error has the offset from the start of text.
	}
	return nil, err
}

// remainingValues reads to the end of the stream or array that decoder is in. text is its input, and starts on line.
func remainingValues(decoder *json.Decoder, text []byte, line int) ([]located, error) {
	var values []located
	var value json.RawMessage
	counted := 0
	for decoder.More() {
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		start := int(decoder.InputOffset()) - len(value)
		line += countLines(text[counted:start])
		counted = start
		values = append(values, located{text[start:][:len(value)], line})
	}
	return values, nil
}

func transcribe(text []byte, expanded *atomic.Int64) (values []located, warnings []Problem, err error) {
	if marks := countMarks(text); marks > maxObjectMarks && len(text) < leastBytesPerMark*marks {
		return nil, nil, errTooDense
	}
	room := make([]byte, 0, len(text))
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var tree yaml.Node
		if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
			return values, warnings, nil
		} else if err != nil {
			return nil, nil, err
		}
		root := tree.Content[0]
		t := transcriber{out: room, line: root.Line, expanded: expanded}
		if err := t.value(root, 0); err != nil {
			return nil, nil, err
		}
		values = append(values, located{t.out, root.Line})
		room = t.out[len(t.out):]
		warnings = append(warnings, t.warnings...)
	}
}
