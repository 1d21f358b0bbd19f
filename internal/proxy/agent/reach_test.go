//go:build linux

package agent

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/test/sandbox"
)

func TestInAPodTenantsReachOnlyOrdinaryAddresses(t *testing.T) {
	sandbox.Run(t, func() {
		const port = 8000
		sandbox.Claim(t, "198.51.100.1/24")
		sandbox.Claim(t, "169.254.7.1/24")
		places := []struct{ name, address string }{
			{"loopback", "127.0.0.1"}, {"own", "198.51.100.1"}, {"operator", "198.51.100.2"}, {"link-local", "169.254.7.7"},
			{"ordinary", "198.51.100.3"},
		}
		var mu sync.Mutex
		var reached []string
		names := "198.51.100.2 feed.test\n"
		for _, place := range places {
			names += place.address + " " + place.name + ".test\n"
			listener, err := net.Listen("tcp", fmt.Sprint(place.address, ":", port))
			if err != nil {
				t.Fatal(err)
			}
			mock := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				reached = append(reached, place.name+r.URL.Path)
			})}}
			mock.Start()
			defer mock.Close()
		}
		sandbox.Cover(t, "/etc/hosts", names)

		p := startProxyWith(t, Options{OffLimits: []string{"feed.test"}}, testSettings())
		client := p.client(nil)
		for _, place := range places {
			for _, name := range []string{place.name + ".test", place.address} {
				url := "http://" + net.JoinHostPort(name, fmt.Sprint(port))
				mirrored := route.Rule{
					Match: route.Match{Path: "/mirror", Type: route.Prefix}, Backends: web,
					Filters: route.Filters{Mirror: &route.Mirror{URL: route.Literal(url)}},
				}
				external := route.Rule{Match: route.Match{Path: "/external", Type: route.Prefix}, Backends: to("external")}
				p.apply(route.Delta{Put: []route.Record{
					route.Encode("backend/external", &route.Backend{External: &route.Endpoint{Address: name, Port: port}}),
					hostRecord(&route.Host{Name: "a.test", Rules: []route.Rule{asking("/auth", url+"/auth"), mirrored, external}}),
				}})
				// NGINX takes a connection's next request only when the mirror of the one before has ended.
				var got []int
				for _, path := range []string{"/mirror", "/auth", "/external"} {
					status, _ := fetch(client, "http://a.test"+path)
					got = append(got, status)
				}
				want := []int{200, 500, 503}
				if place.name == "ordinary" {
					want = []int{200, 200, 200}
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: mirror, auth and external name gave %v, want %v", name, got, want)
				}
			}
		}
		p.stop()
		mu.Lock()
		defer mu.Unlock()
		slices.Sort(reached)
		if want := []string{"ordinary/auth", "ordinary/external", "ordinary/mirror"}; !slices.Equal(slices.Compact(reached), want) {
			t.Errorf("reached %v, want %v", reached, want)
		}
	})
}
