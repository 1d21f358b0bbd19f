package telemetry

import "slices"

// maxClients bounds the values of the label "client". Those whose connections were closed longest ago make room.
const maxClients = 50

// The values of the label "resource", in the order of series.shed.
var resources = [...]string{"cpu", "connections"}

// shedding counts the unfinished connections that were closed for room, by client, the latest last.
type shedding []closings

type closings struct {
	client string
	count  int64
}

func (s *shedding) closed(client string, count uint32) {
	entry := closings{client: client}
	if at := slices.IndexFunc(*s, func(c closings) bool { return c.client == client }); at >= 0 {
		entry = (*s)[at]
		*s = slices.Delete(*s, at, at+1)
	} else if len(*s) == maxClients {
		*s = slices.Delete(*s, 0, 1)
	}
	entry.count += int64(count)
	*s = append(*s, entry)
}

func (m *Metrics) writeShedding(out *exposition) {
	m.mu.Lock()
	clients := slices.Clone(m.shedding)
	var refused []series
	for _, s := range m.byKey {
		if s.shed != [len(resources)]int64{} {
			refused = append(refused, *s)
		}
	}
	m.mu.Unlock()

	l := m.identity.text()
	shared := len(l)
	out.ownFamily("requests_shed_total", "counter", "Requests that got 503 because they exceeded their fair share of a scarce resource.")
	for _, s := range refused {
		for i, count := range s.shed {
			k := s.key
			l = l[:shared].with("host", k.host, "ingress", k.ingress, "namespace", k.namespace, "path", k.path, "resource", resources[i], "service", k.service)
			out.count("", l, "", count)
		}
	}
	out.ownFamily("unfinished_connections_closed_total", "counter", "Connections with an unfinished request that were closed because the pod was running out of connections.")
	for _, c := range clients {
		out.count("", l[:shared].with("client", c.client), "", c.count)
	}
}
