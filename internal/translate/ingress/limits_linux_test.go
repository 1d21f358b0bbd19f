package ingress_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
	"tidegate.dev/tidegate/test/capped"
)

func TestPathsPerHost(t *testing.T) {
	capped.Run(t, func() {
		var rules []string
		for i := range merge.MaxPaths {
			rules = append(rules, fmt.Sprint("shop.test/", i))
		}
		f := newFixture(t).shared().translate(makeIngress("a/shop", 1, nil, rules...), makeIngress("b/late", 2, nil, "shop.test/late", "other.test/"))
		equal(t, len(f.host("shop.test").Rules), merge.MaxPaths+2)
		equal(t, f.find("/late").DirectStatus(), 404)
		equal(t, f.problems("a/shop"), nil)
		f.wantProblem("b/late", problem.Refused, "2000 paths")
		equal(t, outline(f.host("other.test")), []string{"prefix / late"})
	})
}

func TestAliasesPerIngress(t *testing.T) {
	capped.Run(t, func() {
		f := newFixture(t).shop(set{"server-alias": strings.Repeat("a.test,", annotation.MaxAliases+1)})
		f.wantProblem("a/shop", problem.Dropped, "more than 1000")
	})
}

func TestBytesPerIngress(t *testing.T) {
	capped.Run(t, func() {
		f, given := newFixture(t), set{"auth-type": "basic", "auth-secret": "users"}
		f.Secrets["a/users"] = &corev1.Secret{Data: map[string][]byte{"auth": []byte(strings.Repeat("x", 1<<20))}}
		equal(t, f.shop(given).problems("a/shop"), nil)
		given["server-alias"] = "1.test,2.test,3.test,4.test,5.test,6.test,7.test,8.test"
		f.shop(given).wantProblem("a/shop", problem.Dropped, "16 MiB")
		equal(t, f.status(), 404)
		for key, data := range f.records {
			if len(data) > 1<<16 {
				t.Errorf("%s has %d bytes", key, len(data))
			}
		}
	})
}

func TestBuffersPerRequest(t *testing.T) {
	capped.Run(t, func() {
		f := newFixture(t).shop(set{"proxy-buffer-size": "1g", "proxy-buffers-number": "64", "client-body-buffer-size": "1g"})
		f.wantProblem("a/shop", problem.Same, "so it gets 4 buffers of 16m")
		f.wantProblem("a/shop", problem.Same, "on disk beyond 64m")
		equal(t, f.rule().Tuning, &route.Tuning{
			Buffers: &route.Buffers{Size: 16 << 20, Number: 4, Busy: 32 << 20, File: 1 << 30}, BodyBuffer: new(route.Size(64 << 20)),
		})
	})
}

func TestASlowPasswordHashIsAFinding(t *testing.T) {
	capped.Run(t, func() {
		f := newFixture(t)
		f.Secrets["a/users"] = &corev1.Secret{Data: map[string][]byte{"auth": []byte("alice:$2y$31$hash")}}
		f.shop(set{"auth-type": "basic", "auth-secret": "users"}).wantProblem("a/shop", problem.Refused, `"alice" in auth-secret is too slow`)
	})
}

func TestProfilesPerNamespace(t *testing.T) {
	capped.Run(t, func() {
		sized := func(key string, day int) *networkingv1.Ingress {
			return makeIngress(key, day, set{"configuration-snippet": fmt.Sprintf("expires %ds;", day)}, strings.ReplaceAll(key, "/", ".")+"/")
		}
		const last = merge.MaxProfiles + 1
		sharing := sized("a/sharing", 2)
		sharing.CreationTimestamp.Time = sharing.CreationTimestamp.AddDate(9, 0, 0)
		ingresses := []*networkingv1.Ingress{sized("a/last", last), sized("b/other", last), sharing}
		for day := 1; day < last; day++ {
			ingresses = append(ingresses, sized(fmt.Sprint("a/n", day), day))
		}
		f := newFixture(t).translate(ingresses...)
		f.wantProblem("a/last", problem.Refused, "1000 profiles")
		equal(t, f.host("a.last").Rules, route.Closed("", ingresstest.Ref(object.Ingress, "a/last"), 503).Rules)
		equal(t, f.problems("b/other"), nil)
		equal(t, f.problems("a/sharing"), nil)
		equal(t, problem.Verdict(f.driver.Preview(sized("a/next", last+1))), problem.Unsupported)

		f.driver.Touch(f.DeleteIngress("a/n1"))
		changed := f.driver.Flush(func(delta route.Delta) { equal(t, delta.Put[0].Key, "host/a.last") })
		equal(t, changed, []object.Ref{ingresstest.Ref(object.Ingress, "a/last"), ingresstest.Ref(object.Ingress, "a/n1")})
		equal(t, f.problems("a/last"), nil)
	})
}

// An Ingress that a cluster would store, and whose routes would take two terabytes.
func TestPathsTimesAliasesTimesPasswords(t *testing.T) {
	capped.Run(t, func() {
		var rules, aliases []string
		for i := range annotation.MaxAliases {
			rules, aliases = append(rules, fmt.Sprint("shop.test/a", i), fmt.Sprint("shop.test/b", i)), append(aliases, fmt.Sprint(i, ".test"))
		}
		f := newFixture(t)
		f.Secrets["a/users"] = &corev1.Secret{Data: map[string][]byte{"auth": []byte(strings.Repeat("x", 1<<20))}}
		given := set{"auth-type": "basic", "auth-secret": "users", "server-alias": strings.Join(aliases, ",")}
		f.translate(makeIngress("a/shop", 1, given, rules...)).wantProblem("a/shop", problem.Dropped, "16 MiB")
	})
}

func TestCertificatesTriedForAHost(t *testing.T) {
	capped.Run(t, func() {
		for others, want := range map[int]string{99: "a/right", 100: ""} {
			f, in := newFixture(t), makeIngress("a/shop", 1, nil, "shop.test/")
			f.SetCertificate("a/other", "other.test")
			f.SetCertificate("a/right", "shop.test")
			in.Spec.TLS = append(slices.Repeat([]networkingv1.IngressTLS{{SecretName: "other"}}, others), networkingv1.IngressTLS{SecretName: "right"})
			equal(t, f.translate(in).host("shop.test").TLS.Certificate, want)
		}
	})
}

func TestLengthOfPathsAndRegexes(t *testing.T) {
	capped.Run(t, func() {
		longest := strings.Repeat("a", value.MaxRegex-1)
		f := newFixture(t).translate(makeIngress("a/shop", 1, nil, "shop.test/"+longest), makeIngress("b/long", 2, nil, "shop.test/b"+longest))
		equal(t, f.problems("a/shop"), nil)
		f.wantProblem("b/long", problem.Refused, "up to 4096 bytes")
		equal(t, len(f.host("shop.test").Rules), 2)
		f.shop(set{"server-alias": "~aa" + longest}).wantProblem("a/shop", problem.Differs, "longer than 4096 bytes")
	})
}

func TestEveryRegexThatNGINXMatchesHasALimit(t *testing.T) {
	capped.Run(t, func() {
		for _, given := range []set{
			{"configuration-snippet": "if ($uri ~ (a+)+) { return 403; }"},
			{"server-snippet": "location ~ (a+)+ { return 403; }"},
			{"auth-tls-secret": "a/ca", "auth-tls-match-cn": "CN=(a+)+"},
		} {
			f := newFixture(t)
			f.SetCertificate("a/ca")
			if record := string(f.shop(given).records["host/shop.test"]); !strings.Contains(record, "(*LIMIT_MATCH=200000)") {
				t.Errorf("%v gives %s", given, record)
			}
		}
	})
}

func TestSnippetLimits(t *testing.T) {
	for _, c := range []struct{ name, annotation, text, want string }{
		{"size", "configuration-snippet", strings.Repeat("set $a 1;", 28_000), "larger than 64 KiB"},
		{"size of rules", "modsecurity-snippet", strings.Repeat("SecRuleEngine On\n", 15_000), "larger than 64 KiB"},
		{"depth", "server-snippet", strings.Repeat("location /a {", 4000) + strings.Repeat("}", 4000), "more than 8 deep"},
		{"argument", "configuration-snippet", "return 200 " + strings.Repeat("a", 4001) + ";", "longer than 4000"},
		{"copies in one argument", "configuration-snippet", "set $a " + strings.Repeat("$host", 257) + ";", "more than 256 copies"},
		{"copies in all", "configuration-snippet", strings.Repeat("set $a "+strings.Repeat("$host", 200)+";", 21), "4096 in all"},
		{"buffers", "configuration-snippet", "proxy_buffers 64 2m;", "more than 64m"},
	} {
		t.Run(c.name, func(t *testing.T) {
			capped.Run(t, func() {
				f := newFixture(t).shop(set{c.annotation: c.text, "enable-modsecurity": "true"})
				f.wantProblem("a/shop", problem.Refused, c.want)
				equal(t, f.status(), 503)
			})
		})
	}
}
