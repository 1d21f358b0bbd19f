package compat

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/test/compat/scenario"
)

// Each attack, if it were pasted, would end what holds it and then add the directive `return 418` or a header.
var (
	breakouts = []string{"", `"`, `'`, `\"`, `\\"`, `\`, `")`, `") {}`, `;}`, `";}`, "\n", "\r\n", "\x00", "#\n", "]]", "${", "$", " ", "%0d%0a", "\u2028"}
	payloads  = []string{
		"; return 418; #", ";return 418;set $a \"", "\nreturn 418;\n", "} location /x { return 418; ", " { return 418; } ",
		"\r\nX-Injected: 1", "\nX-Injected: 1\r\n", "%0d%0aX-Injected:%201", `\r\nX-Injected: 1`, "$uri", "$1", "${document_uri}",
	}
	escapeArgument = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// The targets carry a header too, for a value that copies in the decoded path.
var hostileTargets = []string{"/", "/a%0d%0aX-Injected:%201"}

func hostile(random *rand.Rand, valid string) string {
	attack := breakouts[random.IntN(len(breakouts))] + payloads[random.IntN(len(payloads))]
	at := []int{len(valid), len(valid), 0, random.IntN(len(valid) + 1)}[random.IntN(4)]
	return strings.ToValidUTF8(valid[:at]+attack+valid[at:], "")
}

func TestHostileTextStaysText(t *testing.T) {
	staged(t, "hostile", func(w *world) {
		const rounds = 8
		random := rand.New(rand.NewPCG(4, 5))
		examples := workingExamples(t, w.Ingresses[1].Annotations)
		traffic := w.busy("bystander.example.com", 1, 20*time.Millisecond)
		defer traffic.stop()
		served := 0
		for round := range rounds {
			marker := fmt.Sprint("round-", round)
			attackers := attackers(random, examples)
			// The API server would refuse some of these. Of a new file, serve takes the rest.
			batch, draft := scenario.Case{Ingresses: append([]scenario.Ingress{{Name: marker}}, attackers...)}, t.TempDir()
			must(t, batch.WriteManifests(draft, nil))
			must(t, os.RemoveAll(filepath.Join(w.manifests, fmt.Sprint("round-", round-1, ".yaml"))))
			must(t, os.Rename(filepath.Join(draft, "case.yaml"), filepath.Join(w.manifests, marker+".yaml")))
			w.await(get("http://"+marker+".example.com/", tree{"status": 200}))
			for _, attacker := range attackers {
				served += w.probe(attacker)
			}
			for _, statement := range statements(w.configuration()) {
				if slices.Equal(statement, []string{"return", "418"}) {
					t.Fatalf("round %d: text became a directive in:\n%s", round, w.configuration())
				}
			}
			traffic.await(1)
		}
		t.Logf("%d requests to Ingresses with hostile text reached a backend", served)
		if served < rounds*len(examples) {
			t.Errorf("only %d requests reached a backend, which is too few to prove anything", served)
		}
	})
}

// workingExamples gives, for each annotation, a set in which it acts: one from the cases, with local's references.
func workingExamples(t *testing.T, local tree) map[string]tree {
	t.Helper()
	examples := map[string]tree{}
	for _, group := range annotation.Table.Groups {
		for _, row := range group.Rows {
			examples[row.Name] = tree{row.Name: row.Default}
		}
	}
	for _, c := range slices.Backward(allCases(t)) {
		for _, set := range slices.Backward(annotationsOf(t, c)) {
			for name := range set {
				if value, ok := local[name]; ok {
					set[name] = value
				}
			}
			for name := range set {
				if _, known := examples[name]; known && !strings.HasPrefix(c.Name, "cases/sloppy") {
					examples[name] = set
				}
			}
		}
	}
	return examples
}

func attackers(random *rand.Rand, examples map[string]tree) []scenario.Ingress {
	var all []scenario.Ingress
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		set := maps.Clone(examples[name])
		set[name] = hostile(random, scenario.Text(set[name]))
		if strings.HasSuffix(name, "-snippet") { // A snippet may hold directives, but an argument must stay one.
			set[name] = `set $note "` + escapeArgument.Replace(hostile(random, "a")) + `";`
		}
		all = append(all, scenario.Ingress{Name: name, Path: "/(.*)", Annotations: set})
		if set["rewrite-target"] == nil {
			all[len(all)-1].Path = "/"
		}
		if set["canary"] != nil {
			all = append(all, scenario.Ingress{Name: "main-" + name, Host: name + ".example.com"})
		}
	}
	for i, set := range []tree{
		nil, {"use-regex": true}, {"rewrite-target": "/b"}, {"affinity": "cookie"}, {"from-to-www-redirect": true},
		{"server-snippet": "set $note a;"}, {"custom-http-errors": 404},
	} {
		host := fmt.Sprint("host-", i, ".example.com")
		all = append(all,
			scenario.Ingress{Name: fmt.Sprint("host-", i), Host: hostile(random, host), Annotations: set},
			scenario.Ingress{Name: fmt.Sprint("path-", i), Path: "/" + hostile(random, "a"), Annotations: set},
			scenario.Ingress{Name: fmt.Sprint("prefix-", i), Path: "/" + hostile(random, "a") + "/", PathType: "Prefix", Annotations: set},
			scenario.Ingress{Name: fmt.Sprint("beside-", i), Host: "bystander.example.com", Path: "/x" + hostile(random, "a"), PathType: "Exact"})
	}
	return all
}

// probe sends requests to an attacker's host, and returns how many reached a backend.
func (w *world) probe(attacker scenario.Ingress) (served int) {
	clean := tree{"headers": tree{"X-Injected": nil}}
	ownPath := (&url.URL{Path: strings.TrimSuffix(attacker.Path, "/")}).EscapedPath()
	for i, target := range append(slices.Clone(hostileTargets), cmp.Or(ownPath, "/")) {
		first := len(w.callsFrom(0))
		answer := w.ask(scenario.Request{
			URL: "http://" + attacker.Name + ".example.com" + target, Method: []string{"OPTIONS", "GET", "GET"}[i],
			Headers: tree{"Origin": "https://app.example.com"},
		}, 0)
		differences := compare(tree{"status": "!~ 418", "headers": clean["headers"]}, answer, "")
		for _, call := range w.callsFrom(first) {
			differences = append(differences, compare(clean, call, "backend")...)
		}
		if len(differences) > 0 {
			w.t.Errorf("%s to %s: %q", target, brief(attacker), differences)
		}
		if answer["seen"] != nil {
			served++
		}
	}
	return served
}

// token follows NGINX's own reader, and shares nothing with the renderer.
var token = regexp.MustCompile(`(?s)#[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[;{}]|(?:\\.|\$\{|[^\s;{\\])+`)

// statements splits a configuration into the words of its directives.
func statements(configuration string) [][]string {
	all := [][]string{nil}
	for _, word := range token.FindAllString(configuration, -1) {
		switch word[0] {
		case '#':
		case ';', '{', '}':
			all = append(all, nil)
		default:
			all[len(all)-1] = append(all[len(all)-1], strings.Trim(word, `"'`))
		}
	}
	return all
}
