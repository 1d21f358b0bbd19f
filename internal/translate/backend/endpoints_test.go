package backend_test

import (
	"fmt"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
)

func spell(endpoints []route.Endpoint) string {
	var words []string
	for _, e := range endpoints {
		word := e.Address
		if e.Pod+e.Node != "" {
			word += "=" + e.Pod + "@" + e.Node
		}
		if len(e.ForNodes)+len(e.ForZones) > 0 {
			word += fmt.Sprint(e.ForNodes, e.ForZones)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestEndpoints(t *testing.T) {
	const (
		leaving = "conditions: {ready: false, serving: true, terminating: true}"
		both    = `{addresses: ["fd00::1"]}, {addresses: [10.0.0.1]}`
		placed  = "{addresses: [10.0.0.1], nodeName: m, zone: a}, {addresses: [10.0.0.2], nodeName: o, zone: b}"
		hinted  = "{addresses: [10.0.0.1], zone: a, hints: {forZones: [{name: b}, {name: c}], forNodes: [{name: m}]}}"
	)
	for about, c := range map[string]struct{ service, endpoints, want, second string }{
		"IPv4 when unknown":   {"", both, "10.0.0.1", "fd00::1"},
		"the first family":    {"spec: {ipFamilies: [IPv6, IPv4]}", both, "fd00::1", "10.0.0.1"},
		"the only family":     {"spec: {ipFamilies: [IPv6, IPv4]}", "{addresses: [10.0.0.1]}", "10.0.0.1", ""},
		"the ready family":    {"", `{addresses: ["fd00::1"]}, {addresses: [10.0.0.1], ` + leaving + "}", "fd00::1", "10.0.0.1"},
		"ready ones alone":    {"", "{addresses: [10.0.0.1], " + leaving + "}, {addresses: [10.0.0.2]}", "10.0.0.2", ""},
		"terminating ones":    {"", "{addresses: [10.0.0.1], " + leaving + "}, {addresses: [10.0.0.2], conditions: {ready: false}}", "10.0.0.1", ""},
		"no longer serving":   {"", "{addresses: [10.0.0.1], conditions: {ready: false, serving: false, terminating: true}}", "", ""},
		"pod and node":        {"", "{addresses: [10.0.0.1], targetRef: {kind: Pod, name: p}, nodeName: m}", "10.0.0.1=p@m", ""},
		"not a pod":           {"", "{addresses: [10.0.0.1], targetRef: {kind: Node, name: p}}", "10.0.0.1", ""},
		"not a name":          {"", "{addresses: [10.0.0.1], targetRef: {name: " + strings.Repeat("p", 254) + "}}", "10.0.0.1", ""},
		"not asked for":       {"", placed, "10.0.0.1=@m 10.0.0.2=@o", ""},
		"hints":               {"", hinted, "10.0.0.1[m] [b c]", ""},
		"hints on some":       {"", hinted + ", {addresses: [10.0.0.2]}", "10.0.0.1 10.0.0.2", ""},
		"hints on the used":   {"", hinted + ", {addresses: [10.0.0.2], " + leaving + "}", "10.0.0.1[m] [b c]", ""},
		"hints come first":    {"spec: {trafficDistribution: PreferClose}", hinted, "10.0.0.1[m] [b c]", ""},
		"PreferClose":         {"spec: {trafficDistribution: PreferClose}", placed, "10.0.0.1=@m[] [a] 10.0.0.2=@o[] [b]", ""},
		"PreferSameZone":      {"spec: {trafficDistribution: PreferSameZone}", placed, "10.0.0.1=@m[] [a] 10.0.0.2=@o[] [b]", ""},
		"PreferSameNode":      {"spec: {trafficDistribution: PreferSameNode}", placed, "10.0.0.1=@m[m] [a] 10.0.0.2=@o[o] [b]", ""},
		"a zone is not known": {"spec: {trafficDistribution: PreferClose}", `{addresses: [10.0.0.1], zone: a}, {addresses: [10.0.0.2], zone: ""}`, "10.0.0.1 10.0.0.2", ""},
		"Auto holds back": {
			"{metadata: {annotations: {service.kubernetes.io/topology-mode: Auto}}, spec: {trafficDistribution: PreferClose}}", placed, "10.0.0.1=@m 10.0.0.2=@o", "",
		},
	} {
		cluster := ingresstest.NewCluster()
		if err := yaml.Unmarshal([]byte(c.service), cluster.SetService("shop/web")); err != nil {
			t.Fatal(about, err)
		}
		var endpoints []discoveryv1.Endpoint
		if err := yaml.UnmarshalStrict([]byte("["+c.endpoints+"]"), &endpoints); err != nil {
			t.Fatal(about, err)
		}
		cluster.Slices["shop/web"][0].Endpoints = endpoints
		got := new(backend.Resolver).Record("shop/web/80", cluster)
		if spell(got.Endpoints) != c.want || spell(got.SecondFamily) != c.second {
			t.Errorf("%s: got %q and %q, want %q and %q", about, spell(got.Endpoints), spell(got.SecondFamily), c.want, c.second)
		}
	}
}

func TestClusterIPOfEachFamily(t *testing.T) {
	cluster := ingresstest.NewCluster()
	cluster.SetService("shop/web").Spec.ClusterIPs = []string{"10.96.0.1", "fd00::1"}
	got := new(backend.Resolver).Record("shop/web/80/cluster-ip", cluster)
	if spell(got.Endpoints) != "10.96.0.1" || spell(got.SecondFamily) != "fd00::1" {
		t.Errorf("got %+v", got)
	}
}
