package compat

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/test/compat/scenario"
)

// unconverted are the cases that routes answer otherwise, each with the words in which `migrate` names the cause.
var unconverted = map[string]string{
	"cases/matching/nothing-behind-the-path":   "has no TCP port 81",
	"cases/rewrite/app-root":                   "keeps the request's query",
	"cases/tls/passthrough":                    "a TLSRoute cannot share port 443",
	"cases/tls/wildcard-certificate":           "for deeper subdomains",
	"own/annotations/affinity":                 "the canary's own affinity",
	"own/guards/canary-guards":                 "are rejected today",
	"own/guards/near-misses":                   "rule has the same wildcard",
	"own/guards/owners":                        "belongs to namespace default",
	"own/guards/passthrough-guards":            "a TLSRoute cannot share port 443",
	"own/guards/pools-by-name":                 "reads $subdomain",
	"own/names/final-dot":                      "points into namespace other",
	"own/logs/default-format":                  "logs also show it as the upstream",
	"own/settings/flags":                       "disableExternalName",
	"own/snippets/variables":                   "reads $server_name",
	"own/streams/two-ports-passed-through":     "a TLSRoute cannot share port 443",
	"real/passthrough-alias":                   "a TLSRoute cannot share port 443",
	"real/relative-redirect-in-server-snippet": "the Ingress's redirect is relative",
	"staged/streams":                           "a TLSRoute cannot share port 443",
}

// casesWithIngresses are named by their paths.
func casesWithIngresses(t *testing.T) (all []*scenario.Case) {
	t.Helper()
	for _, folder := range []string{"cases", "guards", "own", "real", "reported", "staged"} {
		cases, err := scenario.LoadAll(folder)
		must(t, err)
		for _, c := range cases {
			if c.Name = folder + "/" + c.Name; len(c.Ingresses) > 0 || strings.Contains(c.Manifests, "kind: Ingress") {
				all = append(all, c)
			}
		}
	}
	return all
}

// TestConverted serves only what `migrate --to gateway-api` makes of each case's Ingresses.
func TestConverted(t *testing.T) {
	t.Parallel()
	all := casesWithIngresses(t)
	if len(unconverted)*10 > len(all) {
		t.Errorf("%d of %d cases are listed as unconverted, which is more than a tenth", len(unconverted), len(all))
	}
	for _, c := range all {
		t.Run(c.Name, func(t *testing.T) {
			sandboxed(t, func() {
				cause, listed := unconverted[c.Name]
				convert := func(manifests string) {
					if remarks := replaceIngresses(t, manifests); !strings.Contains(remarks, cause) {
						t.Errorf("migrate does not say %q", cause)
					}
				}
				if listed {
					stage(t, c, convert).expectRefusals(c.Requests)
				} else {
					play(t, c, convert)
				}
			})
		})
	}
}

// expectRefusals sends all the requests, and fails the test for each that the proxy should refuse and a backend answers.
func (w *world) expectRefusals(requests []scenario.Request) {
	for i, r := range requests {
		status, _ := r.Want["status"].(int)
		refused := r.Want["service"] == nil && (status >= 400 || r.Want["status"] == "closed")
		if r.Source != "" {
			claim(w.t, r.Source)
		}
		for turn := 0; refused && turn < max(r.Repeat, 1) || turn == 0; turn++ {
			if answer := w.ask(r, turn); refused && answer["service"] != nil && !holds(r.Want["status"], answer["status"]) {
				w.t.Errorf("request %d: %.200s was refused, and is served: %s", i+1, r.URL, brief(answer))
			}
		}
	}
}

// replaceIngresses puts the routes in their place, and gives the fleet its class. It returns what migrate has remarked.
func replaceIngresses(t *testing.T, manifests string) string {
	t.Helper()
	var routes, remarks bytes.Buffer
	migrate := exec.CommandContext(t.Context(), binary, "migrate", "--to", "gateway-api", "--class", "nginx", "-f", manifests)
	migrate.Stdout, migrate.Stderr = &routes, &remarks
	err := migrate.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		t.Fatalf("migrate: %v\n%s", err, &remarks)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("migrate wrote:\n%.8000s", &routes)
		}
	})
	path := filepath.Join(manifests, "case.yaml")
	objects := manifest.ReadFile(path, nil).Objects
	fleet := tree{"apiVersion": "tidegate.dev/v1alpha1", "kind": "NginxIngressController", "metadata": tree{"name": "nginx"}, "spec": tree{"ingressClassName": "nginx"}}
	if at := slices.IndexFunc(objects, func(obj *manifest.Object) bool { return obj.GroupKind == manifest.Fleet }); at >= 0 {
		must(t, json.Unmarshal(objects[at].JSON, &fleet))
	}
	if spec := fleet["spec"].(tree); spec["gateway"] == nil {
		spec["gateway"] = tree{"className": "nginx"}
	}
	rest, err := json.Marshal(fleet)
	must(t, err)
	for _, obj := range objects {
		if obj.GroupKind != manifest.Fleet && obj.GroupKind != manifest.Ingress {
			rest = append(append(rest, '\n'), obj.JSON...)
		}
	}
	must(t, errors.Join(os.Remove(path), os.WriteFile(filepath.Join(manifests, "rest.json"), rest, 0o600), os.WriteFile(filepath.Join(manifests, "routes.yaml"), routes.Bytes(), 0o600)))
	return remarks.String()
}

// TestMovingToRoutesReloadsNothing has a host that needs both a server and a location of its own.
func TestMovingToRoutesReloadsNothing(t *testing.T) {
	guarded := scenario.Ingress{Name: "shop", Annotations: tree{"server-snippet": "deny 192.0.2.200;", "configuration-snippet": "expires 1h;"}}
	c := &scenario.Case{
		Config: tree{"allow-snippet-annotations": true, "annotations-risk-level": "Critical"}, Fleet: tree{"gateway": tree{"className": "nginx"}},
		Services:  []scenario.Service{{Name: "web", Namespace: "default", Port: scenario.Ports{"http": 80}, Endpoints: 1}},
		Ingresses: []scenario.Ingress{guarded},
		Requests: []scenario.Request{
			get("http://shop.example.com/", tree{"service": "web", "headers": tree{"Cache-Control": "max-age=3600"}}),
			{URL: "http://shop.example.com/", Source: "192.0.2.200", Want: tree{"status": 403}},
		},
	}
	sandboxed(t, func() {
		w := play(t, c)
		reloads := w.reloads()
		routes, err := exec.CommandContext(t.Context(), binary, "migrate", "--to", "gateway-api", "-f", w.manifests).Output()
		must(t, err)
		w.Manifests = string(routes)
		for step, left := range [][]scenario.Ingress{{guarded}, nil, {guarded}} {
			// The marker's host shows that the step is in force.
			marker := "step" + strconv.Itoa(step)
			w.Ingresses = append(slices.Clone(left), scenario.Ingress{Name: marker})
			w.rewrite()
			w.await(get("http://"+marker+".example.com/", tree{"service": "web"}))
			w.expect(c.Requests...)
		}
		if now := w.reloads(); now != reloads {
			t.Errorf("NGINX has loaded %v times, and %v times before the move", now, reloads)
		}
	})
}
