package examples_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kind "sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/test/compat/scenario"
	"tidegate.dev/tidegate/test/programs"
)

const valuesComment = "# values.yaml"

var errUnknownForm = errors.New(`the block is of no known form: write complete objects, a part of a fleet that begins with "spec:", ` +
	`a part of an Ingress that begins with "metadata:", or Helm values that begin with "` + valuesComment + `"`)

// What a fragment leaves out.
const (
	restOfFleet = `{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: public}}`

	restOfIngress = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec:
  ingressClassName: nginx
  tls: [{hosts: [shop.example.com], secretName: shop-tls}]
  rules:
    - host: shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}
`
)

// ingressNginxValues are the values of ingress-nginx's chart that a migration sets. That chart has no schema.
type ingressNginxValues struct {
	Controller struct {
		IngressClassResource annotated
		Service              struct {
			annotated
			Internal annotated
		}
	}
}

type annotated struct{ Annotations map[string]string }

// checkManifest tells the form of each document in text, and checks it with the program or the type that would read it.
func checkManifest(t *testing.T, text string) error {
	documents, err := parse(text)
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errUnknownForm
	}
	if strings.HasPrefix(text, valuesComment) {
		if documents[0].Object["controller"] != nil {
			return yaml.UnmarshalStrict([]byte(text), &ingressNginxValues{})
		}
		_, err := renderChart(text)
		return err
	}
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		switch fields, group := document.Object, document.GroupVersionKind().Group; {
		case group == "kind.x-k8s.io":
			err = errors.Join(err, yaml.UnmarshalStrict(marshal(t, fields), &kind.Cluster{}))
		case group == "kustomize.config.k8s.io", group == "" && fields["resources"] != nil:
			err = errors.Join(err, checkKustomization(t, fields))
		case document.GetKind() != "":
			objects = append(objects, document)
		case fields["metadata"] != nil:
			objects = append(objects, complete(t, document, restOfIngress))
		case fields["spec"] != nil:
			objects = append(objects, complete(t, document, restOfFleet))
		case fields["status"] != nil:
			err = errors.Join(err, yaml.UnmarshalStrict(marshal(t, fields), &v1alpha1.NginxIngressController{}))
		case fields["about"] != nil: // A case of test/compat.
			_, invalid := scenario.Load(save(t, t.TempDir(), "case.yaml", []byte(text)))
			err = errors.Join(err, invalid)
		default:
			return errUnknownForm
		}
	}
	for _, object := range objects {
		err = errors.Join(err, tryApply(t, asStored(object.DeepCopy())), checkValuesIn(t, object))
	}
	if err != nil || len(objects) == 0 {
		return err
	}
	return checkTranslation(t, objects)
}

// parse is stricter than kubectl, in that it rejects a key that is given twice.
func parse(text string) (documents []*unstructured.Unstructured, err error) {
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		source, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		data, err := yaml.YAMLToJSONStrict(source)
		if err != nil {
			return nil, err
		}
		document := &unstructured.Unstructured{}
		if err := json.Unmarshal(data, &document.Object); err != nil {
			return nil, errors.Join(errUnknownForm, err)
		}
		if document.Object != nil {
			documents = append(documents, document)
		}
	}
}

func mustParse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	documents, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

// complete lays a fragment over the rest of its object.
func complete(t *testing.T, fragment *unstructured.Unstructured, rest string) *unstructured.Unstructured {
	object := mustParse(t, rest)
	overlay(object.Object, fragment.Object)
	return object
}

func overlay(base, top map[string]any) {
	for key, value := range top {
		below, belowIsMap := base[key].(map[string]any)
		if above, aboveIsMap := value.(map[string]any); belowIsMap && aboveIsMap {
			overlay(below, above)
		} else {
			base[key] = value
		}
	}
}

// checkValuesIn checks the Helm values in a HelmRelease of Flux or an Application of Argo CD, whose CRDs take any.
func checkValuesIn(t *testing.T, object *unstructured.Unstructured) (err error) {
	for _, path := range map[string][]string{
		"HelmRelease": {"spec.values"},
		"Application": {"spec.source.helm.valuesObject", "spec.source.helm.values"},
	}[object.GetKind()] {
		values, found, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
		if !found {
			continue
		}
		text, isText := values.(string)
		if !isText {
			text = string(marshal(t, values))
		}
		_, invalid := renderChart(text)
		err = errors.Join(err, invalid)
	}
	return err
}

// renderChart fails on values that the chart's schema or its templates reject.
func renderChart(values string) ([]byte, error) {
	return output(values, "helm", "template", "tidegate", programs.Checkout("charts", "tidegate"),
		"--namespace="+v1alpha1.DefaultNamespace, "--values=-")
}

// checkKustomization builds an overlay on the rendered chart, which is what a release's manifests are.
func checkKustomization(t *testing.T, kustomization map[string]any) error {
	base, err := renderChart("")
	if err != nil {
		return err
	}
	dir := t.TempDir()
	save(t, dir, "install.yaml", base)
	kustomization["resources"] = []string{"install.yaml"}
	save(t, dir, "kustomization.yaml", marshal(t, kustomization))
	_, err = output("", "kubectl", "kustomize", dir)
	return err
}

func output(stdin, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", program, err, &stderr)
	}
	return stdout, nil
}

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	text, err := yaml.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func save(t *testing.T, dir, name string, text []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
