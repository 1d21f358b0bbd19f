//go:build bench

package bench

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TestReloads measures a pod in which a WebSocket holds every generation, each of which has served every host.
func TestReloads(t *testing.T) {
	const reloads = 30
	in := install(t)
	listener, err := net.Listen("tcp", fmt.Sprint(backendAddress, ":", backendPort+1))
	check(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			<-socket.CloseRead(t.Context()).Done()
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	chat := endpoints("chat", backendAddress)
	*chat.Ports[0].Port++
	for _, object := range []client.Object{service("chat"), chat, ingress("chat.test", "chat", root, "proxy-read-timeout", "3600")} {
		check(t, in.Client.Create(t.Context(), object))
	}
	in.grow(manyHosts)
	in.startOperator()
	rows := [][]string{{"30 reloads among 5,000 Ingresses", "WebSockets cut", "MiB before", "MiB after (without program files)"}}
	for _, kind := range []string{"one snippet changes", "each adds a host with a snippet"} {
		agent, _ := in.startAgent()
		in.visitAll()
		before := agent.memory("Pss")
		var sockets []*websocket.Conn
		var last client.Object
		for i := range reloads {
			for host := range in.ingresses {
				get(in.http, httpPort, hostName(host), "/")
			}
			socket, _, err := websocket.Dial(t.Context(), "ws://chat.test:"+httpPort+"/", &websocket.DialOptions{HTTPClient: in.http})
			check(t, err)
			socket.CloseRead(t.Context())
			sockets = append(sockets, socket)
			if last != nil && len(rows) == 1 {
				check(t, in.Client.Delete(t.Context(), last))
			}
			last = ingress(fmt.Sprintf("snippet-%d-%d.test", len(rows), i), serviceOf(0), root, "server-snippet", fmt.Sprintf("add_header X-Round %d;", i))
			check(t, in.Client.Create(t.Context(), last))
			until(t, "the snippet is live", func() bool { return get(in.http, httpPort, last.GetName(), "/") != "" })
		}
		time.Sleep(time.Second)
		after, cut := agent.describeMemory(), 0
		for _, socket := range sockets {
			if socket.Ping(t.Context()) != nil {
				cut++
			}
			_ = socket.CloseNow()
		}
		rows = append(rows, []string{kind, fmt.Sprint(cut), fmt.Sprintf("%.0f", before), after})
		agent.stop()
	}
	report(t, "reloads", rows)
}
