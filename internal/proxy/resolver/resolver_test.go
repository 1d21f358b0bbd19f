package resolver

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"testing"
)

// No test here connects to an address that it resolves; the names live in a map.
var zone = map[string][]string{
	"auth.team.svc":  {"10.96.0.9", "10.96.0.8", "2001:db8::8"},
	"operator.svc":   {"10.96.0.2"},
	"sneaky.example": {"127.0.0.1", "::1", "::ffff:127.0.0.2", "169.254.0.7", "fe80::1", "0.0.0.0", "224.0.0.1", "10.96.0.2", "198.51.100.1"},
}

func inZone(_ context.Context, q question, _ bool) ([]netip.Addr, error) {
	if q.name == "down.example" {
		return nil, errNoAnswer
	}
	var addresses []netip.Addr
	for _, address := range zone[q.name] {
		addresses = append(addresses, plain(netip.MustParseAddr(address)))
	}
	return addresses, nil
}

func TestAnswers(t *testing.T) {
	cases := []struct {
		name                string
		local, ipv6, noIPv4 bool
		want                string
	}{
		{name: "auth.team.svc", want: "10.96.0.8 10.96.0.9\n"},
		{name: "auth.team.svc", ipv6: true, want: "10.96.0.8 10.96.0.9 2001:db8::8\n"},
		{name: "sneaky.example", ipv6: true, want: "198.51.100.1\n"},
		{name: "sneaky.example", local: true, want: "127.0.0.1 127.0.0.2 198.51.100.1 ::1\n"},
		{name: "operator.svc", want: "\n"},
		{name: "127.0.0.1", want: "\n"},
		{name: "168.63.129.16", local: true, want: "\n"},
		{name: "auth.team.svc", ipv6: true, noIPv4: true, want: "2001:db8::8\n"},
		{name: "198.51.100.1", ipv6: true, noIPv4: true, want: "198.51.100.1\n"},
		{name: "198.51.100.1.", want: "198.51.100.1\n"},
		{name: "127.0.0.1.", want: "\n"},
		{name: "absent.example", want: "\n"},
		{name: "down.example", want: ""},
	}
	for _, own := range OwnAddresses() {
		cases = append(cases, cases[4])
		cases[len(cases)-1].name = own.String()
	}
	for _, c := range cases {
		listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
		if err != nil {
			t.Fatal(err)
		}
		failures := make(chan struct{}, 1)
		go newResolver(Options{
			AllowLocal: c.local, OffLimits: []string{"operator.svc"}, IPv6: func() bool { return c.ipv6 },
			NoIPv4: c.noIPv4, Failed: func() { failures <- struct{}{} }, Log: slog.New(slog.DiscardHandler),
		}, inZone).Serve(listener)
		connection, err := net.Dial("unix", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(connection, c.name+"\n")
		if got, _ := io.ReadAll(connection); string(got) != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
		if counted := len(failures) == 1; counted != (c.want == "") {
			t.Errorf("%s: counted as a failure: %v", c.name, counted)
		}
		connection.Close()
		listener.Close()
	}
}
