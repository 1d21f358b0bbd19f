package telemetry

import (
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

func FuzzCountStream(f *testing.F) {
	for _, line := range []string{"200 5 7 TCPRoute shop/db", "200 5 7 TCPRoute shop/gone", "200 -5 7 TCPRoute shop/db", "200 5", ""} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		m := &Metrics{}
		m.SetStreamRoutes(map[route.Ref]bool{{Kind: "TCPRoute", Namespace: "shop", Name: "db"}: true})
		m.countStream([]byte(line))
		counts := m.streams["TCPRoute shop/db"]
		if len(m.streams) != 1 || counts.received < 0 || counts.sent < 0 || len(counts.byStatus) > 0 && !strings.HasSuffix(line, " TCPRoute shop/db") {
			t.Errorf("%q gave %+v", line, counts)
		}
	})
}
