//go:build linux

package agent

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"tidegate.dev/tidegate/internal/route"
)

// These are hashes of the password "right", but for the last two.
const (
	bcrypt4      = "$2b$04$Fg9/8hHGdWgWeB93k/TUlOm0OY4sVBzLOAoH8HKJp4.GfaOJTHbJe"
	bcrypt10     = "$2y$10$Fg9/8hHGdWgWeB93k/TUlOKYjKpRTKOcCOgpZvhYKBoW5TWJk2d22"
	bcrypt10A    = "$2y$10$aaaaaaaaaaaaaaaaaaaaaOwSHYIrEdCZdiD5E2ir6tlSu90C.1hnW"
	bcrypt10B    = "$2y$10$bbbbbbbbbbbbbbbbbbbbbOncMSZPQlYhYc47.yHYRkVBM1HBw8KcG"
	bcrypt10C    = "$2y$10$cccccccccccccccccccccOe3eAMrahqvKrTEppdXr2IGooYpdQv1K"
	ofChanged    = "$2b$04$Fg9/8hHGdWgWeB93k/TUlO0bRcYYLhXeyXtwD77Xd92CKQQc2MEFy"
	ofSeventyTwo = "$2y$10$Fg9/8hHGdWgWeB93k/TUlOHhxY24Mi9s.reRBgo3ItX/.ICxRuE4u" // of 72 times "r"
)

func locked(name, users string, snippet ...route.Directive) *route.Host {
	h := site(name, snippet...)
	h.Rules[0].BasicAuth = &route.BasicAuth{Realm: "staff", Users: route.Secret(users)}
	return h
}

// visitor is a client with a loopback address of its own.
type visitor struct{ *http.Client }

func (p *proxy) visitor(number byte) visitor {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 78, 0, number)}}
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, network, p.address+":18080")
	}}
	p.t.Cleanup(transport.CloseIdleConnections)
	return visitor{&http.Client{Transport: transport}}
}

func (v visitor) send(method, host, user, password string) (int, string) {
	request, _ := http.NewRequest(method, "http://"+host+"/", nil)
	request.SetBasicAuth(user, password)
	response, err := v.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (v visitor) want(t *testing.T, status int, host, user, password string) {
	t.Helper()
	if got, body := v.send(http.MethodGet, host, user, password); got != status {
		t.Errorf("%s:%q at %s: got %d, want %d: %.100s", user, password, host, got, status, body)
	}
}

// flood sends ever-new passwords, and returns once some have been refused. Its stop gives a count by status.
func (p *proxy) flood(from []visitor, host, user, prefix string) (stop func() map[int]int) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var senders sync.WaitGroup
	var mu sync.Mutex
	var serial atomic.Int64
	statuses := map[int]int{}
	for i := range 24 {
		senders.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				status, _ := from[i%len(from)].send(http.MethodGet, host, user, fmt.Sprint(prefix, serial.Add(1)))
				mu.Lock()
				statuses[status]++
				mu.Unlock()
			}
		})
	}
	p.eventually("the flood is hashed, and then refused", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return statuses[http.StatusUnauthorized]+statuses[http.StatusOK] > 6 && statuses[http.StatusServiceUnavailable] > 500
	})
	return func() map[int]int {
		cancel()
		senders.Wait()
		return statuses
	}
}

// hashingSeconds is the CPU time of the workers outside their event loops.
func (p *proxy) hashingSeconds() (seconds float64) {
	for _, pid := range p.processes.current() {
		threads, _ := procfs.AllThreads(pid)
		for _, thread := range threads {
			if stat, err := thread.Schedstat(); err == nil && thread.PID != pid {
				seconds += float64(stat.RunningNanoseconds) / 1e9
			}
		}
	}
	return seconds
}

func TestEveryKindOfHashAdmitsOnlyItsPassword(t *testing.T) {
	t.Parallel()
	hashes := []string{
		bcrypt4, "$5$saltsalt$1aZ4x5UIV44zvNqrzDnvxkgrN1oqaxnEleT36Cwe2L9",
		"$6$rounds=20000$saltsalt$vuxQo8jq5FAAA5zt2TY8xWTpayGi6RoMD2EJnsbVBn94tyz1zhcqymXD56Hy2DZrZsSDlHCBp0gucsdGJWGv..",
		"$y$j9T$saltsaltsaltsalt$K7Q7747K1Wm/K4Ot7h.ULCqBGRE3eO/TBxvITr1czh2", "$1$saltsalt$SWh2jK7VNoHg7Y0vgbCuG/", "saAds0bHnS.Fw",
		"$apr1$saltsalt$S.4SHjbjuljtTxlMAnDS//", "{SHA}0nofEXcSAJSXFLGvmfBIpBb11vQ=", "{PLAIN}right",
	}
	users := "#hidden:" + bcrypt4 + "\nempty:\nlocked:*0\nsly:{PLAIN}other:" + bcrypt4 + "\n"
	for i, hash := range hashes {
		users += fmt.Sprintf("user%d:%s:a comment\r\nuser%[1]d:%[3]s\n", i, hash, ofChanged)
	}
	p := startProxy(t, locked("a.test", users, route.Line("proxy_set_header", "X-User", "$remote_user")))
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("X-User")+r.Header.Get("Authorization"))
	}))
	defer backend.Close()
	p.apply(route.Delta{Put: []route.Record{backendRecord("web", backend)}})
	v := p.visitor(1)
	for i, hash := range hashes {
		user := fmt.Sprint("user", i)
		for range 2 { // The second time, both results are remembered.
			if status, body := v.send(http.MethodGet, "a.test", user, "right"); status != http.StatusOK || body != user {
				t.Errorf("%s: got %d, and the backend saw %.100q", hash, status, body)
			}
			v.want(t, 401, "a.test", user, "changed")
		}
	}
	for _, user := range []string{"#hidden", "empty", "locked", "sly", "nobody", ""} {
		v.want(t, 401, "a.test", user, "right")
		v.want(t, 401, "a.test", user, "")
	}
	p.want(401, "http://a.test/")
}

func TestAPasswordIsHashedOnceAndForgottenWithItsHash(t *testing.T) {
	t.Parallel()
	p := startProxy(t, locked("a.test", "ann:"+bcrypt10+"\nbob:"+bcrypt10A), locked("b.test", "ann:"+ofChanged))
	v := p.visitor(1)
	v.want(t, 200, "a.test", "bob", "right")
	one := p.hashingSeconds()
	var browser sync.WaitGroup
	for range 50 {
		browser.Go(func() { v.want(t, 200, "a.test", "ann", "right") })
	}
	browser.Wait()
	if all := p.hashingSeconds(); one < 0.005 || all > 6*one {
		t.Errorf("outside the event loop, one login took %.3f s, and fifty equal ones %.3f s", one, all-one)
	}

	p.put(site("reloads.test", route.Line("add_header", "X-Reload", "1")))
	p.visitor(2).want(t, 200, "a.test", "ann", "right")
	if again := p.hashingSeconds(); again > one/2 {
		t.Errorf("a new worker hashed for %.3f s", again)
	}
	v.want(t, 401, "b.test", "ann", "right")

	p.put(locked("a.test", "ann:"+ofChanged))
	v.want(t, 401, "a.test", "ann", "right")
	v.want(t, 401, "a.test", "bob", "right")
	v.want(t, 200, "a.test", "ann", "changed")
}

func TestAFloodOfPasswordsIsBoundedAndKeepsNobodyElseOut(t *testing.T) {
	t.Parallel()
	either := locked("either.test", "ann:"+bcrypt10, route.Line("allow", "127.78.0.9"), route.Line("deny", "all"))
	either.Rules[0].SatisfyAny, either.Rules[0].Source.Name = true, "a.test"
	p := startProxy(t, locked("a.test", "ann:"+bcrypt10+"\nbob:"+bcrypt10A+"\ncat:"+bcrypt10B), locked("b.test", "ann:"+bcrypt10C), either)
	shared, other, guesser := p.visitor(1), p.visitor(2), p.visitor(9)
	shared.want(t, 200, "a.test", "ann", "right")
	one, began := p.hashingSeconds(), time.Now()

	stop := p.flood([]visitor{shared}, "a.test", "ann", "wrong")
	shared.want(t, 200, "a.test", "ann", "right")
	other.want(t, 200, "a.test", "ann", "right")
	shared.want(t, 200, "b.test", "ann", "right")
	other.want(t, 200, "a.test", "bob", "right")
	shared.want(t, 200, "a.test", "cat", "right")
	other.want(t, 401, "a.test", "bob", "typo")

	// Under `satisfy any`, a password that goes unchecked neither admits nor overrules an address that does.
	p.eventually("a rejection under satisfy any", func() bool {
		status, _ := shared.send(http.MethodGet, "either.test", "ann", fmt.Sprint("wrong", time.Now().UnixNano()))
		if status == http.StatusOK {
			t.Fatal("a wrong password was admitted")
		}
		return status == http.StatusServiceUnavailable
	})
	stopGuessing := p.flood([]visitor{guesser, shared}, "a.test", "ann", "guess")
	guesser.want(t, 200, "either.test", "ann", "unchecked")

	for _, statuses := range []map[int]int{stop(), stopGuessing()} {
		if len(statuses) != 2 {
			t.Errorf("a flood got %v", statuses)
		}
	}
	// Each of five tiers has a burst of 0.3 s or three hashes, and may overdraw it by one.
	if used, most := p.hashingSeconds(), 5*(0.3+4*one)+time.Since(began).Seconds()/10; used > most {
		t.Errorf("hashing took %.2f s, and may take %.2f s", used, most)
	}
}

func TestFloodsFromManyClientsOrOfRightPasswordsSpareAnotherIngress(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"wrong", strings.Repeat("r", 72)} {
		p := startProxy(t, locked("a.test", "ann:"+ofSeventyTwo), locked("b.test", "ann:"+bcrypt10))
		var many []visitor
		for number := range byte(24) {
			many = append(many, p.visitor(number+1))
		}
		stop := p.flood(many, "a.test", "ann", prefix)
		many[0].want(t, 200, "b.test", "ann", "right")
		stop()
	}
}

func TestARememberedPasswordIsNoShortCutForGuessing(t *testing.T) {
	t.Parallel()
	// So small a pod takes minutes to earn one hash back.
	p := startProxyWith(t, Options{MilliCPU: 1}, testSettings(), locked("a.test", "ann:"+bcrypt10))
	ann, guesser := p.visitor(1), p.visitor(2)
	ann.want(t, 200, "a.test", "ann", "right")
	p.eventually("guesses are refused", func() bool {
		status, _ := guesser.send(http.MethodGet, "a.test", "ann", fmt.Sprint(time.Now().UnixNano()))
		return status == http.StatusServiceUnavailable
	})
	guesser.want(t, 503, "a.test", "ann", "right")
	ann.want(t, 200, "a.test", "ann", "right")
}

func TestSnippetsStillDecideWhatAPasswordAdmits(t *testing.T) {
	t.Parallel()
	readOnly := route.Directive{Name: "limit_except", Args: []string{"GET"}, IsBlock: true, Block: []route.Directive{route.Line("auth_basic", "off")}}
	elsewhere := route.NewRanges([]route.CIDR{netip.MustParsePrefix("192.0.2.0/24")})
	hosts := []*route.Host{
		locked("any.test", "ann:"+bcrypt4),
		locked("all.test", "ann:"+bcrypt4, route.Line("satisfy", "all")),
		locked("read.test", "ann:"+bcrypt4, readOnly),
	}
	for _, h := range hosts {
		h.Rules[0].SatisfyAny, h.Rules[0].Allow = true, elsewhere
	}
	p := startProxy(t, append(hosts, locked("denied.test", "ann:"+bcrypt4, route.Line("deny", "all")))...)
	v := p.visitor(1)
	for host, status := range map[string]int{"any.test": 200, "all.test": 403, "read.test": 200, "denied.test": 403} {
		v.want(t, status, host, "ann", "right")
	}
	v.want(t, 401, "any.test", "ann", "wrong")
	if status, _ := v.send(http.MethodPost, "read.test", "ann", "right"); status != http.StatusForbidden {
		t.Errorf("a POST got %d", status)
	}
}

func TestADrainingWorkerStillChecksPasswords(t *testing.T) {
	t.Parallel()
	p := startProxy(t, locked("a.test", "ann:"+bcrypt10))
	right, wrong := p.visitor(1), p.visitor(2)
	right.want(t, 401, "a.test", "nobody", "")
	wrong.want(t, 401, "a.test", "nobody", "")
	p.put(site("reloads.test", route.Line("add_header", "X-Reload", "1")))
	right.want(t, 200, "a.test", "ann", "right")
	wrong.want(t, 401, "a.test", "ann", "wrong")
	if hashed := p.hashingSeconds(); hashed > 0.005 {
		t.Errorf("the new worker hashed, for %.3f s", hashed)
	}
	p.eventually("the draining worker ends", func() bool { return p.processes.oldGenerations() == 0 })
}
