package ingress_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

func outline(host *route.Host) (lines []string) {
	for _, r := range host.Rules {
		lines = append(lines, fmt.Sprint(r.Type, " ", r.Path, " ", r.Source.Name, map[bool]string{true: " rewritten"}[r.Rewrite != nil]))
	}
	return lines
}

func TestMerging(t *testing.T) {
	regex := set{"use-regex": "true"}
	for name, c := range map[string]struct {
		ingresses []*networkingv1.Ingress
		want      []string
		loser     string
		effect    problem.Effect
	}{
		"the oldest has a path": {
			[]*networkingv1.Ingress{makeIngress("a/new", 2, nil, "h/x", "=h/x"), makeIngress("b/old", 1, nil, "h/x")},
			[]string{"exact /x new", "prefix /x old", "prefix / old"}, "a/new", problem.Same,
		},
		"on a tie the greater name has it": {
			[]*networkingv1.Ingress{makeIngress("a/one", 1, nil, "h/"), makeIngress("a/two", 1, nil, "h/")},
			[]string{"prefix / two"}, "a/one", problem.Same,
		},
		"a bad regex is set aside": {
			[]*networkingv1.Ingress{makeIngress("a/bad", 1, regex, "h/(x", "h/y.*")},
			[]string{"regex /y.* bad", "regex / bad"}, "a/bad", problem.Refused,
		},
		"a neighbour's regex cannot break a plain path": {
			[]*networkingv1.Ingress{makeIngress("a/plain", 1, nil, "h/a(b"), makeIngress("b/regex", 2, regex, "h/c")},
			[]string{`regex /a\(b plain`, "regex /c regex", "regex / plain"}, "a/plain", problem.Differs,
		},
		"a prefix yields its bare path to an exact one on a regex host": {
			[]*networkingv1.Ingress{makeIngress("a/prefix", 1, nil, "h/x"), makeIngress("a/exact", 2, regex, "=h/x")},
			[]string{"regex /x/ prefix", "regex /x exact", "regex / prefix"}, "", "",
		},
		"a target equal to its path rewrites only below it": {
			[]*networkingv1.Ingress{makeIngress("a/app", 1, set{"rewrite-target": "/app"}, "h/app")},
			[]string{"regex /app/ app rewritten", "regex /app app", "regex / app rewritten"}, "", "",
		},
		"a canary serves nothing alone": {
			[]*networkingv1.Ingress{makeIngress("a/main", 2, nil, "h/x"), makeIngress("a/canary", 1, set{"canary": "true"}, "=h/x")},
			[]string{"prefix /x main", "prefix / main"}, "a/canary", problem.Same,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).shared().translate(c.ingresses...)
			equal(t, outline(f.host("h")), c.want)
			if c.loser != "" {
				f.wantProblem(c.loser, c.effect, "spec.rules[0].http.paths[0].path")
			}
		})
	}
}

func TestAnEmptyFleetAnswers404(t *testing.T) {
	f := newFixture(t).translate()
	equal(t, f.host(route.AnyHost).Rules[1:], []route.Rule{{Match: route.Everything, NoAccessLog: true}})
	equal(t, f.host(route.AnyHost).Find(route.Request{Path: "/healthz"}).DirectStatus(), 200)
	equal(t, len(f.records), 2)
}

func TestFurtherNames(t *testing.T) {
	f := newFixture(t)
	f.SetCertificate("a/tls", "shop.test", "www.shop.test", "*.eu.test")
	shop := makeIngress("a/shop", 1, set{"server-alias": "*.eu.test, plain.test, blog.test", "from-to-www-redirect": "true"}, "shop.test/")
	shop.Spec.TLS = []networkingv1.IngressTLS{{SecretName: "tls"}}
	f.translate(shop, makeIngress("b/blog", 2, nil, "blog.test/"))
	f.wantProblem("b/blog", problem.Refused, `"blog.test" belongs to namespace a`)
	f.translate(shop, makeIngress("a/blog", 2, nil, "blog.test/"))
	equal(t, f.host("**.eu.test").TLS, &route.HostTLS{Certificate: "a/tls"})
	equal(t, f.host("plain.test"), &route.Host{Name: "plain.test", AliasOf: "shop.test", Rules: f.host("shop.test").Rules})
	equal(t, f.host("www.shop.test").Rules[0].Respond.Status, 308)
	equal(t, outline(f.host("blog.test")), []string{"prefix / blog"})
	f.wantProblem("a/shop", problem.Same, `"blog.test" is not used for shop.test`)
}

func TestOnlyUsableCertificatesAreSent(t *testing.T) {
	for name, spoil := range map[string]func(f *fixture){
		"is unusable":                       func(f *fixture) { f.Secrets["a/tls"].Data["tls.key"] = f.SetCertificate("a/other").Data["tls.key"] },
		"has a certificate for other hosts": func(f *fixture) { f.SetCertificate("a/tls", "other.test") },
		"does not exist":                    func(f *fixture) { clear(f.Secrets) },
	} {
		f := newFixture(t)
		f.SetCertificate("a/tls", "shop.test")
		spoil(f)
		shop := makeIngress("a/shop", 1, nil, "shop.test/")
		shop.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{"shop.test"}, SecretName: "tls"}}
		f.translate(shop).wantProblem("a/shop", problem.Same, name)
		equal(t, f.host("shop.test").TLS, &route.HostTLS{})
		equal(t, f.records["certificate/a/tls"], nil)
	}
}

func TestEndpoints(t *testing.T) {
	f := newFixture(t)
	f.SetService("a/web", "10.0.0.2", "10.0.0.1").Spec.Ports = []corev1.ServicePort{
		{Name: "admin", Port: 9000, TargetPort: intstr.FromInt32(80)}, {Name: "http", Port: 80},
	}
	f.Slices["a/web"] = append(f.Slices["a/web"], &discoveryv1.EndpointSlice{Ports: f.Slices["a/web"][0].Ports, Endpoints: []discoveryv1.Endpoint{
		{Addresses: []string{"10.0.0.1"}},
		{Addresses: []string{"10.0.0.3"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}},
		{Addresses: []string{"fd00::1"}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}},
	}})
	backend := func(annotations set) *route.Backend {
		return decode[route.Backend](f, route.KindBackend, f.shop(annotations).rule().Backends[0].Backend)
	}
	equal(t, backend(nil).Endpoints, []route.Endpoint{{Address: "10.0.0.1", Port: 8080}, {Address: "10.0.0.2", Port: 8080}})
	equal(t, backend(set{"service-upstream": "true"}).Endpoints, []route.Endpoint{{Address: "10.96.0.1", Port: 80}})
	f.Services["a/web"].Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "partner.test."}
	equal(t, backend(nil), &route.Backend{External: &route.Endpoint{Address: "partner.test.", Port: 80}})
	clear(f.Services)
	equal(t, backend(nil), &route.Backend{Missing: true})
	f.wantProblem("a/shop", problem.Same, "Service a/web does not exist")
}
