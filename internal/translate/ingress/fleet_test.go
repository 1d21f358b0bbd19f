package ingress_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

func TestBrokenSecuritySettingsFailClosed(t *testing.T) {
	for _, c := range []struct {
		config []string
		optOut set
	}{
		{[]string{"whitelist-source-range", "10.0.0.0/8;"}, set{"whitelist-source-range": "10.0.0.0/8"}},
		{[]string{"denylist-source-range", "office"}, set{"denylist-source-range": "10.0.0.0/8"}},
		{[]string{"global-auth-url", "sso/verify"}, set{"enable-global-auth": "false"}},
		{[]string{"global-auth-url", "http://sso/$nonsense"}, set{"auth-url": "http://own"}},
		{[]string{"global-auth-snippet", "root /;", "global-auth-url", "http://sso"}, set{"enable-global-auth": "false"}},
		{[]string{"modsecurity-snippet", "SecRuleScript /x.lua", "enable-modsecurity", "true"}, set{"enable-modsecurity": "false"}},
	} {
		f := newFixture(t, c.config...)
		equal(t, f.shop(nil).status(), 503)
		f.wantProblem("public", problem.Refused, "spec.config["+c.config[0]+"]")
		f.wantProblem("a/shop", problem.Refused, c.config[0])
		equal(t, f.shop(c.optOut).status(), 0)
	}
	settings := newFixture(t, "proxy-real-ip-cidr", "10.0.0.0/88", "block-cidrs", "nonsense, 192.0.2.7").translate().settings()
	equal(t, settings.Forwarding.Trusted, nil)
	equal(t, settings.BlockCIDRs, []route.CIDR{netip.MustParsePrefix("192.0.2.7/32")})
}

func TestTheFleetsSnippetLosesOnlyWhatIsRefused(t *testing.T) {
	f := newFixture(t, "http-snippet", `
		map $geoip_country $country { default none; }
		add_header X-Country $country;
		proxy_temp_path /tmp/bodies;
		keepalive_requests 7;`).translate()
	equal(t, len(f.problems("public")), 3)
	kept := slices.DeleteFunc(f.settings().HTTP, func(d route.Directive) bool {
		return !slices.Contains([]string{"map", "add_header", "proxy_temp_path", "keepalive_requests"}, d.Name)
	})
	equal(t, kept, []route.Directive{route.Line("keepalive_requests", "7")})
}

func TestLogFormat(t *testing.T) {
	f := newFixture(t, "log-format-upstream", "ignored")
	f.fleet.Spec.LogFormat = "{\"host\": \"$host\", '\n  '\"country\": \"$geoip2_country\"}"
	equal(t, f.translate().settings().Logs.Format, `{"host": "$host", "country": "-"}`)
	f.wantProblem("public", problem.Differs, `spec.logFormat: "$geoip2_country"`)
}

func TestKeysAreReported(t *testing.T) {
	const key = "c2VjcmV0"
	f := newFixture(t, "use-gzp", "true", "enable-ocsp", "true", "use-geoip2", "false", "keep-alive", "75s", "ssl-session-ticket-key", key).translate()
	f.wantProblem("public", problem.Same, "write use-gzip")
	f.wantProblem("public", problem.Unsupported, "OCSP")
	f.wantProblem("public", problem.Same, `write "75"`)
	equal(t, len(f.problems("public")), 4)
	equal(t, slices.ContainsFunc(f.problems("public"), func(p problem.Problem) bool { return strings.Contains(p.String(), key) }), false)
}

func TestStreams(t *testing.T) {
	f := newFixture(t)
	to := func(port int32, namespace string) []v1alpha1.StreamService {
		return []v1alpha1.StreamService{{Port: port, SendProxyProtocol: true, Service: v1alpha1.ServicePortReference{
			ObjectReference: v1alpha1.ObjectReference{Namespace: namespace, Name: "web"}, Port: intstr.FromString("http"),
		}}}
	}
	f.Services["b/web"].Spec.ClusterIP = corev1.ClusterIPNone
	f.fleet.Spec.TCPServices, f.fleet.Spec.UDPServices = append(to(22, "a"), to(5432, "b")...), to(53, "a")
	equal(t, f.translate().settings().Listeners[2:], []route.Listener{
		{Port: 22, PodPort: 21022, Protocol: route.ListenTCP, Stream: &route.Stream{Address: "10.96.0.1:80", SendProxy: true, Timeout: "600s"}},
		{Port: 5432, PodPort: 5432, Protocol: route.ListenTCP, Stream: &route.Stream{
			Spread: &route.Spread{Backend: "b/web/http", Ports: []int{8080}}, SendProxy: true, Timeout: "600s",
		}},
	})
	equal(t, decode[route.Backend](f, route.KindBackend, "b/web/http").Endpoints, []route.Endpoint{{Address: "10.0.0.2", Port: 8080}})
	f.wantProblem("public", problem.Same, "has no UDP port http")
}

func TestTracing(t *testing.T) {
	f := newFixture(t, "otlp-collector-host", "old", "otel-sampler", "TraceIdRatioBased", "otel-sampler-ratio", "0.5")
	equal(t, f.shop(nil).rule().Trace, nil)
	equal(t, f.settings().Tracing.Endpoint, "old:4317")
	equal(t, f.settings().Tracing.Ratio, 0.5)

	f.fleet.Spec.Tracing = &v1alpha1.Tracing{Endpoint: "new:4317", SamplingPercentage: new(10.0), Tags: set{"host": "$host"}}
	equal(t, f.shop(set{"opentelemetry-trust-incoming-span": "false"}).rule().Trace, &route.Trace{IgnoreIncoming: true})
	equal(t, f.settings().Tracing, &route.Tracing{
		Endpoint: "new:4317", ServiceName: "nginx", Ratio: 0.1, ParentBased: true, Tags: map[string]route.Template{"host": {{Variable: "host"}}},
		QueueSize: 2048, BatchSize: 512, DelayMillis: 5000,
	})
	f.fleet.Spec.Tracing.ReportSpans = new(false)
	equal(t, f.shop(set{"enable-opentelemetry": "false"}).rule().Trace, nil)
	equal(t, f.settings().Tracing.Endpoint, "")
}
