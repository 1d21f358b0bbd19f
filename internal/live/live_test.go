package live

import (
	"encoding/json"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"tidegate.dev/tidegate/internal/route"
)

func TestQuantilesOfMergedPodsAreWithinNinePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(0, 600_000), 1, 200).Draw(t, "times")
		var pods [2]Latency
		for i, millis := range times {
			pods[i%2].Observe(millis)
		}
		slices.Sort(times)
		for _, share := range []float64{0.5, 0.99} {
			want := float64(times[int(math.Ceil(share*float64(len(times))))-1])
			if got, ok := pods[0].Plus(pods[1]).Quantile(share); !ok || math.Abs(got-want) > 0.091*want {
				t.Fatalf("the quantile %v is %v, want %v", share, got, want)
			}
		}
	})
}

func TestANamespaceSeesNoPodOrSecretOfAnother(t *testing.T) {
	ours := route.Ref{Kind: "HTTPRoute", Namespace: "shop", Name: "web"}
	inspection := Inspection{
		Backends:    []Backend{{Name: "bank/api/80", Endpoints: []Endpoint{{Pod: "private", Address: "private"}}}, {Name: "shop/web/80", Endpoints: []Endpoint{{Pod: "web-1"}}}},
		Errors:      []Error{{Source: ours, Backend: "bank/api/80", Pod: "private", Address: "private"}},
		Certificate: &Certificate{Secret: route.Ref{Namespace: "bank", Name: "private"}},
	}
	traffic := Traffic{
		Routes:    []RouteTraffic{{Source: ours}, {Source: route.Ref{Namespace: "bank", Name: "private"}}, {Host: "private"}},
		Endpoints: []EndpointTraffic{{Backend: "bank/private/80"}, {Backend: "shop/web/80", Pod: "web-1"}},
	}
	encode := func(values ...any) string {
		data, _ := json.Marshal(values)
		return string(data)
	}
	before := encode(inspection, traffic)
	if seen := encode(inspection.In("shop"), traffic.In("shop")); strings.Contains(seen, "private") || strings.Count(seen, "web-1") != 2 {
		t.Errorf("shop sees %s", seen)
	}
	if after := encode(inspection, traffic); after != before {
		t.Errorf("the reading that all namespaces share has become %s", after)
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("fleet=a&seconds=99&tls=true&match=%2Fa%26b&sourceName=x")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := url.ParseQuery(text)
		query := parseQuery(values)
		values, _ = url.ParseQuery(query.encode())
		if again := parseQuery(values); again != query || query.Seconds < 1 || query.Seconds > MaxSeconds {
			t.Errorf("%+v comes back as %+v", query, again)
		}
	})
}

func TestRedactDirectives(t *testing.T) {
	for _, c := range [][2][]string{
		{{"proxy_set_header", "Authorization", "Basic $user:pw"}, {"proxy_set_header", "Authorization", "[redacted]$user[redacted]"}},
		{{"proxy_set_header", "X-Request-ID", "$req_id"}},
		{{"proxy_set_header", "Host", "shop.test"}},
		{{"add_header", "Set-Cookie", "id=abc"}, {"add_header", "Set-Cookie", "[redacted]"}},
		{{"more_set_headers", "X-Token: abc", "Server: shop"}, {"more_set_headers", "X-Token: [redacted]", "Server: shop"}},
		{{"set_hmac_sha1", "$out", "abc", "$uri"}, {"set_hmac_sha1", "$out", "[redacted]", "$uri"}},
		{{"secure_link_md5", "$uri abc"}, {"secure_link_md5", "$uri[redacted]"}},
		{{"fastcgi_param", "DB_PASSWORD", "abc"}, {"fastcgi_param", "DB_PASSWORD", "[redacted]"}},
		{{"proxy_pass", "https://me:abc@api.test/a?key=abc&to=$uri"}, {"proxy_pass", "https://[redacted]@api.test/a?key=[redacted]&to=$uri"}},
		{{"rewrite", "^/z", "/y?abc"}, {"rewrite", "^/z", "/y?[redacted]"}},
		{{"return", "302", "/?a=1&b[]=abc&c2VjcmV0cw==#t=abc"}, {"return", "302", "/?a=1&b[]=[redacted]&[redacted]#t=[redacted]"}},
		{{"return", "401", "abc"}, {"return", "401", "[redacted]"}},
		{{"rewrite", "^/(?<id>.*)/?$", "/a/$id"}},
		{{"modsecurity_rules", `SecRule ARGS:key "@streq abc"`}, {"modsecurity_rules", "[redacted]"}},
	} {
		want := c[1]
		if want == nil {
			want = c[0]
		}
		given := []route.Directive{route.Line(c[0][0], slices.Clone(c[0][1:])...)}
		if diff := cmp.Diff([]route.Directive{route.Line(want[0], want[1:]...)}, RedactDirectives(given)); diff != "" || !slices.Equal(given[0].Args, c[0][1:]) {
			t.Errorf("%q, which is now %q: %s", c[0], given[0].Args, diff)
		}
	}
}

func FuzzRedaction(f *testing.F) {
	f.Add("Bearer ", "$x")
	f.Add("${", "}")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "hunter2"
		if strings.Contains(before+after, secret) {
			return
		}
		text := before + " " + secret + " " + after
		lookup := route.Directive{Name: "map", Args: []string{"$http_x_key", "$ok"}, IsBlock: true, Block: []route.Directive{route.Line(text, text)}}
		condition := route.Directive{Name: "if", Args: []string{"$cookie_id", "=", text}, IsBlock: true, Block: []route.Directive{route.Line("set", "$a", text)}}
		host := &route.Host{Server: &route.Server{Snippet: []route.Directive{lookup, condition}}, Rules: []route.Rule{{
			Match:   route.Match{Conditions: []route.Condition{{On: route.OnHeader, Name: "X-Key", Value: text}}},
			Guards:  route.Guards{BasicAuth: &route.BasicAuth{Users: route.Secret(text)}, ModSecurity: &route.ModSecurity{Rules: text}},
			Respond: &route.Response{Location: route.Literal("https://a.test/?" + secret)},
			Filters: route.Filters{
				RequestHeaders: []route.Header{{Name: "X-Key", Value: route.Literal(text)}},
				Mirror:         &route.Mirror{URL: route.Template{{Text: "http://a/?host="}, {Variable: "host"}, {Text: text}}},
			},
			Backends: []route.BackendRef{{
				Transport: route.Transport{TLS: &route.BackendTLS{Key: route.Secret(text)}},
				Edits:     &route.Edits{Request: []route.HeaderEdit{{Name: "X-Key", Value: text}}},
			}},
		}}}
		RedactHost(host)
		if data, _ := json.Marshal(host); strings.Contains(string(data), secret) {
			t.Errorf("the secret is in %s", data)
		}
	})
}
