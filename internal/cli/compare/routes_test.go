package compare

import (
	"net/http"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
)

func TestAsksForEachMatchOfARoute(t *testing.T) {
	set, _, err := manifest.Read([]string{"../testdata/own.yaml"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := FromIngresses(preview.Input{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	before := controller(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isSafe(r.Method):
			t.Errorf("got %s %s", r.Method, r.URL)
		case r.URL.Path == "/api" && r.Header.Get("X-Beta") == "hunter3", r.RequestURI == "/old?v=1", r.Host == madeUp+".test" && r.RequestURI == "/",
			r.Header.Get("Origin") == "https://"+madeUp+".shop.test":
			w.WriteHeader(http.StatusTeapot)
		}
	})
	after := controller(t, func(http.ResponseWriter, *http.Request) {})
	delete(after, "https")
	report, err := Run(t.Context(), plan, options(before, after))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := report.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"GET http://shop.test/api with X-Beta  default/shop", "GET http://shop.test/old?v=1  default/shop", "GET http://tidegate-compare.test/",
		"OPTIONS http://shop.test/cors  default/shop", " 4 different", unsafeMethod,
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "hunter") {
			t.Errorf("%q is missing, or a header's value is shown:\n%s", want, &out)
		}
	}
}

func TestSaysThatGRPCRoutesAreNotCompared(t *testing.T) {
	set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(
		`{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: orders}, spec: {parentRefs: [{name: edge}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := FromIngresses(preview.Input{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	if plan.Skipped[grpcRoutes] != 1 {
		t.Errorf("skipped: %v", plan.Skipped)
	}
}
