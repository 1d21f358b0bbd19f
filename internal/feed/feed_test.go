package feed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tidegate.dev/tidegate/internal/feed/feedpb"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/pki/pkitest"
	"tidegate.dev/tidegate/internal/route"
)

type records = map[string]string

func put(all records) route.Delta {
	var delta route.Delta
	for key, data := range all {
		delta.Put = append(delta.Put, route.Record{Key: key, Data: []byte(data)})
	}
	return delta
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}

// background runs a function until the test ends or stop is called.
func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		if err := run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); done.Wait() }
	t.Cleanup(stop)
	return stop
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

type operator struct {
	*Server
	table   *Table
	address string
}

// startOperator serves the fleet "public".
func startOperator(t *testing.T, ca pkitest.CA, first records) operator {
	t.Helper()
	listener, identity := listen(t), ca.Identity(pki.OperatorName)
	o := operator{NewServer(), NewTable(), listener.Addr().String()}
	o.Add("public", o.table)
	if first != nil {
		o.table.Apply(put(first))
	}
	background(t, func(ctx context.Context) error { return o.Serve(ctx, listener, identity) })
	return o
}

// agent is a Client whose sink keeps what it is given.
type agent struct {
	*Client
	address string

	mu      sync.Mutex
	records records
	deltas  []route.Delta
	// answer, if set, decides the outcome of Apply.
	answer func(context.Context) ([]route.Rejection, error)
}

func newAgent(t *testing.T, ca pkitest.CA, fleet, operator string, siblings ...string) *agent {
	t.Helper()
	listener := listen(t)
	a := &agent{records: records{}, address: listener.Addr().String()}
	a.Client = NewClient(Options{
		Fleet: fleet, Pod: a.address, Operator: operator, Listener: listener, Sink: a,
		Identity: ca.Identity(pki.FleetName(fleet)), Log: slog.New(slog.DiscardHandler),
		Siblings: func(context.Context) ([]string, error) { return siblings, nil },
	})
	return a
}

func startAgent(t *testing.T, ca pkitest.CA, operator string, siblings ...string) *agent {
	t.Helper()
	a := newAgent(t, ca, "public", operator, siblings...)
	background(t, a.Run)
	return a
}

func (a *agent) Update(_ context.Context, put []route.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range put {
		a.records[r.Key] = string(r.Data)
	}
}

func (a *agent) Apply(ctx context.Context, delta route.Delta) (outcome route.Outcome, err error) {
	a.mu.Lock()
	answer := a.answer
	a.mu.Unlock()
	if answer != nil {
		if outcome.Rejections, err = answer(ctx); err != nil {
			return route.Outcome{}, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.deltas = append(a.deltas, delta)
	for _, r := range delta.Put {
		a.records[r.Key] = string(r.Data)
	}
	for _, key := range delta.Delete {
		delete(a.records, key)
	}
	return outcome, nil
}

func (a *agent) answerWith(answer func(context.Context) ([]route.Rejection, error)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.answer = answer
}

// await returns the deltas that led to those records.
func (a *agent) await(t *testing.T, want records) (deltas []route.Delta) {
	t.Helper()
	eventually(t, fmt.Sprintf("the agent has %.100s", fmt.Sprint(want)), func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		deltas = a.deltas
		return len(deltas) > 0 && maps.Equal(a.records, want)
	})
	return deltas
}

func metric(t *testing.T, collector prometheus.Collector, name string) float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == name {
			m := family.GetMetric()[0]
			return m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return 0
}

func TestChangesReachTheAgentAndAreConfirmed(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, records{"host/a": "1", "host/b": "1"})
	a := startAgent(t, ca, o.address)
	a.await(t, records{"host/a": "1", "host/b": "1"})

	rejection := route.Rejection{Key: "host/c", Source: route.Ref{Kind: "Ingress", Namespace: "shop", Name: "web"}, Reason: "unknown field"}
	a.answerWith(func(context.Context) ([]route.Rejection, error) { return []route.Rejection{rejection}, nil })
	o.table.Apply(route.Delta{Put: put(records{"host/c": "1"}).Put, Delete: []string{"host/a"}})
	a.await(t, records{"host/b": "1", "host/c": "1"})

	eventually(t, "the other replica hears of the refusal", func() bool {
		agents, err := AgentsOf(t.Context(), o.address, ca.Identity(pki.OperatorName))
		return err == nil && len(agents) == 1 && agents[0].Lag == 0 && agents[0].Rejected == 1 && agents[0].Rejections[0] == rejection
	})
	if got := metric(t, o.Server, "tidegate_feed_apply_duration_seconds"); got != 2 {
		t.Errorf("%v batches were timed, want 2", got)
	}
	if metric(t, a.Client, "tidegate_feed_connected") != 1 {
		t.Error("the agent does not count as connected")
	}
}

func TestFirstApplyIsAWholeLargeTable(t *testing.T) {
	t.Parallel()
	all := records{"host/huge": strings.Repeat("x", 5<<20)}
	for i := range 100_000 {
		all[fmt.Sprint("host/", i)] = fmt.Sprintf("%100d", i)
	}
	ca := pkitest.New(t)
	o := startOperator(t, ca, nil)
	a := startAgent(t, ca, o.address)
	o.table.Apply(put(all))
	if deltas := a.await(t, all); len(deltas) != 1 {
		t.Errorf("the table came in %d deltas, want 1", len(deltas))
	}

	// The list of hashes is too long for one message as well.
	fresh := NewTable()
	fresh.Apply(put(records{"host/7": all["host/7"]}))
	o.Add("public", fresh)
	a.await(t, records{"host/7": all["host/7"]})
}

func TestResyncAppliesOnlyTheDifference(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	service := newLink(t, startOperator(t, ca, records{"host/same": "1", "host/changed": "1", "host/gone": "1"}).address)
	a := startAgent(t, ca, service.address)
	a.await(t, records{"host/same": "1", "host/changed": "1", "host/gone": "1"})

	want := records{"host/same": "1", "host/changed": "2", "host/new": "1"}
	service.moveTo(startOperator(t, ca, want).address)
	deltas := a.await(t, want)
	if got := fmt.Sprint(deltas[1:]); got != "[{[host/changed (1 bytes) host/new (1 bytes)] [host/gone]}]" {
		t.Errorf("the resync was %s", got)
	}
}

func TestCertificateOpensOnlyItsOwnFeed(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, records{"host/key": "public's"})
	private := NewTable()
	private.Apply(put(records{"host/key": "private's"}))
	o.Add("private", private)
	sibling := startAgent(t, ca, o.address)
	sibling.await(t, records{"host/key": "public's"})

	liar := newAgent(t, ca, "public", o.address)
	liar.opts.Identity = ca.Identity(pki.FleetName("private"))
	background(t, liar.Run)
	liar.await(t, records{"host/key": "private's"})

	if _, err := liar.open(t.Context(), sibling.address, true, terms{}); status.Code(err) != codes.Unavailable {
		t.Errorf("another fleet's agent answered %v", err)
	}
	if _, err := liar.open(t.Context(), sibling.address, false, terms{}); err == nil {
		t.Error("an agent passed for the operator")
	}
	if _, err := AgentsOf(t.Context(), o.address, liar.opts.Identity); status.Code(err) != codes.PermissionDenied {
		t.Errorf("listing agents with a fleet's certificate: %v", err)
	}
	if _, err := newAgent(t, pkitest.New(t), "public", o.address).open(t.Context(), o.address, false, terms{}); err == nil {
		t.Error("a certificate of another CA was accepted")
	}
}

func TestAnAgentOfAnotherSchemaIsSentNothingAndListed(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, records{"host/key": "value"})
	conn, err := dial(o.address, ca.Identity(pki.FleetName("public")).Client(pki.OperatorName))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, method := range []string{feedpb.Feed_Follow_FullMethodName, "/another.Feed/Follow"} {
		o.Remove("public")
		o.Add("public", o.table)
		hello := &feedpb.FromAgent{Message: &feedpb.FromAgent_Hello{Hello: &feedpb.Hello{Schema: route.Schema + 1}}}
		if err := conn.Invoke(t.Context(), method, hello, &feedpb.Batch{}); status.Code(err) != codes.FailedPrecondition {
			t.Errorf("%s gives %v", method, err)
		}
		if agents := o.Agents(); len(agents) != 1 || agents[0].Fleet != "public" || !agents[0].OtherSchema {
			t.Errorf("the agents are %+v", agents)
		}
	}
}

func TestNewAgentStartsFromASiblingAndMovesToTheOperator(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	silent := listen(t).Addr().String()
	for name, nowhere := range map[string]string{"refusing": startOperator(t, ca, nil).address, "silent": silent} {
		t.Run(name, func(t *testing.T) {
			o := startOperator(t, ca, records{"host/a": "1"})
			ready, unready := startAgent(t, ca, o.address), startAgent(t, ca, nowhere)
			ready.await(t, records{"host/a": "1"})

			service := newLink(t, nowhere)
			a := startAgent(t, ca, service.address, unready.address, silent, ready.address)
			a.await(t, records{"host/a": "1"})

			o.table.Apply(put(records{"host/a": "2"}))
			service.moveTo(o.address)
			a.await(t, records{"host/a": "2"})
		})
	}
}

func TestLaggingReplicaRollsNothingBack(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	ahead, behind := startOperator(t, ca, records{"host/a": "new"}), startOperator(t, ca, records{"host/a": "old"})
	ahead.table.SetPosition(20)
	behind.table.SetPosition(10)
	service := newLink(t, ahead.address)
	a := startAgent(t, ca, service.address)
	a.await(t, records{"host/a": "new"})

	service.moveTo(behind.address)
	eventually(t, "the agent has tried twice", func() bool { return service.accepted.Load() > 3 })
	behind.table.Apply(put(records{"host/a": "new", "host/b": "1"}))
	behind.table.SetPosition(21)
	if deltas := a.await(t, records{"host/a": "new", "host/b": "1"}); len(deltas) != 2 || len(deltas[1].Put) != 1 {
		t.Errorf("the agent went through %v", deltas)
	}

	// After a restore of etcd no replica ever catches up.
	service.moveTo(startOperator(t, ca, records{"host/a": "restored"}).address)
	a.await(t, records{"host/a": "restored"})
}

func TestAStaleOperatorIsFollowedOnlyWhileThereIsNoOtherAndItIsNotBehind(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, nil)
	o.table.SetPosition(20)
	o.table.Apply(put(records{"backend/a": "1"}))
	service := newLink(t, o.address)
	a := startAgent(t, ca, service.address)
	a.await(t, records{"backend/a": "1"})
	o.SetStale(true)
	o.table.Apply(put(records{"backend/a": "2"}))
	a.await(t, records{"backend/a": "2"})
	startAgent(t, ca, o.address).await(t, records{"backend/a": "2"})

	// The second change is applied only after the agent has settled on this operator.
	o.table.Apply(put(records{"backend/a": "3"}))
	a.await(t, records{"backend/a": "3"})
	if metric(t, a.Client, "tidegate_feed_connected") != 0 {
		t.Error("an agent that may miss changes counts as connected")
	}
	o.SetStale(false)
	eventually(t, "the agent counts as connected", func() bool { return metric(t, a.Client, "tidegate_feed_connected") == 1 })

	behind := startOperator(t, ca, records{"backend/a": "old"})
	behind.SetStale(true)
	service.moveTo(behind.address)
	if _, err := a.connect(t.Context(), true); status.Code(err) != codes.OutOfRange {
		t.Errorf("a stale operator that is behind gives %v", err)
	}
}

func TestEndpointsPassAnApplyThatIsBusy(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, records{"host/a": "1", "backend/a": "1"})
	a, busy := startAgent(t, ca, o.address), make(chan struct{})
	a.await(t, records{"host/a": "1", "backend/a": "1"})
	a.answerWith(func(ctx context.Context) ([]route.Rejection, error) { close(busy); <-ctx.Done(); return nil, ctx.Err() })
	o.table.Apply(put(records{"host/a": "2"}))
	<-busy
	o.table.Apply(put(records{"backend/a": "2", "certificate/a": "1"}))
	a.await(t, records{"host/a": "1", "backend/a": "2", "certificate/a": "1"})
}

func TestFailedApplyIsReportedAndRepeated(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, records{"host/a": "1", "host/b": "1"})
	a := newAgent(t, ca, "public", o.address)
	a.answerWith(func(context.Context) ([]route.Rejection, error) { return nil, errors.New("disk full") })
	background(t, a.Run)
	eventually(t, "the operator hears of the error", func() bool {
		agents := o.Agents()
		return len(agents) == 1 && agents[0].Error == "disk full" && agents[0].Lag > 0
	})
	o.table.Apply(put(records{"host/a": "2"}))
	a.answerWith(nil)
	a.await(t, records{"host/a": "2", "host/b": "1"})
	eventually(t, "the error is gone", func() bool { return o.Agents()[0].Error == "" && o.Agents()[0].Lag == 0 })
}

func TestSlowAgentsDelayNoOtherAndStallsAreNoticed(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t)
	o := startOperator(t, ca, records{"host/a": ""})
	wire := newLink(t, o.address)
	stalled, stuck, quick := startAgent(t, ca, wire.address), startAgent(t, ca, o.address), startAgent(t, ca, o.address)
	for _, a := range []*agent{stalled, stuck, quick} {
		a.await(t, records{"host/a": ""})
	}
	wire.stall()
	stuck.answerWith(func(ctx context.Context) ([]route.Rejection, error) { <-ctx.Done(); return nil, ctx.Err() })

	// Far more than the windows of TCP and HTTP/2 take.
	var last records
	for i := range 100 {
		last = records{"host/a": fmt.Sprintf("%300000d", i)}
		o.table.Apply(put(last))
		quick.await(t, last)
	}
	if metric(t, o.Server, "tidegate_feed_lag_seconds") == 0 {
		t.Error("the lag does not show")
	}
	stalled.await(t, last)
	eventually(t, "the operator drops the stalled connection", func() bool { return len(o.Agents()) == 3 })
}
