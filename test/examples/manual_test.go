package examples_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/markdown"
	"tidegate.dev/tidegate/test/programs"
)

// TestEveryManifestInTheManualWorks checks each yaml block and each here-document of each Markdown file. checkManifest
// lists the forms that one may have.
func TestEveryManifestInTheManualWorks(t *testing.T) {
	installCRDs(t)
	pages, err := markdown.Pages(os.DirFS(programs.Checkout()))
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, page := range pages {
		for _, block := range page.Blocks {
			manifests, err := manifestsIn(block)
			for _, text := range manifests {
				err = errors.Join(err, checkExample(t, text))
				checked++
			}
			if err != nil {
				t.Errorf("%s:%d: %v", page.Name, block.Line, err)
			}
		}
	}
	if checked == 0 {
		t.Error("the manual has no manifests")
	}
}

func TestAMistakeInTheManualIsFound(t *testing.T) {
	installCRDs(t)
	const (
		annotations = "metadata:\n  annotations:\n    nginx.ingress.kubernetes.io/"
		route       = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nspec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: a, port: 80}]}]}\n"
		release     = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\nspec:\n  interval: 1h\n  chartRef: {kind: OCIRepository, name: a}\n"
		application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec:\n  project: a\n  destination: {}\n"
	)
	for _, c := range []struct{ language, text, want string }{
		{"yaml", "scaling: {minReplicas: 2}", "no known form"},
		{"yaml", "# Nothing.", "no known form"},
		{"yaml", "spec: {scaling: {minReplica: 2}}", "minReplica"},
		{"yaml", "spec: {shadow: true}\nspec: {shadow: false}", "already set"},
		{"yaml", "spec: {config: {proxy-body-sise: 1m}}", "proxy-body-sise"},
		{"yaml", "status: {scaling: {flor: 2}}", "flor"},
		{"yaml", annotations + "proxy-body-sise: 1m", "proxy-body-sise"},
		{"yaml", annotations + "proxy-read-timeout: soon", "proxy-read-timeout"},
		{"yaml", annotations + "configuration-snippet: content_by_lua_file a;", "content_by_lua_file"},
		{"yaml", annotations + "limit-rps: '10' # a typo", "nothing is wrong"},
		{"yaml", annotations + "limit-rps: ten # a typo\n    nginx.ingress.kubernetes.io/limit-rmp: '1'", "limit-rmp"},
		{"yaml", route + "metadata: {name: a, annotations: {nginx.ingress.kubernetes.io/proxy-body-sise: 1m}}", "proxy-body-sise"},
		{"yaml", "apiVersion: example.com/v1\nkind: Unheard\nmetadata: {name: a}", "example.com/v1"},
		{"yaml", "apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata: {name: a}\nspec: {trigers: []}", "trigers"},
		{"yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnode: []", "node"},
		{"yaml", "# values.yaml\nkeyVault: {enable: true}", "enable"},
		{"yaml", "# values.yaml\ncontroller: {servise: {}}", "servise"},
		{"yaml", release + "  values: {keyVolt: {}}", "keyVolt"},
		{"yaml", application + "  source: {repoURL: a, helm: {valuesObject: {keyVolt: {}}}}", "keyVolt"},
		{"yaml", application + "  source: {repoURL: a, helm: {values: 'keyVolt: {}'}}", "keyVolt"},
		{"yaml", "resources: [install.yaml]\nimage: []", "image"},
		{"yaml", "about: A case.\nrequest: []", "request"},
		{"sh", "kubectl apply -f - <<'END'\nspec: {shadw: true}\nEND", "shadw"},
		{"console", "$ cat <<END | kubectl apply -f -\n> spec: {shadw: true}\n> END", "shadw"},
		{"sh", "cat > values.yaml <<END\nkeyVolt: {}\nEND", "keyVolt"},
		{"sh", "kubectl apply -f - <<END\nspec: {}", "does not end"},
		{"", "apiVersion: v1\nkind: Service", "mark it as yaml"},
	} {
		page, err := markdown.Parse("page.md", []byte("- In a list:\n\n  ```"+c.language+"\n  "+strings.ReplaceAll(c.text, "\n", "\n  ")+"\n  ```\n"))
		if err != nil || len(page.Blocks) != 1 {
			t.Fatal(page, err)
		}
		manifests, err := manifestsIn(page.Blocks[0])
		for _, text := range manifests {
			err = errors.Join(err, checkExample(t, text))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngot %v, want an error with %q", c.text, err, c.want)
		}
	}
}

var (
	hereDocument = regexp.MustCompile(`(?:^|[^<])<<-? *['"]?(\w+)`)
	manifestLine = regexp.MustCompile(`(?m)^(apiVersion|metadata|spec):`)
	// markedMistake is a line that a page shows to be wrong, with "typo", "wrong" or "should be" in its comment.
	markedMistake = regexp.MustCompile(`(?mi)^.*\S +#.*\b(typo|wrong|should be)\b.*\n`)
)

// manifestsIn returns a yaml block itself, and the here-documents of a shell block.
func manifestsIn(block markdown.Block) ([]string, error) {
	switch block.Language {
	case "yaml", "yml":
		return []string{block.Text}, nil
	case "sh", "bash", "shell", "console":
		return hereDocuments(block.Text)
	}
	if manifestLine.MatchString(block.Text) {
		return nil, errors.New("the block looks like a manifest; mark it as yaml")
	}
	return nil, nil
}

func hereDocuments(script string) (documents []string, err error) {
	lines := strings.Split(script, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, "> ") // The shell's prompt for a further line.
	}
	for len(lines) > 0 {
		command := lines[0]
		lines = lines[1:]
		match := hereDocument.FindStringSubmatch(command)
		if match == nil {
			continue
		}
		end := slices.Index(lines, match[1])
		if end < 0 {
			return nil, fmt.Errorf("the here-document of %q does not end", command)
		}
		document := strings.Join(lines[:end], "\n") + "\n"
		if strings.Contains(command, "values.yaml") {
			document = valuesComment + "\n" + document
		}
		documents = append(documents, document)
		lines = lines[end+1:]
	}
	return documents, nil
}

// checkExample wants a manifest to work. One that marks a mistake has to fail with the marked lines, and work without them.
func checkExample(t *testing.T, text string) error {
	corrected := markedMistake.ReplaceAllString(text, "")
	if corrected != text && checkManifest(t, text) == nil {
		return errors.New("a comment marks a mistake, but nothing is wrong")
	}
	return checkManifest(t, corrected)
}
