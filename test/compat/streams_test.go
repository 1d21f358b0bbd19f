package compat

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/test/compat/scenario"
)

func TestStreamsFollowTheirPodsWithNoReload(t *testing.T) {
	staged(t, "streams", func(w *world) {
		before := w.reloads()
		for _, pods := range []int{1, 0, 3} {
			w.Services[0].Endpoints, w.Services[1].Endpoints = pods, pods
			w.rewrite()
			want := tree{"status": 200, "endpoints": pods}
			if pods == 0 {
				want = tree{"status": "closed"}
			}
			w.await(scenario.Request{URL: "http://any/", Port: 9000, Repeat: 40, Want: want})
			w.await(scenario.Request{URL: "https://pods.example.com/", Repeat: 40, Want: want})
		}
		w.setName("partner.example.org.", w.ClusterIP(0))
		w.await(scenario.Request{URL: "http://any/", Port: 9001, Want: tree{"service": "pods"}})
		// This range is forbidden, though a server of the sandbox listens there.
		w.startBackend(w.Services[2], "link-local", "http", claim(t, "169.254.7.7"), 8080)
		w.setName("partner.example.org.", "169.254.7.7")
		w.await(scenario.Request{URL: "http://any/", Port: 9001, Want: tree{"status": "closed"}})
		if w.reloads() != before {
			t.Error("NGINX has reloaded")
		}
	})
}

func TestDatagramsReachEveryPodAndAnExternalName(t *testing.T) {
	staged(t, "datagrams", func(w *world) {
		w.setName("time.example.org.", "10.244.9.3")
		for _, pod := range []string{"10.244.9.1:5301", "10.244.9.2:5302", "10.244.9.3:123"} {
			address, _, _ := strings.Cut(pod, ":")
			claim(t, address)
			answerDatagrams(t, pod, pod)
		}
		for port, want := range map[string]string{"5353": "[10.244.9.1:5301 10.244.9.2:5302]", "1123": "[10.244.9.3:123]"} {
			reached := map[string]bool{}
			for range 60 {
				reached[exchangeDatagram(t, net.JoinHostPort(proxyAddress, port))] = true
			}
			if got := fmt.Sprint(slices.Sorted(maps.Keys(reached))); got != want {
				t.Errorf("port %s reached %s, want %s", port, got, want)
			}
		}
	})
}

func answerDatagrams(t *testing.T, address, answer string) {
	t.Helper()
	socket, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", address)
	must(t, err)
	go func() {
		for packet := make([]byte, 100); ; {
			if _, peer, err := socket.ReadFrom(packet); err == nil {
				_, _ = socket.WriteTo([]byte(answer), peer)
			}
		}
	}()
}

func exchangeDatagram(t *testing.T, address string) string {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "udp", address)
	must(t, err)
	defer func() { _ = conn.Close() }()
	must(t, conn.SetDeadline(time.Now().Add(answerWait)))
	_, err = conn.Write([]byte("who"))
	must(t, err)
	answer := make([]byte, 100)
	size, err := conn.Read(answer)
	must(t, err)
	return string(answer[:size])
}
