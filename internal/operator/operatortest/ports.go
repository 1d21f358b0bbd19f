package operatortest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
)

// The ports of FreePort lie below those that the kernel picks from, which any process might get before ours has started.
const firstPort, portCount = 11000, 9000

var (
	portOffset = rand.Int32N(portCount)
	portsGiven atomic.Int32
)

// FreePort returns a port of the loopback address for a program to listen on, and another at each call.
func FreePort(t testing.TB) string {
	t.Helper()
	for range portCount {
		port := strconv.Itoa(int(firstPort + (portOffset+portsGiven.Add(1))%portCount))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

// FreeAddress is FreePort with its host.
func FreeAddress(t testing.TB) string { return "127.0.0.1:" + FreePort(t) }
