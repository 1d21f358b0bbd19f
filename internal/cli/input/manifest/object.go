// Package manifest owns the reading of Kubernetes objects from files, folders and standard input. It reads them as
// kubectl and the API server would, and remembers the file and line of every field.
package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/route"
)

// Position is a place in the input. It is zero for an object that came from a cluster.
type Position struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String gives FILE:LINE, as editors take it.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Problem is something wrong with the input.
type Problem struct {
	Position
	// Message gives the cause and the fix.
	Message string
	// Warning means that the rest of the file can be relied on.
	Warning bool
	// Skipped is the document, if the problem is that it has no kind. It may be a file of Helm values.
	Skipped *Object
}

// Error gives the position and the message.
func (f Problem) Error() string {
	if f.File == "" {
		return printable.Text(f.Message)
	}
	return printable.Text(fmt.Sprintf("%s: %s", f.Position, f.Message))
}

// Key identifies an object.
type Key struct {
	schema.GroupKind
	Namespace, Name string
}

// String gives the kind, namespace and name.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Object is one Kubernetes object. Nobody changes it once it is read.
type Object struct {
	Key
	Position
	Version string
	// JSON is the object as it was written, without defaults. Its line breaks are those of the file.
	JSON []byte
	// Value is the object with the API server's defaults, such as a *networkingv1.Ingress, or a *gatewayapi.Object. It is
	// nil for a kind that routing does not read; use Decode for those.
	Value any

	unplaced bool // it names no namespace
}

// String names the object.
func (o *Object) String() string { return o.Key.String() }

// Decode fills value, a pointer, from the object. The error is a Problem.
func (o *Object) Decode(value any) error {
	if err := json.Unmarshal(o.JSON, value); err != nil {
		return o.typeProblem(err)
	}
	return nil
}

// Locate finds a field such as "spec.rules[0].host" or "metadata.annotations[example.com/key]". For a field that is
// not written it finds the nearest parent that is.
func (o *Object) Locate(field string) Position {
	if o.File == "" {
		return Position{}
	}
	decoder := json.NewDecoder(bytes.NewReader(o.JSON))
	offset := int64(0)
	for rest, found := field, true; found && rest != ""; {
		rest, found = descend(decoder, rest)
		if found {
			offset = decoder.InputOffset()
		}
	}
	if rest := o.JSON[offset:]; !bytes.HasPrefix(rest, []byte(":")) {
		offset += int64(len(rest) - len(bytes.TrimLeft(rest, ", \t\r\n"))) // An item starts after its separator.
	}
	return o.at(offset)
}

// Has reports whether a field is written.
func (o *Object) Has(field string) bool { return seek(json.NewDecoder(bytes.NewReader(o.JSON)), field) }

// descend moves decoder to the member or item that path starts with, and returns the rest of path.
func descend(decoder *json.Decoder, path string) (rest string, found bool) {
	open, _ := decoder.Token()
	if open != json.Delim('{') && open != json.Delim('[') {
		return "", false
	}
	for i := 0; decoder.More(); i++ {
		name := strconv.Itoa(i)
		if open == json.Delim('{') {
			token, _ := decoder.Token()
			name, _ = token.(string)
		}
		for _, spelling := range []string{name, "[" + name + "]"} {
			if rest, ok := strings.CutPrefix(path, spelling); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				return strings.TrimPrefix(rest, "."), true
			}
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return "", false
}

func (o *Object) at(offset int64) Position {
	if o.File == "" {
		return Position{}
	}
	return Position{File: o.File, Line: o.Line + countLines(o.JSON[:min(offset, int64(len(o.JSON)))])}
}

// Faultf makes a problem about one of the object's fields.
func (o *Object) Faultf(field, format string, args ...any) Problem {
	return Problem{Position: o.Locate(field), Message: fmt.Sprintf("%s: %s: %s", o, field, fmt.Sprintf(format, args...))}
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// Ref names the object as translation does.
func (k Key) Ref() route.Ref { return route.Ref{Kind: k.Kind, Namespace: k.Namespace, Name: k.Name} }
