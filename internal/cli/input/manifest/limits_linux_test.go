package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/test/capped"
)

func TestLimits(t *testing.T) {
	capped.Refuses(t, "size", "larger than 64 MiB", func() error {
		_, _, err := manifest.Read([]string{manifest.Stdin}, capped.Endless(' '))
		return err
	})

	lists, merges := "a0: &a0 [x]\n", "a0: &a0 {x: 1}\n"
	for i := 1; i < 40; i++ {
		lists += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	const (
		tooMany  = "more than 3 million keys and values"
		onePiece = "more than a million keys and values"
		services = `{"apiVersion": "v1", "kind": "ServiceList", "items": [`
		slice    = `{"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": {"name": "a"}, "endpoints": [`
		ingress  = `{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "a"}, "spec": {"rules": [{"http": {"paths": [`
	)
	for _, c := range []struct {
		name, head, repeated string
		times                int
		tail, want           string
	}{
		{"dense flow", "a: {", "a,", 8e6, "}", tooMany},
		{"dense block", "a:\n", "-\n", 8e6, "", tooMany},
		{"dense keys", "", "a:\n", 4e6, "", tooMany},
		{"dense JSON", "[", `{"a":1},`, 2e6, "{}]", tooMany},
		{"documents", "", "---\n", 2e6, "", "more than 200000 documents"},
		{"documents with a bare CR", "", "---\r", 5e4, "", "the input is empty"},
		{"aliases", lists, "", 0, "", "aliases expand to more than 16 MiB"},
		{"merges", merges, "", 0, "", "aliases expand to more than 16 MiB"},
		{"alias in itself", "a: &a [*a]", "", 0, "", "an alias contains itself"},
		{"depth", "a: ", "[", 300, strings.Repeat("]", 300), "nested more than 200 levels"},
		{"lists in lists", strings.Repeat("[", 5000) + `{"a": "`, "a", 1e6, `"}` + strings.Repeat("]", 5000), "lists are nested more than 4 deep"},
		{"faults", ingress, "{},", 1e5, "{}]}}]}}", "has no pathType"},
		{"empty items", "", "- {}\n", 3e5, "", "more than 250000 objects"},
		{"small objects", services, `{"metadata":{"name":"a"}},`, 59e4, "{}]}", "more than 250000 objects"},
		{"unknown fields", services, `{"metadata":{"name":"a"},"a":1,"b":1,"c":1,"d":1,"e":1,"f":1},`, 17e4, "{}]}", "more than 250000 errors"},
		{"one dense document", "a: {", "a,", 29e5, "}", onePiece},
		{"one dense item", "items:\n- {", "a,", 29e5, "}", onePiece},
		{"a dense list in a text", "a: '\nitems:\n", "- a\n", 11e5, "b'", onePiece},
		{"a long list with bad syntax", "items:\n", "  - abc\n", 11e5, "  - a: b: c\n", "<stdin>:1100002: not valid YAML: mapping values"},
		{"one dense object", slice, "null,", 29e5, "{}]}", onePiece},
		{"dense documents", "", "---\n{kind: a, b: {" + strings.Repeat("a,", 99e4) + "}}\n", 3, "", "lacks its apiVersion"},
	} {
		capped.Refuses(t, c.name, c.want, func() error {
			_, _, err := read(c.head + strings.Repeat(c.repeated, c.times) + c.tail)
			return err
		})
	}
}

func TestManySlicesOfOneService(t *testing.T) {
	capped.Run(t, func() {
		const count = 150_000
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, `{"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": {"name": "a%d"}}`, i)
		}
		if set, _, err := read(text.String()); err != nil || len(set.EndpointSlices("default", "")) != count {
			t.Errorf("not all were read: %v", err)
		}
	})
}

func TestALongListIsReadLikeAShortOne(t *testing.T) {
	// These have more marks than one object may.
	const count = 30_000
	lines := strings.Count(item(shop), "\n")
	dump := func(last string) string {
		var text strings.Builder
		text.WriteString("apiVersion: v1\nitems:\n")
		for i := range count - 1 {
			text.WriteString(item(strings.Replace(shop, "name: shop", fmt.Sprint("name: a", i), 1)))
		}
		return text.String() + item(last) + "kind: List\n"
	}
	capped.Run(t, func() {
		set, warnings, err := read(dump(shop))
		if err != nil || len(warnings) > 0 {
			t.Fatal(err, warnings)
		}
		all := set.All(manifest.Ingress)
		last := all[len(all)-1]
		if diff := cmp.Diff(onlyIngress(t, shop).Value, last.Value); diff != "" || len(all) != count {
			t.Errorf("%d Ingresses: %s", len(all), diff)
		}
		if got, want := last.Locate("spec.rules[0].host").Line, 2+(count-1)*lines+12; got != want {
			t.Errorf("the last host is on line %d, want %d", got, want)
		}
	})
}

func TestALongListMayHaveFlowStyleAndAliases(t *testing.T) {
	const count = 120_000
	for name, c := range map[string]struct{ head, item, tail string }{
		"flow style": {"{apiVersion: v1, kind: List, items: [\n", "  {\n    apiVersion: v1,\n    kind: ConfigMap,\n    metadata: {\n      name: a%d,\n    },\n  },\n", "]}\n"},
		"aliases": {
			"apiVersion: &version v1\nkind: List\nitems:\n",
			"- apiVersion: *version\n  kind: ConfigMap\n  metadata:\n    name: a%d\n    namespace: shop\n  data:\n    first: one\n    second: two\n", "",
		},
	} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, c.item, i)
		}
		if set, _, err := read(c.head + text.String() + c.tail); err != nil || len(set.All(manifest.ConfigMap)) != count {
			t.Errorf("%s: not all were read: %.300v", name, err)
		}
	}
}
