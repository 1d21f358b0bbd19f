//go:build linux

package agent

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/pki/pkitest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

func TestAProfileThatClashesWithOneServerStillServesElsewhere(t *testing.T) {
	t.Parallel()
	large := []route.Directive{route.Line("proxy_buffer_size", "16k"), route.Line("proxy_buffers", "4", "16k")}
	clashing := site("clashing.test", large...)
	clashing.Server = &route.Server{Snippet: []route.Directive{route.Line("proxy_busy_buffers_size", "8k")}}
	p := startProxy(t, clashing, site("bystander.test", large...))
	p.want(200, "http://bystander.test/")
	p.want(503, "http://clashing.test/")
	if rejections := p.put(site("later.test", large...)); len(rejections) != 1 || rejections[0].Key != "host/clashing.test" {
		t.Errorf("rejections: %+v", rejections)
	}
}

func TestAHostPatternThatNGINXRefusesStopsNoOtherChange(t *testing.T) {
	t.Parallel()
	catchAll := site(route.AnyHost)
	catchAll.Server = &route.Server{Snippet: []route.Directive{route.Line("return", "418")}}
	p := startProxy(t, catchAll)
	// PCRE wants a lookbehind to have a bound; the translator's library does not.
	const pattern = "~(?<=a+)b"
	if rejections := p.put(site(pattern), site(`~^good\.`), site("later.test")); len(rejections) != 1 || rejections[0].Key != "host/"+pattern {
		t.Errorf("rejections: %+v", rejections)
	}
	p.want(200, "http://later.test/")
	p.want(200, "http://good.test/")
}

func TestARegexThatOnlyPCRERefusesIsReported(t *testing.T) {
	t.Parallel()
	h := site("a.test")
	for name, path := range map[string]string{"sound": `/(?<host>\d+)"`, "wide": `/\x{100}`, "large": `/((ab){999}){999}`} {
		h.Rules = slices.Insert(h.Rules, 0, route.Rule{Match: route.Match{Path: path, Type: route.Regex}, Source: route.Ref{Name: name}, Backends: web})
	}
	h.Rules[0].Backends = []route.BackendRef{web[0], {Target: web[0].Target, Canary: route.Ref{Name: "canary"}}}
	h.Rules[0].Overrides = []route.Override{{Condition: route.Condition{On: route.OnHeader, Name: "A", Pattern: `a$*`}, Backend: 1}}
	p := startProxy(t, h, site(`~^\p{IsGreek}`))
	blamed := func(rejections []route.Rejection) (names []string) {
		for _, rejection := range rejections {
			if names = append(names, rejection.Source.Name); !strings.Contains(rejection.Reason, "PCRE rejects") {
				t.Error(rejection.Reason)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	if got, want := blamed(p.put(h)), []string{"canary", "large", "wide", `~^\p{IsGreek}`}; !slices.Equal(got, want) {
		t.Errorf("blamed %q, want %q", got, want)
	}
	if got := p.apply(route.Delta{Put: []route.Record{hostRecord(site("a.test"))}, Delete: []string{`host/~^\p{IsGreek}`}}); len(got) > 0 {
		t.Errorf("after the fixes: %+v", got)
	}

}

// The order is asserted and not the time: the endpoints are live while the change before them is still being tested.
func TestEndpointsOvertakeProfilesThatNGINXRefuses(t *testing.T) {
	t.Parallel()
	p := startProxy(t, site("bystander.test"))
	table := p.follow(route.Encode(route.SettingsKey, testSettings()), route.Encode("backend/web", &route.Backend{}))
	answers := func(want int) func() bool {
		return func() bool { status, _ := p.get("http://bystander.test/"); return status == want }
	}
	p.eventually("the feed has taken the endpoints away", answers(503))

	flood := []route.Record{hostRecord(site("sound.test", buffer("9k")))}
	for i := range 25 {
		flood = append(flood, hostRecord(site(fmt.Sprint(i, ".test"), route.Line("add_header", "X-Bad", fmt.Sprint("$no_such_variable", i)))))
	}
	table.Apply(route.Delta{Put: flood})
	p.eventually("the profiles are being tested", func() bool {
		text, _ := os.ReadFile(p.program.Layout.In("test.conf"))
		return strings.Contains(string(text), "no_such_variable")
	})
	table.Apply(route.Delta{Put: []route.Record{backendRecord("web", p.backend)}})
	p.eventually("the endpoints are back", answers(200))
	p.want(404, "http://sound.test/")

	// An Apply waits for the one before it, however slow the machine.
	if _, err := p.Apply(t.Context(), route.Delta{}); err != nil {
		t.Fatal(err)
	}
	p.want(200, "http://sound.test/")
	p.want(503, "http://7.test/")
	p.want(200, "http://bystander.test/")
}

// follow connects the proxy to a feed that starts with these records.
func (p *proxy) follow(records ...route.Record) *feed.Table {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.t.Fatal(err)
	}
	ca, server, table := pkitest.New(p.t), feed.NewServer(), feed.NewTable()
	table.Apply(route.Delta{Put: records})
	server.Add("a", table)
	operator := ca.Identity(pki.OperatorName)
	client := feed.NewClient(feed.Options{Fleet: "a", Operator: listener.Addr().String(), Identity: ca.Identity(pki.FleetName("a")), Sink: p.Agent, Log: p.log})
	var running errgroup.Group
	running.Go(func() error { return server.Serve(p.t.Context(), listener, operator) })
	running.Go(func() error { return client.Run(p.t.Context()) })
	p.t.Cleanup(func() {
		if err := running.Wait(); err != nil {
			p.t.Error(err)
		}
	})
	return table
}

// Without its bound, each of these holds the worker for seconds or hours.
func TestNoRecordHoldsAWorker(t *testing.T) {
	t.Parallel()
	digest := site("digest.test")
	digest.Rules[0].BasicAuth = &route.BasicAuth{Digest: true, Realm: "r", Users: route.Secret(strings.Repeat("x", 1<<20))}
	template := site("template.test")
	template.Rules[0].UpstreamHost = slices.Repeat(route.Template{{Variable: "args"}}, 20000)
	patterns := func(name string, count int) *route.Host {
		h := site(name)
		for i := range count {
			h.Rules = slices.Insert(h.Rules, 0, route.Rule{Match: route.Match{Path: fmt.Sprintf("/(a|a)*(%d)?$", i), Type: route.Regex}, Backends: web})
		}
		return h
	}
	p := startProxy(t, digest, template, patterns("one.test", 1), patterns("many.test", 2000))

	if status := statusOn(p.send("18080", "GET / HTTP/1.1\r\nHost: digest.test\r\nAuthorization: Digest username=\"u\"\r\n\r\n")); status != 401 {
		t.Fatalf("a password file of one long line: got %d", status)
	}
	p.want(500, "http://template.test/?"+strings.Repeat("x", 7000))

	// Each match stays within its own limit.
	path := "/" + strings.Repeat("a", 14) + "!"
	p.want(200, "http://one.test"+path)
	p.want(200, "http://many.test/b")
	p.want(500, "http://many.test"+path)
}

// Each has four million ways to fail: within PCRE's own limit, beyond ours.
func TestNGINXGivesUpOnARegexThatBacktracks(t *testing.T) {
	t.Parallel()
	named := site("~^(a+)+$")
	named.Server = &route.Server{Snippet: []route.Directive{route.Line("return", "418")}}
	p := startProxy(t, named, site("snippet.test",
		route.Directive{Name: "if", Args: []string{"$uri", "~", value.Bounded("^/(a+)+$")}, IsBlock: true, Block: []route.Directive{route.Line("return", "418")}}))
	p.want(418, "http://snippet.test/aaa")
	p.want(418, "http://aaa/")
	almost := strings.Repeat("a", 22) + "b"
	p.want(500, "http://snippet.test/"+almost)
	p.want(0, "http://"+almost+"/") // While it chooses a server, NGINX can only hang up.
}
