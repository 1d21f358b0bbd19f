// Package golden shows what each stage writes: objects.yaml becomes records.yaml, and that becomes added.conf, the part
// of NGINX's configuration that a fleet without Ingresses lacks. `make generate` writes the files anew.
package golden

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
)

//go:generate go test . -update
var update = flag.Bool("update", false, "write the golden files")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compare(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run make generate (-want +got)\n%s", path, diff)
	}
}

type records = map[string]json.RawMessage

func recordsOf(fleet *v1alpha1.NginxIngressController, source translate.Source) records {
	driver, all := translate.New(source), records{}
	driver.SetFleet(fleet, translate.Options{}, ingresstest.All)
	driver.Flush(func(delta route.Delta) {
		for _, record := range delta.Put {
			all[record.Key] = record.Data
		}
	})
	return all
}

// sections are the directives of the contexts http and server, with each location whole.
var sections = regexp.MustCompile(`(?m)^ {4}location .*\{\n(?: {6}.*\n)* {4}\}\n|^.*\n`)

func render(t *testing.T, all records) string {
	settings, needs := &route.Settings{}, map[string]*conf.Needs{}
	must(t, json.Unmarshal(all[route.SettingsKey], settings))
	for key, data := range all {
		if kind, id := route.SplitKey(key); kind == route.KindHost {
			host := &route.Host{}
			must(t, json.Unmarshal(data, host))
			if n := conf.NeedsOf(host); n != nil {
				needs[id] = n
			}
		}
	}
	layout := conf.Layout{Root: "/", Work: "/work", Temp: "/tmp", HTTPPort: 8080, HTTPSPort: 8443, NameServer: "127.0.0.1:53"}
	output, err := conf.Render(layout, conf.NewPlan(settings, needs, maps.Keys(needs), func(string) bool { return false }))
	must(t, err)
	return string(output.Text)
}

func TestStages(t *testing.T) {
	fleet := ingresstest.Fleet()
	fleet.Spec.Gateway = &v1alpha1.Gateway{ClassName: "nginx"}
	empty := recordsOf(fleet, ingresstest.NewCluster())
	base := sections.FindAllString(render(t, empty), -1)
	for _, folder := range []string{"testdata/ordinary", "testdata/directives", "testdata/gateway"} {
		objects, _, err := manifest.Read([]string{filepath.Join(folder, "objects.yaml")}, nil)
		must(t, err)
		all := recordsOf(fleet, objects)
		added := slices.DeleteFunc(sections.FindAllString(render(t, all), -1), func(section string) bool { return slices.Contains(base, section) })
		compare(t, filepath.Join(folder, "added.conf"), strings.Join(added, ""))

		maps.DeleteFunc(all, func(key string, data json.RawMessage) bool { return string(empty[key]) == string(data) })
		text, err := yaml.Marshal(all)
		must(t, err)
		compare(t, filepath.Join(folder, "records.yaml"), string(text))
	}
}
