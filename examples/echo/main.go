// Echo is the sample app of the demo and the backend of the end-to-end tests.
// It speaks each protocol that a fleet can proxy:
//
//	8080      HTTP and WebSocket; see routes
//	9000      gRPC: the standard health service
//	7000      TCP: sends back what it gets
//	7001/UDP  sends back each datagram
//
// Its responses carry the name in $APP_NAME. As a noisy neighbour, it keeps $BUSY_THREADS cores busy. As a slow pod, it
// waits for $DELAY, such as 300ms, before each HTTP response.
package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// A pod is told to stop while proxies are still learning that it is going, so
// any app that wants to lose no request serves on for a moment.
const stopDelay = 5 * time.Second

func main() {
	stopping, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()

	threads, _ := strconv.Atoi(os.Getenv("BUSY_THREADS"))
	for range threads {
		go func() {
			for stopping.Err() == nil {
				continue
			}
		}()
	}

	rpc := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(rpc, health.NewServer())
	go func() { _ = rpc.Serve(must(net.Listen("tcp", ":9000"))) }()
	go echoTCP(must(net.Listen("tcp", ":7000")))
	go echoUDP(must(net.ListenPacket("udp", ":7001")))

	delay, _ := time.ParseDuration(os.Getenv("DELAY"))
	web := &http.Server{Handler: delayed(delay, routes(os.Getenv("APP_NAME"))), ReadHeaderTimeout: time.Minute}
	go func() { _ = web.Serve(must(net.Listen("tcp", ":8080"))) }()

	<-stopping.Done()
	time.Sleep(stopDelay)
	if err := web.Shutdown(context.Background()); err != nil {
		log.Print(err)
	}
}

func echoTCP(listener net.Listener) {
	for {
		conn := must(listener.Accept())
		go func() {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}()
	}
}

func echoUDP(conn net.PacketConn) {
	datagram := make([]byte, 64<<10)
	for {
		if n, client, err := conn.ReadFrom(datagram); err == nil {
			_, _ = conn.WriteTo(datagram[:n], client)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
