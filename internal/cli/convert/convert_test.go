package convert_test

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/cli/convert"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
)

const fleet = `
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: nginx}
spec: {ingressClassName: nginx, gateway: {className: nginx}, config: {ssl-redirect: "true"}}
`

// ingress takes its annotations as "name=value", and its paths as "host/path". Its Service has its name.
func ingress(key, annotations string, paths ...string) string {
	namespace, name, _ := strings.Cut(key, "/")
	text := fmt.Sprintf("---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: %s\n  namespace: %s\n  annotations:\n", name, namespace)
	for pair := range strings.FieldsSeq(annotations) {
		key, value, _ := strings.Cut(pair, "=")
		text += fmt.Sprintf("    %s%s: %q\n", annotation.Prefix, key, value)
	}
	text += "spec:\n  ingressClassName: nginx\n  tls: [{hosts: [shop.test], secretName: tls}]\n  rules:\n"
	for _, place := range paths {
		host, path, _ := strings.Cut(place, "/")
		text += fmt.Sprintf("  - {host: %q, http: {paths: [{path: %q, pathType: ImplementationSpecific, backend: {service: {name: %s, port: {number: 80}}}}]}}\n", host, "/"+path, name)
	}
	return text
}

func input(t testing.TB, text string) preview.Input {
	t.Helper()
	set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(fleet+text))
	if err != nil {
		t.Fatal(err)
	}
	return preview.Input{Set: set}
}

func run(t testing.TB, in preview.Input, options convert.Options) (*convert.Result, string) {
	t.Helper()
	result, err := convert.Run(in, options)
	if err != nil {
		t.Fatal(err)
	}
	var text bytes.Buffer
	if err := result.WriteYAML(&text); err != nil {
		t.Fatal(err)
	}
	return result, text.String()
}

// site finds the rule for a port, a host and a path.
func site(t testing.TB, text string) func(port int, place string) *route.Rule {
	t.Helper()
	all, err := input(t, text).Translate()
	if err != nil {
		t.Fatal(err)
	}
	return func(port int, place string) *route.Rule {
		name, path, _ := strings.Cut(place, "/")
		host := all[0].Host(name)
		if host == nil {
			return &route.Rule{}
		}
		found := host.Flatten(port, all[0].Host).Find(route.Request{
			Path: "/" + path, Part: func(on route.Subject, _ string) (string, bool) { return strconv.Itoa(port), on == route.OnPort },
			Matches: func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) },
		})
		if found == nil {
			return &route.Rule{}
		}
		return found
	}
}

func TestEachPathMovesByItself(t *testing.T) {
	for _, api := range []struct{ annotations, path string }{{"", "shop.test/api"}, {"rewrite-target=/$2", "shop.test/api(/|$)(.*)"}} {
		paths := []struct{ name, annotations, path, request string }{
			{"site", "auth-url=http://auth.test/", "shop.test/", "shop.test/x"},
			{"health", "", "shop.test/health", "shop.test/health"},
			{"admin", "allowlist-source-range=10.0.0.0/8", "shop.test/health/admin", "shop.test/health/admin/x"},
			{"api", "limit-rps=5 " + api.annotations, api.path, "shop.test/api/items"},
		}
		left := func(moved int) (text string) {
			for i, p := range paths {
				if moved&(1<<i) == 0 {
					text += ingress("a/"+p.name, p.annotations, p.path)
				}
			}
			return text + ingress("a/canary", "canary=true canary-weight=10", "shop.test/")
		}
		result, routes := run(t, input(t, left(0)), convert.Options{})
		if len(result.Problems) > 0 {
			t.Fatal(result.Remarks())
		}
		today := site(t, left(0))
		for moved := range 1 << len(paths) {
			now := site(t, left(moved)+routes)
			for i, p := range paths {
				was, is, kind := today(443, p.request), now(443, p.request), []string{"Ingress", "HTTPRoute"}[moved>>i&1]
				if is.Source.Kind != kind || is.Source.Name != p.name || !slices.Equal(is.GuardIDs, was.GuardIDs) || len(is.Backends) != len(was.Backends) {
					t.Errorf("with the paths %04b moved, %s goes to %s with the guards %v; want %s %s with %v", moved, p.request, is.Source, is.GuardIDs, kind, p.name, was.GuardIDs)
				}
				if plain := now(80, p.request); plain.HTTPS.When == "" && (plain.Respond == nil || plain.Respond.Status != 308) {
					t.Errorf("with the paths %04b moved, %s is not sent to HTTPS", moved, p.request)
				}
			}
		}
	}
}

func TestAnOpenRouteLeavesAGuardedRegexItsRequests(t *testing.T) {
	guarded := ingress("a/admin", "use-regex=true auth-url=http://auth.test/", "shop.test/(.*)/admin", "shop.test/")
	result, routes := run(t, input(t, guarded+ingress("a/app", "", "shop.test/app")), convert.Options{})
	if len(result.Problems) == 0 || !strings.Contains(result.Remarks(), "migrate both in one step") {
		t.Errorf("the remarks are\n%s", result.Remarks())
	}
	for _, left := range []string{guarded, ""} {
		if got := site(t, left+routes)(443, "shop.test/app/admin"); got.ExternalAuth == nil {
			t.Errorf("/app/admin goes to %s, with no auth", got.Source)
		}
	}
}

func TestSeparateRunsWriteWhatOneDoes(t *testing.T) {
	text := ingress("a/one", "", "shop.test/one") + ingress("a/two", "", "shop.test/two") + ingress("b/one", "", "other.test/")
	_, whole := run(t, input(t, text), convert.Options{})
	count := map[string]bool{}
	for _, part := range [][2]string{{"a", "one"}, {"a", "two"}, {"b", ""}} {
		in := input(t, text)
		in.Namespace = part[0]
		_, routes := run(t, in, convert.Options{Ingress: part[1]})
		for _, document := range strings.Split(routes, "---\n")[1:] {
			if count[document] = true; !strings.Contains(whole, document) {
				t.Errorf("the run for %v alone wrote\n%s", part, document)
			}
		}
	}
	if want := strings.Count(whole, "---\n"); len(count) != want {
		t.Errorf("the runs wrote %d objects, want %d", len(count), want)
	}
}

func TestALaterRunKeepsThePathsThatHaveMoved(t *testing.T) {
	_, first := run(t, input(t, ingress("a/web", "", "shop.test/a", "shop.test/b")), convert.Options{})
	if _, again := run(t, input(t, ingress("a/web", "", "shop.test/a", "shop.test/b")+first), convert.Options{}); again != first {
		t.Errorf("the same Ingress gave\n%s\nand then\n%s", first, again)
	}
	_, second := run(t, input(t, ingress("a/web", "", "shop.test/b")+first), convert.Options{})
	if got := site(t, first+second)(443, "shop.test/a"); len(got.Backends) == 0 {
		t.Errorf("the moved path is lost by\n%s", second)
	}
}

func TestLargeIngressesKeepToTheLimits(t *testing.T) {
	var paths []string
	for i := range 300 {
		paths = append(paths, fmt.Sprintf("big.test/p%d", i), fmt.Sprintf("h%d.test/", i%40))
	}
	text := ingress("a/web", "ssl-redirect=false", paths[:80]...) + ingress("a/wide", "ssl-redirect=false", slices.DeleteFunc(slices.Clone(paths[80:]), func(p string) bool { return p[0] == 'h' })...) +
		ingress("a/canary", "canary=true canary-by-header=beta", paths[:40]...)
	_, routes := run(t, input(t, text), convert.Options{})
	for _, obj := range input(t, routes).GatewayObjects("HTTPRoute", "") {
		spec, matches := obj.Typed.(*gatewayv1.HTTPRoute).Spec, 0
		for _, rule := range spec.Rules {
			if matches += len(rule.Matches); len(rule.Matches) > 64 {
				t.Errorf("a rule of %s has %d matches", obj.Ref(), len(rule.Matches))
			}
		}
		if len(spec.Rules) > 16 || len(spec.Hostnames) > 16 || matches > 128 {
			t.Errorf("%s has %d rules, %d hostnames and %d matches", obj.Ref(), len(spec.Rules), len(spec.Hostnames), matches)
		}
	}
	served := site(t, routes)
	for _, place := range paths {
		if len(served(80, place).Backends) == 0 {
			t.Errorf("%s is not served", place)
		}
	}
}

func TestWhatCannotBeCarriedOverStaysClosed(t *testing.T) {
	open := ingress("a/open", "", "shop.test/")
	for want, guarded := range map[string]string{
		"allowlist-source-range": ingress("a/admin", "allowlist-source-range=office", "shop.test/admin"),
		"the number of the port": strings.Replace(ingress("a/admin", "auth-url=http://auth.test/", "shop.test/admin"), "number: 80", "name: http", 1),
		"longer than the 1024":   ingress("a/admin", "auth-url=http://auth.test/", "shop.test/admin", "shop.test/"+strings.Repeat("x", 1100)),
		"seems meant for":        ingress("a/admin", "auth-url=http://auth.test/", "shop.test/admin.*"),
	} {
		result, routes := run(t, input(t, open+guarded), convert.Options{})
		if len(result.Problems) == 0 || !strings.Contains(result.Remarks(), want) {
			t.Errorf("the remarks do not say %q:\n%s", want, result.Remarks())
		}
		if got := site(t, routes)(443, "shop.test/admin"); len(got.Backends) > 0 {
			t.Errorf("%s: /admin goes to %s", want, got.Source)
		}
	}
}

func TestAPathThatLosesIsNotWritten(t *testing.T) {
	result, routes := run(t, input(t, ingress("b/older", "", "shop.test/")+ingress("b/loser", "", "shop.test/")+ingress("a/foreign", "", "shop.test/x")), convert.Options{})
	if len(result.Problems) != 2 || strings.Contains(routes, "name: loser") || strings.Contains(routes, "name: foreign") {
		t.Errorf("got\n%s", routes)
	}
}

func TestNoSecretIsWritten(t *testing.T) {
	secret := "---\n{apiVersion: v1, kind: Secret, metadata: {name: users, namespace: a}, stringData: {auth: \"ann:{PLAIN}hunter2\"}}\n"
	_, routes := run(t, input(t, ingress("a/web", "auth-type=basic auth-secret=users", "shop.test/")+secret), convert.Options{})
	if strings.Contains(routes, "hunter2") || !strings.Contains(routes, "auth-secret: users") {
		t.Errorf("got\n%s", routes)
	}
}

// FuzzRun holds the output to text that reads back as the same objects, whatever a path and an annotation hold.
func FuzzRun(f *testing.F) {
	f.Add("/a b/%2f/", "on")
	f.Add("/(x\u2028", "a\n---\n b: #c\n")
	f.Fuzz(func(t *testing.T, path, realm string) {
		text := strings.Replace(ingress("a/web", "auth-type=basic auth-secret=users auth-realm=REALM", "shop.test/"+path), `"REALM"`, strconv.QuoteToASCII(realm), 1)
		set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(fleet+text))
		if err != nil {
			return
		}
		result, routes := run(t, preview.Input{Set: set}, convert.Options{})
		if read := input(t, routes).AllOfGatewayAPI("Gateway", "HTTPRoute"); len(read) != len(result.Objects) {
			t.Errorf("%d objects read back as %d:\n%s", len(result.Objects), len(read), routes)
		}
	})
}

func TestRoutesAreCountedAsTheirIngresses(t *testing.T) {
	_, routes := run(t, input(t, ingress("a/site", "allowlist-source-range=10.0.0.0/8", "shop.test/")+ingress("a/health", "", "shop.test/health")), convert.Options{})
	find := site(t, "---\n"+routes)
	for _, port := range []int{80, 443} {
		for place, want := range map[string]string{"shop.test/": "site", "shop.test/health": "health"} {
			if rule := find(port, place); cmp.Or(rule.CountedAs, rule.Source.Name) != want {
				t.Errorf("%s on port %d is counted as %q of %s, want %s", place, port, rule.CountedAs, rule.Source, want)
			}
		}
	}
}
