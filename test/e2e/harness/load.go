package harness

import (
	"net/http"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// loadLimit ends a Load that its test forgot.
const loadLimit = 10 * time.Minute

// A Load is a steady stream of requests, sent on time whether or not earlier ones were answered.
type Load struct {
	s        *Sandbox
	attacker *vegeta.Attacker
	done     chan struct{}
	metrics  vegeta.Metrics
}

// Steady starts sending GET requests to the fleet, to each of the URLs in turn.
func (f *Fleet) Steady(perSecond int, urls ...string) *Load {
	return f.send(http.MethodGet, nil, perSecond, urls)
}

// SteadyPosts is like Steady with POST requests. The client repeats a GET that
// a closing connection has lost, and so hides the loss; it repeats no POST.
func (f *Fleet) SteadyPosts(perSecond int, urls ...string) *Load {
	return f.send(http.MethodPost, nil, perSecond, urls)
}

// SteadyPostsWith is like SteadyPosts with some headers.
func (f *Fleet) SteadyPostsWith(header http.Header, perSecond int, urls ...string) *Load {
	return f.send(http.MethodPost, header, perSecond, urls)
}

// SteadyConnections is like Steady with a new connection for each request.
func (f *Fleet) SteadyConnections(perSecond int, urls ...string) *Load {
	return f.send(http.MethodGet, http.Header{"Connection": {"close"}}, perSecond, urls)
}

func (f *Fleet) send(method string, header http.Header, perSecond int, urls []string) *Load {
	var targets []vegeta.Target
	for _, url := range urls {
		targets = append(targets, vegeta.Target{Method: method, URL: url, Header: header})
	}
	load := &Load{
		s:        f.s,
		attacker: vegeta.NewAttacker(vegeta.Client(newClient(f.Address)), vegeta.MaxWorkers(256)),
		done:     make(chan struct{}),
	}
	rate := vegeta.Rate{Freq: perSecond, Per: time.Second}
	results := load.attacker.Attack(vegeta.NewStaticTargeter(targets...), rate, loadLimit, "")
	go func() {
		defer close(load.done)
		for result := range results {
			load.metrics.Add(result)
		}
		load.metrics.Close()
	}()
	f.s.t.Cleanup(func() { load.Stop() })
	return load
}

// Stop waits for the requests under way, and returns the figures of all that were sent.
func (l *Load) Stop() *vegeta.Metrics {
	l.attacker.Stop()
	<-l.done
	return &l.metrics
}

// StopWithoutLoss stops the load, and fails the test unless each request got a 200.
func (l *Load) StopWithoutLoss() {
	l.s.t.Helper()
	l.StopWithOnly(http.StatusOK)
}

// StopWithOnly is like StopWithoutLoss for another status.
func (l *Load) StopWithOnly(status int) {
	l.s.t.Helper()
	metrics := l.Stop()
	l.s.t.Logf("%d requests in %s: %v", metrics.Requests, metrics.Duration.Round(time.Second), metrics.StatusCodes)
	if answered := metrics.StatusCodes[strconv.Itoa(status)]; answered == 0 || uint64(answered) != metrics.Requests {
		l.s.t.Errorf("only %d of %d requests got a %d: %q", answered, metrics.Requests, status, metrics.Errors)
	}
}
