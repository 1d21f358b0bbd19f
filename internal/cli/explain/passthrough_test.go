package explain_test

import (
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/explain"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/test/compat/scenario"
)

func TestPassthroughWithoutAClusterIP(t *testing.T) {
	for want, service := range map[string]scenario.Service{
		"is passed through to Service default/web without being decrypted, so": {Headless: true, Endpoints: 2},
		"is passed through to Service default/web":                             {ExternalName: "origin.example.org."},
		"is closed, since default/web has no ready":                            {Headless: true, Unready: 1},
	} {
		service.Name, service.Namespace, service.Port = "web", "default", scenario.Ports{"tls": 80}
		c := scenario.Case{
			Fleet: map[string]any{"enableSSLPassthrough": true}, Services: []scenario.Service{service},
			Ingresses: []scenario.Ingress{{Name: "shop", Annotations: map[string]any{"ssl-passthrough": true}}},
		}
		folder := t.TempDir()
		if err := c.WriteManifests(folder, nil); err != nil {
			t.Fatal(err)
		}
		set, _, err := manifest.Read([]string{folder}, nil)
		if err != nil {
			t.Fatal(err)
		}
		e, err := explain.Run(preview.Input{Set: set, Complete: true}, requestOf(t, scenario.Request{URL: "https://shop.example.com/"}))
		if err != nil {
			t.Fatal(err)
		}
		if last := e.Steps[len(e.Steps)-1].Detail; !strings.Contains(last, want) || (len(e.Backends) == 0) != (service.Unready > 0) {
			t.Errorf("got %q and %v, want %q", last, e.Backends, want)
		}
	}
}
