package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// Object is a manifest of Gateway API.
type Object struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       any      `json:"spec"`

	// source is the Ingress on which the object's problems are reported. It is nil for a ReferenceGrant.
	source *source
}

// Metadata is the part of an object's metadata that is written.
type Metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Annotations map[string]string `json:"annotations"`
}

func newObject(kind, namespace, origin string, spec any) *Object {
	metadata := Metadata{Namespace: namespace, Annotations: map[string]string{OriginAnnotation: origin}}
	return &Object{APIVersion: gatewayapi.Group + "/v1", Kind: kind, Metadata: metadata, Spec: spec}
}

func (o *Object) ref() object.Ref {
	return object.Ref{Kind: o.Kind, Namespace: o.Metadata.Namespace, Name: o.Metadata.Name}
}

// Remarks are what the fleet needs, what is not converted, and the notes. Each line ends in a line break.
func (r *Result) Remarks() string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(printable.Text(fmt.Sprintf(format, args...)) + "\n") }
	switch {
	case r.Fleet == "":
		line("The input has no fleet, so the default settings were assumed. The fleet needs spec.gateway.className: %s; it needs no additional port.", r.ClassName)
	case r.NeedsClass:
		line("The fleet %s needs spec.gateway.className: %s; it needs no additional port.", r.Fleet, r.ClassName)
	}
	list := func(title string, problems []problem.Problem) {
		if len(problems) > 0 {
			line("%s:", title)
		}
		for _, p := range problems {
			line("  %s: %s", p.Object, p)
		}
	}
	list("Not converted, or converted with a difference", r.Problems)
	list("Notes", r.Notes)
	return out.String()
}

// WriteYAML writes the objects, under the remarks as comments.
func (r *Result) WriteYAML(w io.Writer) error {
	var out bytes.Buffer
	for line := range strings.Lines(r.Remarks()) {
		out.WriteString("# " + line)
	}
	for _, obj := range r.Objects {
		data, _ := json.Marshal(obj) // The API's types always encode.
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		out.WriteString("---\n")
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if err := encoder.Encode(nodeOf(decoder, "")); err != nil {
			return fmt.Errorf("writing %s: %w", obj.ref(), err)
		}
	}
	_, err := w.Write(out.Bytes())
	return err
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z/][\w./-]*( [\w./-]+)?$`)
	// oldWords are what kubectl's YAML 1.1 takes for other types than text.
	oldWords  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	textLines = regexp.MustCompile(`^[!-~][ -~]*\n[ -~\n]*$`)
)

// nodeOf reads one value of JSON that this package has encoded. It keeps the order of the API's fields, which a map would lose.
func nodeOf(decoder *json.Decoder, key string) *yaml.Node {
	token, _ := decoder.Token()
	text, isText := token.(string)
	opening, isCollection := token.(json.Delim)
	switch {
	case isText && plainText.MatchString(text) && !oldWords.MatchString(text):
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	case isText && textLines.MatchString(text):
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.LiteralStyle}
	case isText:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
	case !isCollection:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	}
	node, last := &yaml.Node{Kind: yaml.SequenceNode}, ""
	if opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for decoder.More() {
		child := nodeOf(decoder, last)
		node.Content = append(node.Content, child)
		last = child.Value
	}
	_, _ = decoder.Token()
	if key != "annotations" && !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode }) {
		node.Style = yaml.FlowStyle
	}
	return node
}
