package compat

import (
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/compat/scenario"
	"tidegate.dev/tidegate/test/sandbox"
)

// setName gives a name its addresses, or with none takes it away.
func (w *world) setName(name string, addresses ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names[name] = addresses
}

// setFault takes a function that is called under the world's lock.
func (w *world) setFault(fault func(name string) dnsFault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

// asked counts the questions for a name's IPv4 addresses.
func (w *world) asked(name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Count(w.lookups, "TypeA "+name+"\n")
}

// forgetInLua reloads NGINX, whose new workers have to ask the agent for every name.
func (w *world) forgetInLua() {
	before := w.reloads()
	w.Config["keep-alive"] = 100 + int(before)
	w.rewrite()
	eventually(w.t, "NGINX has reloaded", func() bool { return w.reloads() > before })
	eventually(w.t, "the old workers have stopped accepting", func() bool {
		text, _ := w.status("/metrics")
		return regexp.MustCompile(`tidegate_nginx_old_generations\{.*\} 0`).MatchString(text)
	})
}

func TestAPodWithoutIPv6AsksForNoAAAA(t *testing.T) {
	c := load(t, "staged/names.yaml")
	sandboxed(t, func() {
		sandbox.Claim(t, "fe80::1/64")
		w := stage(t, c)
		w.setName("cdn.example.org.", w.ClusterIP(2), "2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8::4")
		w.expect(scenario.Request{URL: "http://cdn.example.com/", Repeat: 10, Want: tree{"status": 200, "lookups": "!~ TypeAAAA"}})
	})
}

func TestAPodWithIPv6UsesAAAA(t *testing.T) {
	c := load(t, "staged/names.yaml")
	sandboxed(t, func() {
		sandbox.Claim(t, "2001:db8::1/128")
		w := stage(t, c)
		w.startBackend(w.Services[2], "six", "http", "2001:db8::1", 8080)
		w.setName("cdn.example.org.", "2001:db8::1")
		w.expect(get("http://cdn.example.com/", tree{"status": 200, "seen": tree{"endpoint": "six"}}))
	})
}

func TestLostQuestionsFailNoRequest(t *testing.T) {
	staged(t, "names", func(w *world) {
		lost := map[string]bool{}
		w.setFault(func(name string) dnsFault {
			if lost[name] {
				return noFault
			}
			lost[name] = true
			return losePacket
		})
		w.expect(get("http://guarded.example.com/", tree{"status": 200}))
	})
}

func TestANameOutlastsAnOutageAndAReload(t *testing.T) {
	for about, fault := range map[string]func(string) dnsFault{
		"silence": func(string) dnsFault { return losePacket },
		// The bare name is then said not to exist.
		"the cluster's domain fails": func(name string) dnsFault {
			return map[bool]dnsFault{true: serverFailure}[strings.HasSuffix(name, ".cluster.local.")]
		},
	} {
		t.Run(about, func(t *testing.T) {
			staged(t, "names", func(w *world) {
				admitted := get("http://guarded.example.com/", tree{"status": 200})
				w.expect(admitted)
				w.setFault(fault)
				eventually(t, "a lookup has failed", func() bool {
					w.expect(admitted)
					text, _ := w.status("/metrics")
					return holds(`~ (?m)^tidegate_agent_dns_failures_total\S* [1-9]`, text)
				})
				w.forgetInLua()
				w.expect(admitted)
			})
		})
	}
}

func TestANameInUseIsRefreshedWithNoRequest(t *testing.T) {
	staged(t, "names", func(w *world) {
		const name = "cdn.example.org."
		w.expect(get("http://cdn.example.com/", tree{"service": "cdn"}))
		w.forgetInLua()
		w.expect(get("http://cdn.example.com/", tree{"service": "cdn"}))
		w.setName(name, w.ClusterIP(1))
		before := w.asked(name)
		eventually(t, "the agent has asked twice more", func() bool { return w.asked(name) > before+1 })
		w.setFault(func(string) dnsFault { return losePacket })
		w.await(get("http://cdn.example.com/", tree{"service": "auth"}))
	})
}

func TestADeadNameServerHoldsUpNoOtherName(t *testing.T) {
	staged(t, "names", func(w *world) {
		w.setFault(func(name string) dnsFault {
			return map[bool]dnsFault{true: losePacket}[strings.HasSuffix(name, ".dead.test.")]
		})
		flooded := make(chan struct{})
		go func() {
			defer close(flooded)
			w.expect(scenario.Request{URL: "http://{n}.dead.test/", Repeat: 200, Parallel: true, Want: tree{"status": 500}})
		}()
		eventually(t, "the flood has reached DNS", func() bool { return w.asked("199.dead.test.") > 0 })
		w.expect(get("http://guarded.example.com/", tree{"status": 200}))
		<-flooded
	})
}

func TestABrokenSearchDomainIsPassedOver(t *testing.T) {
	staged(t, "names", func(w *world) {
		w.setFault(func(name string) dnsFault {
			return map[bool]dnsFault{true: serverFailure}[name == "cdn.example.org.cluster.local."]
		})
		w.expect(get("http://cdn.example.com/", tree{"service": "cdn"}))
	})
}

func TestAnIPv6BalancerIsTrustedByDefault(t *testing.T) {
	staged(t, "ipv6-balancer", func(w *world) {
		for _, balancer := range []string{"127.0.0.1", "::1"} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+net.JoinHostPort(balancer, "80"), nil)
			must(t, err)
			request.Host = "shop.example.com"
			request.Header.Set("X-Forwarded-Proto", "https")
			response, err := http.DefaultTransport.RoundTrip(request)
			must(t, err)
			must(t, response.Body.Close())
			if response.StatusCode != http.StatusOK {
				t.Errorf("from %s: status %d", balancer, response.StatusCode)
			}
		}
	})
}
