package compat

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/test/compat/scenario"
)

// hostileSites work as they are. The first object of each is the one to be spoilt, and ID stands for the name of its copy.
const hostileSites = `
- - kind: HTTPRoute
    name: ID
    rules:
    - name: first
      matches:
      - {path: {type: PathPrefix, value: /}}
      - path: {type: RegularExpression, value: /a.*}
        method: GET
        headers: &conditions [{type: Exact, name: Origin, value: a}, {type: RegularExpression, name: Accept, value: .+}]
        queryParams: *conditions
      backendRefs: [{name: web, port: 80, filters: [{type: URLRewrite, urlRewrite: {hostname: inner, path: {type: ReplaceFullPath, replaceFullPath: /b}}}]}]
      timeouts: {request: 20s, backendRequest: 10s}
      retry: {codes: [500], backoff: 1ms}
      filters:
      - &request {type: RequestHeaderModifier, requestHeaderModifier: &edits {set: [{name: X-A, value: a}, {name: X-Real-IP, value: a}], add: [{name: X-B, value: b}], remove: [X-C]}}
      - &response {type: ResponseHeaderModifier, responseHeaderModifier: *edits}
      - &mirror {type: RequestMirror, requestMirror: {backendRef: &side {name: side, port: 80}}}
      - {type: CORS, cors: {allowOrigins: ["https://app.example.com"], allowMethods: [PUT], allowHeaders: [X-A], exposeHeaders: [X-B]}}
      - {type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: *side, http: {path: /check, allowedHeaders: [Origin], allowedResponseHeaders: [X-A]}}}
    - {matches: [{path: {value: /prefix}}], backendRefs: [&web {name: web, port: 80}], filters: [{type: URLRewrite, urlRewrite: {path: &prefix {type: ReplacePrefixMatch, replacePrefixMatch: /b}}}]}
    - {matches: [{path: {value: /away}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: a.test, path: *prefix}}]}
    - {matches: [{path: {value: /full}}], filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplaceFullPath, replaceFullPath: /b}}}]}
- - kind: GRPCRoute
    name: ID
    rules:
    - matches: [{}, {method: {type: Exact, service: a.B, method: C}, headers: *conditions}, {method: {type: RegularExpression, service: a.*, method: C.*}}]
      backendRefs: [*web]
      filters: [*request, *response, *mirror]
- - kind: Gateway
    name: ID
    gatewayClassName: nginx
    tls: {backend: {clientCertificateRef: {name: site}}}
    listeners: &listeners
    - {name: http, port: 80, protocol: HTTP, hostname: ID.example.com, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {kubernetes.io/metadata.name: default}}}}}
    - {name: https, port: 443, protocol: HTTPS, hostname: ID.example.com, tls: {mode: Terminate, certificateRefs: [{name: site}]}}
  - {name: ID, parentRefs: [{name: ID}], hostnames: [], rules: [{backendRefs: [web]}]}
- - {kind: ListenerSet, name: ID, listeners: *listeners}
  - {name: ID, parentRefs: [{kind: ListenerSet, name: ID}], hostnames: [], rules: [{backendRefs: [web]}]}
- - kind: BackendTLSPolicy
    name: ID
    targetRefs: [{group: "", kind: Service, name: ID}]
    validation:
      hostname: web.internal
      caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]
      subjectAltNames: [{type: Hostname, hostname: web.internal}, {type: URI, uri: "spiffe://example.com/web"}]
  - {name: ID, rules: [{backendRefs: [ID]}]}
- - {kind: ReferenceGrant, name: ID, namespace: team, from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: "", kind: Service, name: web}]}
  - {name: ID, rules: [{backendRefs: [{name: web, namespace: team, port: 80}]}]}
- [{kind: TLSRoute, name: ID, rules: [{backendRefs: [*web]}]}]
- [{kind: TCPRoute, name: ID, rules: [{backendRefs: [*web]}]}]
- [{kind: UDPRoute, name: ID, rules: [{backendRefs: [*web]}]}]
- [{kind: GatewayClass, name: ID, controllerName: tidegate.dev/gateway}]
`

// mapKey ends the path to a key of a map, where a string or a number leads to a value.
type mapKey string

// stringPaths lists the places of the strings in a value of an API type. With absent, those that the value lacks count
// too, once in each list. So a field that the API gains is tried with no change here.
func stringPaths(of reflect.Type, value any, absent bool) (paths [][]any) {
	under := func(step any, of reflect.Type, value any, absent bool) {
		for _, path := range stringPaths(of, value, absent) {
			paths = append(paths, append([]any{step}, path...))
		}
	}
	fields, _ := value.(tree)
	list, _ := value.([]any)
	switch kind := of.Kind(); {
	case value == nil && !absent:
	case kind == reflect.String:
		return [][]any{nil}
	case kind == reflect.Pointer:
		return stringPaths(of.Elem(), value, absent)
	case kind == reflect.Slice && len(list) == 0:
		under(0, of.Elem(), nil, absent)
	case kind == reflect.Slice:
		for i, item := range list {
			under(i, of.Elem(), item, absent && i == 0)
		}
	case kind == reflect.Map:
		key := append(slices.Sorted(maps.Keys(fields)), "a")[0]
		return [][]any{{key}, {mapKey(key)}}
	case kind == reflect.Struct:
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				under(name, field.Type, fields[name], absent)
			} else {
				paths = append(paths, stringPaths(field.Type, value, absent)...)
			}
		}
	}
	return paths
}

// spoil changes the string at a path, and makes what is missing on the way to it.
func spoil(value any, path []any, change func(string) string) any {
	if len(path) == 0 {
		text, _ := value.(string)
		return change(cmp.Or(text, "a"))
	}
	if index, isIndex := path[0].(int); isIndex {
		list, _ := value.([]any)
		if len(list) == 0 {
			list = []any{nil}
		}
		list[index] = spoil(list[index], path[1:], change)
		return list
	}
	fields, isMap := value.(tree)
	if !isMap {
		fields = tree{}
	}
	if key, isKey := path[0].(mapKey); isKey {
		// YAML's block styles, which a key with a line break would get, cannot hold every string.
		fields[strings.ReplaceAll(change(string(key)), "\n", "\r")] = "a"
	} else {
		name := path[0].(string)
		fields[name] = spoil(fields[name], path[1:], change)
	}
	return fields
}

// spoiltSite is a copy of one of hostileSites, with hostile text in one place.
type spoiltSite struct {
	id, place string
	objects   []scenario.Object
}

// attacks each go into every string. The first has no control character, so that it is accepted wherever text is free.
func attacks(random *rand.Rand) []func(valid string) string {
	return []func(string) string{
		func(valid string) string {
			return valid + `"; return 418; #'; return 418; ]] "); ngx.exit(418) -- $uri %s%1 %0d%0aX-Injected:%201`
		},
		func(valid string) string { return valid + "\r\nX-Injected: 1" },
		func(valid string) string { return hostile(random, valid) + pick(random, []string{"", "", "\x1b[2J"}) },
	}
}

func spoiltSites(t *testing.T, attack func(valid string) string) (sites []spoiltSite) {
	t.Helper()
	var templates [][]scenario.Object
	must(t, yaml.Unmarshal([]byte(hostileSites), &templates))
	if len(templates) != len(gatewayapi.Kinds) {
		t.Fatalf("there are sites for %d of the %d kinds", len(templates), len(gatewayapi.Kinds))
	}
	for _, template := range templates {
		kind := template[0].Kind
		// The manifest also has what the short form leaves out.
		full, err := yaml.Marshal(template[0].Manifest()["spec"])
		must(t, err)
		must(t, yaml.Unmarshal(full, &template[0].Spec))
		text, err := yaml.Marshal(template)
		must(t, err)
		spec, _ := reflect.TypeOf(gatewayapi.KindNamed(kind).New()).Elem().FieldByName("Spec")
		// After the strings come a field that nobody knows, and the object's name.
		for i, path := range append(stringPaths(spec.Type, template[0].Spec, true), []any{mapKey("a")}, nil) {
			site := spoiltSite{id: fmt.Sprint(strings.ToLower(kind), "-", i)}
			must(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(text), "ID", site.id)), &site.objects))
			change := func(valid string) string {
				spoilt := attack(valid)
				site.place = fmt.Sprintf("%s %v = %q", kind, path, spoilt)
				return spoilt
			}
			if first := &site.objects[0]; path == nil {
				first.Name = change(first.Name)
			} else {
				spoil(first.Spec, path, change)
			}
			sites = append(sites, site)
		}
	}
	return sites
}

var forgedLine = regexp.MustCompile(`(?m)(^|\r)(X-Injected|return 418).*|.*\x1b.*`)

func TestGatewayHostileTextStaysText(t *testing.T) {
	staged(t, "gateway-hostile", func(w *world) {
		seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
		traffic := w.busy("bystander.example.com", 1, 20*time.Millisecond)
		defer traffic.stop()
		served, tried := 0, 0
		for round, attack := range attacks(rand.New(rand.NewPCG(seed, 6))) {
			marker, sites := fmt.Sprint("round-", round), spoiltSites(t, attack)
			batch := scenario.Case{Objects: []scenario.Object{{Name: marker, Spec: tree{"rules": []any{tree{"backendRefs": []any{"web"}}}}}}}
			for _, site := range sites {
				batch.Objects = append(batch.Objects, site.objects...)
				if round == 0 && site.objects[0].Kind == "BackendTLSPolicy" {
					w.Services = append(w.Services, scenario.Service{Name: site.id, Namespace: "default", Port: scenario.Ports{"http": 80}, Endpoints: 1, Certificate: "site"})
					w.startBackends(len(w.Services) - 1)
				}
			}
			w.rewrite()
			// Of a new file, serve takes the objects that it can read.
			draft := t.TempDir()
			must(t, batch.WriteManifests(draft, nil))
			must(t, os.RemoveAll(filepath.Join(w.manifests, fmt.Sprint("round-", round-1, ".yaml"))))
			must(t, os.Rename(filepath.Join(draft, "case.yaml"), filepath.Join(w.manifests, marker+".yaml")))
			w.await(get("http://"+marker+".example.com/", tree{"status": 200}))
			for _, site := range sites {
				served, tried = served+w.probeSite(site), tried+1
			}
			configuration := w.configuration()
			if slices.ContainsFunc(statements(configuration), func(words []string) bool { return slices.Equal(words, []string{"return", "418"}) }) {
				t.Fatalf("round %d: text became a directive in:\n%s", round, configuration)
			}
			traffic.await(1)
		}
		// This also has the copies that came after their request's response.
		for _, call := range w.callsFrom(0) {
			if differences := compare(tree{"headers": tree{"X-Injected": nil}, "protocol": `~ ^HTTP/(1\.1|2\.0)$`}, call, ""); differences != nil {
				t.Errorf("%q in %s", differences, brief(call))
			}
		}
		metrics, _ := w.status("/metrics")
		if line := forgedLine.FindString(w.log() + metrics); line != "" {
			t.Errorf("text became a line of the log or the metrics: %q", line)
		}
		if line := regexp.MustCompile(`.*(\[emerg\]|runtime error|was rejected: |report this as a bug).*`).FindString(w.log()); line != "" {
			t.Errorf("text has broken the translator, NGINX or Lua: %.600q", line)
		}
		t.Logf("of %d spoilt objects, %d still led a request to a backend", tried, served)
		if served < tried/5 {
			t.Error("that is too few to prove anything")
		}
	})
}

// probeSite gives 1 if a request reached a backend.
func (w *world) probeSite(site spoiltSite) (served int) {
	host := site.id + ".example.com"
	requests := []scenario.Request{{URL: "http://" + host + hostileTargets[1], Headers: tree{"Origin": "https://app.example.com"}}}
	switch site.objects[0].Kind {
	case "HTTPRoute":
		requests = append(requests, scenario.Request{URL: "http://" + host + "/", Method: "OPTIONS", Headers: tree{"Origin": "https://app.example.com", "Access-Control-Request-Method": "PUT"}})
		for _, path := range []string{"/prefix", "/away", "/full"} {
			requests = append(requests, scenario.Request{URL: "http://" + host + path + hostileTargets[1]})
		}
	case "Gateway", "ListenerSet":
		requests = append(requests, scenario.Request{URL: "https://" + host + "/"})
	case "TLSRoute":
		requests = []scenario.Request{{URL: "https://" + host + "/", Port: 9001}}
	case "TCPRoute":
		requests[0].Port = 9000
	}
	for _, r := range requests {
		answer := w.ask(r, 0)
		if differences := compare(tree{"status": "!~ 418|timeout", "headers": tree{"X-Injected": nil}}, answer, ""); differences != nil {
			w.t.Errorf("%s, with %s: %q", r.URL, site.place, differences)
		}
		if answer["seen"] != nil {
			served = 1
		}
	}
	return served
}
