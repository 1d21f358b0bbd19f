package ingress_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/table"
)

// The files in testdata list the names of ingress-nginx v1.15.1.
func TestTablesHaveEveryName(t *testing.T) {
	for file, tab := range map[string]*table.Table{"testdata/annotations.txt": annotation.Table, "testdata/keys.txt": settings.Table} {
		list, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		rows := 0
		for _, group := range tab.Groups {
			rows += len(group.Rows)
		}
		if tab == settings.Table {
			list = append(list, "allow-cross-namespace-services\nauth-url-verify\nauth-url-ca-secret\n"...) // Tidegate's own.
		}
		equal(t, rows, strings.Count(string(list), "\n"))
		for line := range strings.Lines(string(list)) {
			name, grade, _ := strings.Cut(strings.TrimSpace(line), " ")
			switch row := tab.Row(name); {
			case row == nil:
				t.Errorf("%s has no row", name)
			case tab == annotation.Table && table.Risks[row.Risk] != grade:
				t.Errorf("%s has the risk %s, want %s", name, table.Risks[row.Risk], grade)
			case grade == "common" && row.Inert != "":
				t.Errorf("%s is common, and does nothing", name)
			case row.Inert == "" && row.Default != "" && row.Format.Check(row.Default) != nil:
				t.Errorf("%s refuses its own default: %v", name, row.Format.Check(row.Default))
			}
		}
	}
}

func TestBadValues(t *testing.T) {
	const auth = "http://auth.a.svc/verify"
	for _, c := range []struct {
		given  set
		effect problem.Effect
		says   string
	}{
		{set{"proxy-read-timeout": "120s"}, problem.Same, `write "120"`},
		{set{"proxy-read-timeout": "5m"}, problem.Same, `write "300"`},
		{set{"proxy-read-timeout": "-1"}, problem.Differs, "write 1 or more"},
		{set{"proxy-body-size": "10MB"}, problem.Same, `write "10m"`},
		{set{"proxy-body-size": "10Gi"}, problem.Same, `write "10g"`},
		{set{"proxy-body-size": "99999999999999g"}, problem.Differs, "too large"},
		{set{"client-body-buffer-size": "0"}, problem.Differs, "8k is used"},
		{set{"proxy-busy-buffers-size": "1m"}, problem.Differs, "from 4k to 96k"},
		{set{"proxy-cookie-path": "/only"}, problem.Differs, "not two words"},
		{set{"proxy-redirect-from": "http://web/"}, problem.Same, "set both"},
		{set{"force-ssl-redirect": "yes"}, problem.Same, `write "true" or "false"`},
		{set{"proxy-body-sise": "1m"}, problem.Same, "write proxy-body-size"},
		{set{"client-max-body-size": "1m"}, problem.Same, "write proxy-body-size"},
		{set{"Use_Regex": "true"}, problem.Same, "write use-regex"},
		{set{"cors-allow-origin": "https://a.test"}, problem.Same, "without enable-cors"},
		{set{"rewrite-target": ""}, problem.Same, "empty"},
		{set{"rewrite-target": "/$nonsense"}, problem.Differs, "not a known variable"},
		{set{"http2-push-preload": "true"}, problem.Same, "does nothing"},
		{set{"stream-snippet": "server {}"}, problem.Unsupported, "tcpServices"},
		{set{"ssl-passthrough": "true"}, problem.Same, "enableSSLPassthrough"},
		{set{"limit-rps": "10r/s"}, problem.Dropped, `write "10"`},
		{set{"auth-type": "Basic"}, problem.Dropped, "basic, digest"},
		{set{"upstream-vhost": "a b"}, problem.Dropped, "character"},
		{set{"upstream-vhost": "$tg_users"}, problem.Dropped, "not a known variable"},
		{set{"custom-http-errors": "404,200"}, problem.Dropped, "400 to 599"},
		{set{"auth-type": "basic"}, problem.Refused, "without auth-secret"},
		{set{"auth-secret": "users"}, problem.Refused, "without auth-type"},
		{set{"auth-ulr": auth}, problem.Refused, "write auth-url"},
		{set{"allowlist-source-range": ""}, problem.Same, "empty"},
		{set{"proxy-ssl-verify": "on", "backend-protocol": "HTTPS"}, problem.Refused, "proxy-ssl-secret"},
		{set{"enable-modsecurity": "yes"}, problem.Refused, `write "true" or "false"`},
		{set{"auth-type": "basic", "auth-secret": "gone"}, problem.Refused, "Secret a/gone does not exist"},
		{set{"whitelist-source-range": "10.0.0.0/8,"}, problem.Refused, "extra comma"},
		{set{"denylist-source-range": "10.0.0.0/33"}, problem.Refused, "not an address"},
		{set{"auth-url": "auth.a.svc/verify"}, problem.Refused, "not an http or https URL"},
		{set{"auth-url": auth, "auth-method": "get"}, problem.Refused, "GET"},
		{set{"auth-url": auth, "auth-cache-duration": "5m 200"}, problem.Refused, "statuses and a time"},
		{set{"configuration-snippet": "access_by_lua_block { ngx.exit(403) }"}, problem.Refused, `"access_by_lua_block" would run code`},
		{set{"configuration-snippet": "location /k { root /etc; }"}, problem.Refused, `"root" would access`},
		{set{"configuration-snippet": "location /k { if ($arg_a) { proxy_pass http://upstream_balancer; } }"}, problem.Refused, "only proxy_pass or grpc_pass inside a block"},
		{set{"server-snippet": "set $a $b$b$b;", "configuration-snippet": "set $b $a$a$a;"}, problem.Refused, "configuration-snippet]: its variables could"},
		{set{"server-snippet": "location /k { alias /etc; }"}, problem.Refused, `"alias" would access`},
		{set{"enable-modsecurity": "true", "modsecurity-snippet": "Include /etc/passwd"}, problem.Refused, "Include"},
	} {
		t.Run(fmt.Sprint(c.given), func(t *testing.T) {
			f := newFixture(t).shop(c.given)
			f.wantProblem("a/shop", c.effect, c.says)
			if status := map[problem.Effect]int{problem.Dropped: 404, problem.Refused: 503}[c.effect]; status != 0 {
				source := ingresstest.Ref(object.Ingress, "a/shop")
				equal(t, f.host("shop.test").Rules, []route.Rule{{
					Match: route.Everything, Source: source, Guards: route.Guards{GuardIDs: f.rule().GuardIDs}, Respond: &route.Response{Status: status},
				}})
			} else {
				equal(t, f.host("shop.test"), newFixture(t).shop(nil).host("shop.test"))
			}
		})
	}
}

func TestValuesRefusedSinceV112Work(t *testing.T) {
	for name, text := range (set{
		"permanent-redirect": "https://new.test$request_uri",
		"temporal-redirect":  "https://new.test/a%20b",
		"auth-url":           "http://auth.a.svc/verify?to=a%2Fb",
		"rewrite-target":     "/index.php?page=$1",
	}) {
		f := newFixture(t).shop(set{name: text})
		f.wantProblem("a/shop", problem.Differs, "v1.12")
		if !strings.Contains(string(f.records["host/shop.test"]), strings.Split(text, "$")[0]) {
			t.Errorf("%s does not act: %s", name, f.records["host/shop.test"])
		}
	}
	f := newFixture(t).shop(set{"proxy-redirect-from": "~^http://web/(.*)$", "proxy-redirect-to": "/$1"})
	equal(t, f.rule().Replacements.Redirect, &route.Replacement{Pattern: "^http://web/(.*)$", To: route.Template{{Text: "/"}, {Group: 1}}})
}

func TestValuesNeedNoProfile(t *testing.T) {
	f := newFixture(t, "global-allowed-response-headers", "X-A")
	f.ConfigMaps["a/headers"] = &corev1.ConfigMap{Data: set{"X-A": "$5"}}
	f.shop(set{
		"proxy-read-timeout": "5", "allowlist-source-range": "10.0.0.0/8", "permanent-redirect": "https://b.test", "rewrite-target": "/x",
		"enable-cors": "true", "limit-rps": "3", "affinity": "cookie", "upstream-vhost": "b.test", "custom-headers": "a/headers",
		"proxy-body-size": "1024k", "enable-opentelemetry": "true",
		"configuration-snippet": `add_header X-B 1; more_set_headers "X-C: $host"; proxy_set_header X-D "";`,
	})
	equal(t, f.problems("a/shop"), nil)
	equal(t, f.rule().OwnLocation(route.Transport{}), nil)
	equal(t, f.rule().RequestHeaders, []route.Header{{Name: "X-D"}})
	equal(t, f.rule().ResponseHeaders, []route.ResponseHeader{
		{Name: "X-C", Value: route.Template{{Variable: "host"}}},
		{Name: "X-B", Value: route.Literal("1"), Add: true, SuccessOnly: true},
		{Name: "X-A", Value: route.Literal("$5")},
	})
}

func TestAddHeaderStaysADirectiveWhereItHidesTheServers(t *testing.T) {
	f := newFixture(t).shop(set{"server-snippet": "add_header X-A 1;", "configuration-snippet": "add_header X-B 2;"})
	equal(t, f.rule().Snippet, []route.Directive{route.Line("add_header", "X-B", "2")})
}

func TestBuffersAlwaysFitEachOther(t *testing.T) {
	f := newFixture(t, "proxy-busy-buffers-size", "12k", "proxy-max-temp-file-size", "8k").shop(set{"proxy-buffer-size": "64k", "proxy-buffers-number": "2"})
	equal(t, f.rule().Tuning.Buffers, &route.Buffers{Size: 64 << 10, Number: 2, Busy: 64 << 10, File: 64 << 10})
}

func TestUnreadableOriginsOpenNothing(t *testing.T) {
	f := newFixture(t).shop(set{"enable-cors": "true", "cors-allow-origin": "https://App.test, https://b.test/login"})
	f.wantProblem("a/shop", problem.Differs, "not an origin")
	equal(t, f.rule().CORS.Origins, []string{"https://app.test"})
	equal(t, f.rule().CORS.AnyOrigin, false)
}

func TestSnippetsNeedBothSettings(t *testing.T) {
	given := set{"configuration-snippet": "return 403;"}
	newFixture(t, "annotations-risk-level", "High").shop(given).wantProblem("a/shop", problem.Dropped, "risk")
	f := newFixture(t, "allow-snippet-annotations", "false").shop(given)
	f.wantProblem("a/shop", problem.Refused, "allows no snippets")
	equal(t, f.status(), 503)
	f.shop(set{"configuration-snippet": "expires 1h;"})
	f.wantProblem("a/shop", problem.Same, "allows no snippets")
	equal(t, f.rule().OwnLocation(route.Transport{}), nil)
}

func TestAbsentObjectsChangeNoVerdictWhenAssumed(t *testing.T) {
	given := set{
		"auth-type": "basic", "auth-secret": "users", "auth-tls-secret": "a/ca", "proxy-ssl-secret": "a/ca", "proxy-ssl-verify": "on",
		"custom-headers": "a/headers", "default-backend": "errors", "backend-protocol": "HTTPS",
	}
	f := newFixture(t)
	clear(f.Services)
	equal(t, problem.Verdict(f.shop(given).problems("a/shop")), problem.Unsupported)
	f.options.AssumePresent = true
	equal(t, f.shop(given).problems("a/shop"), nil)
}

func TestACountryRuleThatNoEditionAnswersIsReported(t *testing.T) {
	f := newFixture(t, "use-geoip2", "true", "allow-snippet-annotations", "true", "annotations-risk-level", "Critical")
	in := makeIngress("a/shop", 1, set{"configuration-snippet": "if ($geoip2_country_code = AQ) { return 451; }"}, "shop.test/")
	for _, source := range []*v1alpha1.GeoIP{nil, {Mirror: "https://m.test", Editions: []string{"GeoLite2-ASN"}}} {
		f.fleet.Spec.GeoIP = source
		f.translate(in).wantProblem("a/shop", problem.Refused, "has no database")
	}
	for _, source := range []*v1alpha1.GeoIP{{Mirror: "https://m.test"}, {ConfigMap: "any"}} {
		f.fleet.Spec.GeoIP = source
		equal(t, len(f.translate(in).driver.Problems(ingresstest.Ref("Ingress", "a/shop"))), 0)
	}
}

func TestWhatIsServedButWorthKnowing(t *testing.T) {
	f := newFixture(t)
	f.shop(set{"configuration-snippet": "try_files $uri /index.html;"}).wantProblem("a/shop", problem.Differs, "has no file /index.html")
	f.shop(set{"configuration-snippet": "proxy_set_header Host web;"}).wantProblem("a/shop", problem.Differs, "sends both")
	f.shop(set{"configuration-snippet": "proxy_set_header X-Forwarded-Proto https;"}).wantProblem("a/shop", problem.Same, "first, and then the snippet's value")
	f.shop(set{"server-snippet": "if ($arg_a) { return 302 https://b.test/$remote_user; }"}).wantProblem("a/shop", problem.Same, "puts $remote_user into")
	f.shop(set{"server-snippet": "resolver 10.0.0.10;"}).wantProblem("a/shop", problem.Same, "resolver directive is ignored")
	f.shop(set{"upstream-hash-by": "$host$tg_users"}).wantProblem("a/shop", problem.Same, "not a known variable")
	equal(t, f.rule().Backends[0].Balance.HashBy, route.Template{{Variable: "host"}, {Text: "-"}})
	f.shop(set{"enable-cors": "true", "cors-max-age": "10m"}).wantProblem("a/shop", problem.Same, `write "600"`)
	f.shop(set{"enable-modsecurity": "true", "modsecurity-snippet": "SecRuleEngine On"})
	equal(t, f.rule().ModSecurity.Rules, "SecRuleEngine On\n")
}

func TestOtherPrefixesAreReported(t *testing.T) {
	in := makeIngress("a/shop", 1, nil, "shop.test/")
	in.Annotations = set{"nginx.ingress.kubernets.io/use-regex": "true", "cert-manager.io/issuer": "x", "kubernetes.io/ingress.class": "nginx"}
	f := newFixture(t).translate(in)
	f.wantProblem("a/shop", problem.Same, "write nginx.ingress.kubernetes.io/use-regex")
	equal(t, len(f.problems("a/shop")), 1)
}

// FuzzAnnotations gives one text to an annotation, with all that it needs set, and to the key of that name if there is one.
func FuzzAnnotations(f *testing.F) {
	var rows []table.Row
	for _, group := range append(annotation.Table.Groups[:len(annotation.Table.Groups):len(annotation.Table.Groups)], settings.Table.Groups...) {
		rows = append(rows, group.Rows...)
	}
	for i := range rows {
		f.Add(uint16(i), "a\";\n}${x")
	}
	f.Fuzz(func(t *testing.T, at uint16, text string) {
		row := rows[int(at)%len(rows)]
		given := set{"auth-type": "basic", "auth-secret": "tls", "auth-url": "http://auth", "auth-cache-key": "$host", "enable-cors": "true", "affinity": "cookie"}
		for _, name := range []string{row.Needs, row.Name} {
			if annotation.Table.Row(name) != nil && given[name] == "" {
				given[name] = map[bool]string{true: "a/tls", false: "true"}[strings.HasSuffix(name, "secret")]
			}
		}
		given[row.Name] = text
		cluster := newFixture(t, "global-auth-url", "http://auth", "global-auth-cache-key", "$host", row.Name, text)
		cluster.SetCertificate("a/tls")
		cluster.translate(makeIngress("a/shop", 1, given, "shop.test/"), makeIngress("b/other", 2, nil, "other.test/"))
		if cluster.settings() == nil || cluster.host("other.test") == nil {
			t.Errorf("%s: %q harms a bystander", row.Name, text)
		}
		for _, p := range append(cluster.problems("a/shop"), cluster.problems("public")...) {
			if p.Fix == "" || strings.ContainsAny(p.Reason+p.Fix, "\r\n") {
				t.Errorf("%#v is not one line with a fix", p)
			}
		}
	})
}

func TestOnlyWhatCanRespondEarlyPinsErrorPages(t *testing.T) {
	for snippet, want := range map[string]bool{`more_set_headers "A: b";`: false, "if ($arg_a) { return 404; }": true} {
		r := newFixture(t, "location-snippet", snippet).shop(set{"custom-http-errors": "404"}).rule()
		equal(t, []bool{r.Pinned, r.PinnedPages}, []bool{false, want})
	}
}
