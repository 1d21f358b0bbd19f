package ingress_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

func TestReferencesStayInTheirNamespace(t *testing.T) {
	for _, given := range []set{
		{"auth-type": "basic", "auth-secret": "b/theirs"},
		{"auth-tls-secret": "b/theirs"},
		{"proxy-ssl-secret": "b/theirs"},
		{"custom-headers": "b/theirs"},
		{"auth-url": "http://auth", "auth-proxy-set-headers": "b/theirs"},
		{"backend-protocol": "FCGI", "fastcgi-params-configmap": "b/theirs"},
	} {
		for _, allowed := range []bool{false, true} {
			f := newFixture(t, "allow-cross-namespace-resources", fmt.Sprint(allowed), "global-allowed-response-headers", "X-A")
			f.SetCertificate("b/theirs")
			f.ConfigMaps["b/theirs"] = &corev1.ConfigMap{Data: set{"X-A": "1"}}
			f.shop(given)
			read := f.driver.Uses(ingresstest.Ref(object.Secret, "b/theirs")) || f.driver.Uses(ingresstest.Ref(object.ConfigMap, "b/theirs"))
			if served := f.status() == 0; served != allowed || read != allowed {
				t.Errorf("%v with crossing %v: served %v, read %v: %v", given, allowed, served, read, f.problems("a/shop"))
			}
		}
	}
}

func TestAClientCertificateIsLentOnlyWithinItsNamespace(t *testing.T) {
	f, https := newFixture(t).shared(), set{"backend-protocol": "HTTPS"}
	f.SetCertificate("a/identity")
	f.translate(makeIngress("a/shop", 1, set{"proxy-ssl-secret": "a/identity"}, "shop.test/"),
		makeIngress("a/friend", 2, https, "shop.test/friend"), makeIngress("b/foe", 3, https, "shop.test/foe"))
	equal(t, f.find("/friend").Backends[0].Transport.TLS != nil, true)
	equal(t, f.find("/foe").Backends[0].Transport.TLS, nil)
	f.wantProblem("b/foe", problem.Differs, "another namespace")
}

func TestLocalTargetsAreRefused(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "127.8.8.8", "localhost", "LocalHost.", "a.localhost", "0.0.0.0", "169.254.0.7", "::1", "::ffff:127.0.0.1", "fe80::1"} {
		url := "http://" + host + ":10254/x"
		if strings.Contains(host, ":") {
			url = "http://[" + host + "]/x"
		}
		f := newFixture(t)
		equal(t, f.shop(set{"auth-url": url}).status(), 503)
		equal(t, f.shop(set{"mirror-target": url}).rule().Mirror, nil)
		f.wantProblem("a/shop", problem.Unsupported, "loopback, link-local or metadata")
		f.SetEndpoints("a/web", host)
		equal(t, string(f.shop(nil).records["backend/a/web/80"]), "{}")
		f.Services["a/web"].Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host}
		equal(t, string(f.shop(nil).records["backend/a/web/80"]), "{}")
		f.wantProblem("a/shop", problem.Refused, "loopback, link-local or metadata")
	}
	f := newFixture(t)
	equal(t, f.shop(set{"auth-url": "http://unix:/run/control.sock:/x"}).status(), 503)
	equal(t, f.shop(set{"auth-url": "http://oauth2-proxy.b.svc:4180/x"}).status(), 0)
	f.options.AllowLoopback = true
	equal(t, f.shop(set{"auth-url": "http://127.0.0.1:4180/x"}).status(), 0)
}

func TestHostBindings(t *testing.T) {
	f := newFixture(t)
	f.fleet.Spec.HostBindings = []v1alpha1.HostBinding{
		{Host: "*.corp.test", Namespaces: []string{"a"}}, {Host: "guest.corp.test", Namespaces: []string{"b"}}, {Host: "www.free.test", Namespaces: []string{"a"}},
	}
	f.translate(
		makeIngress("a/shop", 2, nil, "shop.corp.test/", "guest.corp.test/a"),
		makeIngress("b/canary", 1, set{"canary": "true", "canary-weight": "100"}, "shop.corp.test/"),
		makeIngress("b/thief", 1, set{"server-alias": "pay.corp.test,*.eu.corp.test", "from-to-www-redirect": "true"},
			"shop.corp.test/", "deep.down.corp.test/", "*.corp.test/", "guest.corp.test/", "free.test/"))
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(f.records)), func(key string) bool { return !strings.HasPrefix(key, "host/") })
	equal(t, hosts, []string{"host/_", "host/free.test", "host/guest.corp.test", "host/shop.corp.test"})
	equal(t, outline(f.host("shop.corp.test")), []string{"prefix / shop"})
	equal(t, outline(f.host("guest.corp.test")), []string{"prefix / thief"})
	equal(t, f.host("shop.corp.test").Rules[0].Backends[1:], nil)
	f.wantProblem("b/thief", problem.Refused, `"shop.corp.test" is bound`)
}

func TestTheFleetsVariablesCannotBeRedefined(t *testing.T) {
	f := newFixture(t, "http-snippet", "map $host $tier { default free; }")
	equal(t, f.shop(set{"upstream-hash-by": "$tier"}).problems("a/shop"), nil)
	f.shop(set{"configuration-snippet": `if ($uri ~ "(?<Tier>.*)") { return 403; }`}).wantProblem("a/shop", problem.Dropped, "variable that the fleet defines")
	f.translate(makeIngress("a/shop", 1, set{"use-regex": "true"}, "shop.test/(?<tier>.*)")).wantProblem("a/shop", problem.Refused, "variable that the fleet defines")
}

func TestClientCertificatesThatCannotBeCheckedCloseTheHost(t *testing.T) {
	f := newFixture(t)
	delete(f.SetCertificate("a/ca").Data, "ca.crt")
	f.translate(makeIngress("a/shop", 1, set{"auth-tls-secret": "a/ca"}, "shop.test/"), makeIngress("a/api", 2, nil, "shop.test/api"))
	for _, r := range f.host("shop.test").Rules {
		equal(t, r.DirectStatus(), 403)
	}
	f.wantProblem("a/api", problem.Refused, "responds with 403")
}

func TestAGuardUnderAnyPrefixOfOurWordsRefuses(t *testing.T) {
	for _, key := range []string{
		"nginx.ingress.kubernetes.io.whitelist-source-range", "nginx.ingress.k8s.io/whitelist-source-range",
		"ingress.nginx.kubernetes.io/auth-url", "ingress.kubernetes.io/Whitelist-Source-Ranges",
	} {
		shop := makeIngress("a/shop", 1, nil, "shop.test/")
		shop.Annotations = set{key: "203.0.113.0/24"}
		newFixture(t).translate(shop).wantProblem("a/shop", problem.Refused, key)
	}
	shop := makeIngress("a/shop", 1, set{"allowlist-source-range": "203.0.113.0/24"}, "shop.test/")
	shop.Annotations["ingress.kubernetes.io/whitelist-source-range"] = "203.0.113.0/24"
	newFixture(t).translate(shop).wantProblem("a/shop", problem.Same, "it is ignored")
}
