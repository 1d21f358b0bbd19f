//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

func buffer(size string) route.Directive { return route.Line("client_body_buffer_size", size) }

func TestOnlyNewDirectivesReload(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"), site("b.test", buffer("9k")))
	p.want(200, "http://a.test/")
	p.want(200, "https://b.test/")
	p.want(404, "http://c.test/")

	first := p.generation()
	p.put(site("c.test"), site("d.test", buffer("9k")))
	p.apply(route.Delta{Delete: []string{"host/b.test", "host/never.test"}})
	p.want(200, "http://c.test/")
	p.want(200, "http://d.test/")
	p.want(404, "http://b.test/")
	if p.generation() != first {
		t.Error("hosts with known profiles caused a reload")
	}

	p.put(site("e.test", buffer("10k")))
	p.want(200, "http://e.test/")
	if p.generation() == first {
		t.Error("a new profile caused no reload")
	}
}

func TestReloadsLoseNoRequest(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"), site("moving.test"))
	stop := p.steady("http://a.test/", "https://a.test/", "http://moving.test/", "http://moving.test/", "https://moving.test/")
	for i := range 4 {
		moving := site("moving.test", buffer(fmt.Sprintf("%dk", 9+i)))
		if i%2 == 0 {
			moving.Server = &route.Server{Snippet: []route.Directive{route.Line("add_header", "X-Own", "server")}}
		}
		p.put(moving)
	}
	stop()
}

func TestAWiderHostTakesOverWithoutAGap(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("*.wild.test"), site("profile.wild.test", buffer("9k")), withServer(site("own.wild.test")), site(`~\.wide\.test$`))
	stop := p.steady("http://profile.wild.test/", "http://own.wild.test/", "http://a.narrow.wide.test/")
	p.apply(route.Delta{Delete: []string{"host/profile.wild.test"}, Put: []route.Record{hostRecord(site("b.test", buffer("10k")))}})
	p.apply(route.Delta{Delete: []string{"host/own.wild.test"}})
	p.put(site(`~\.narrow\.wide\.test$`, buffer("11k")))
	stop()
}

func TestWhatNGINXRefusesIsSetAsideAlone(t *testing.T) {
	t.Parallel()
	broken := route.Line("add_header", "X-Bad", "$no_such_variable")
	mixed := site("mixed.test")
	mixed.Rules = append(mixed.Rules, route.Rule{
		Match: route.Match{Path: "/bad", Type: route.Prefix}, Source: route.Ref{Name: "culprit"}, Backends: web, Snippet: []route.Directive{broken},
	})
	slices.Reverse(mixed.Rules)
	p := startProxy(t, mixed, site("good.test", buffer("9k")))
	p.want(200, "http://good.test/")
	p.want(200, "http://mixed.test/")
	p.want(503, "http://mixed.test/bad")

	server := site("server.test")
	server.Server = &route.Server{ClientAuth: &route.ClientAuth{CA: "not a certificate", Verify: "on", Depth: 1}}
	code := site("code.test", route.Line("content_by_lua", "ngx.say(1)"))
	rejections := p.put(server, code, site("later.test", buffer("10k")))
	if len(rejections) != 3 || rejections[1].Source.Name != "culprit" || !strings.Contains(rejections[1].Reason, "no_such_variable") {
		t.Errorf("rejections: %+v", rejections)
	}
	p.want(503, "https://server.test/")
	p.want(503, "http://code.test/")
	p.want(200, "http://later.test/")

	if rejections := p.put(site("mixed.test"), site("server.test"), site("code.test")); len(rejections) != 0 {
		t.Errorf("after the fixes: %+v", rejections)
	}
	p.want(200, "http://mixed.test/bad")
}

func TestRefusedSettingsLeaveTheLastOnesAndBlockNothing(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	settings := testSettings()
	settings.HTTP = append(settings.HTTP, route.Line("ssl_ciphers", "NO-SUCH-CIPHER"))
	rejections := p.apply(route.Delta{Put: []route.Record{route.Encode(route.SettingsKey, settings), hostRecord(site("b.test", buffer("9k")))}})
	if len(rejections) != 1 || rejections[0].Key != route.SettingsKey {
		t.Errorf("rejections: %+v", rejections)
	}
	p.want(200, "https://a.test/")
	p.want(200, "https://b.test/")
	if rejections := p.apply(route.Delta{Put: []route.Record{route.Encode(route.SettingsKey, testSettings())}}); len(rejections) != 0 {
		t.Errorf("after the fix: %+v", rejections)
	}
}

func TestAnUnknownFieldClosesItsHost(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("other.test"))
	inRule, inHost := hostRecord(site("rule.test")), hostRecord(site("host.test"))
	inRule.Data = bytes.Replace(inRule.Data, []byte(`"path":`), []byte(`"jwt":{},"path":`), 1)
	inHost.Data = bytes.Replace(inHost.Data, []byte(`{`), []byte(`{"jwt":{},`), 1)
	if rejections := p.apply(route.Delta{Put: []route.Record{inRule, inHost}}); len(rejections) != 2 {
		t.Errorf("rejections: %+v", rejections)
	}
	p.want(503, "http://rule.test/")
	p.want(503, "http://host.test/")
	p.want(200, "http://other.test/")
}

func TestAnAddressListThatIsMissingAdmitsNobody(t *testing.T) {
	t.Parallel()
	allowing, denying := site("allow.test"), site("deny.test")
	allowing.Rules[0].Allow, denying.Rules[0].Deny = &route.Ranges{ID: "absent"}, &route.Ranges{ID: "absent"}
	p := startProxy(t)
	p.apply(route.Delta{Put: []route.Record{hostRecord(allowing), hostRecord(denying)}})
	p.want(403, "http://allow.test/")
	p.want(403, "http://deny.test/")
}

func TestAServerOfItsOwnCapturesNoOtherHost(t *testing.T) {
	t.Parallel()
	teapot := func(name string) *route.Host {
		h := site(name)
		h.Server = &route.Server{Snippet: []route.Directive{route.Line("return", "418")}}
		return h
	}
	p := startProxy(t, teapot("*.apps.test"), site("before.apps.test"), site("*.other.test"))
	first := p.generation()
	if p.put(site("after.apps.test")); p.generation() != first {
		t.Error("a host under a wildcard's server caused a reload")
	}
	p.want(418, "http://any.apps.test/")
	p.want(200, "http://before.apps.test/")
	p.want(200, "http://after.apps.test/")
	p.want(404, "http://two.labels.apps.test/")

	p.apply(route.Delta{Put: []route.Record{hostRecord(teapot(route.AnyHost))}, Delete: []string{"host/before.apps.test"}})
	p.want(418, "http://before.apps.test/")
	p.want(418, "http://unknown.test/")
	p.want(200, "http://a.other.test/")
}

func TestTheDictionaryGrowsByItself(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("a.test"))
	stop := p.steady("http://a.test/", "https://a.test/")
	const hosts = 40
	for i := range hosts {
		h := site(fmt.Sprintf("big-%d.test", i))
		h.Rules[0].Source.Name = strings.Repeat("x", 1<<20)
		p.put(h)
	}
	stop()
	if size := p.running.Load().plan.DictionaryBytes; size <= minDictionaryBytes {
		t.Errorf("the dictionary has %d bytes", size)
	}
	for i := range hosts {
		p.want(http.StatusOK, fmt.Sprintf("http://big-%d.test/", i))
	}
}
