package compat

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// lateWait is for what may follow an answer: a mirrored request, or a line of a buffered log.
const lateWait = 10 * time.Second

func TestRecorded(t *testing.T) { replay(t, "cases") }
func TestReported(t *testing.T) { replay(t, "reported") }
func TestGuards(t *testing.T)   { replay(t, "guards") }
func TestReal(t *testing.T)     { replay(t, "real") }
func TestOwn(t *testing.T)      { replay(t, "own") }
func TestGateway(t *testing.T)  { replay(t, "gateway") }

// replay makes a subtest of each folder and case, so that -run can choose them.
func replay(t *testing.T, folder string) {
	t.Helper()
	t.Parallel()
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		t.Run(strings.TrimSuffix(entry.Name(), ".yaml"), func(t *testing.T) {
			if entry.IsDir() {
				replay(t, path)
				return
			}
			sandboxed(t, func() { play(t, load(t, path)) })
		})
	}
}

// staged plays a case of the folder "staged", and then goes on with what the format cannot say.
func staged(t *testing.T, name string, then func(w *world)) {
	t.Helper()
	c := load(t, filepath.Join("staged", name+".yaml"))
	sandboxed(t, func() { then(play(t, c)) })
}

func load(t *testing.T, path string) *scenario.Case {
	t.Helper()
	c, err := scenario.Load(path)
	must(t, err)
	return c
}

// get is a plain request.
func get(url string, want tree) scenario.Request { return scenario.Request{URL: url, Want: want} }

// play stages a case and checks its requests.
func play(t *testing.T, c *scenario.Case, edits ...func(manifests string)) *world {
	t.Helper()
	w := stage(t, c, edits...)
	for _, directive := range c.Directives {
		// How the renderer quotes is its own business.
		if text := strings.ReplaceAll(w.configuration(), `"`, ""); !strings.Contains(text, directive) && !holds(directive, text) {
			t.Errorf("%q does not hold for NGINX's configuration", directive)
		}
	}
	w.expect(c.Requests...)
	return w
}

// expect sends requests in order, and fails the test for each whose answers are not the wanted ones.
func (w *world) expect(requests ...scenario.Request) {
	w.t.Helper()
	for i, r := range requests {
		if differences, answer := w.check(r); len(differences) > 0 {
			w.t.Errorf("request %d: %s %.200s\n  %s\n  came: %s", i+1, cmp.Or(r.Method, "GET"), r.URL, strings.Join(differences, "\n  "), brief(answer))
		}
	}
}

// await sends a request until its answers are the wanted ones.
func (w *world) await(r scenario.Request) {
	w.t.Helper()
	if !within(patience, func() bool { differences, _ := w.check(r); return len(differences) == 0 }) {
		w.expect(r)
		w.t.FailNow()
	}
}

// check sends a request as often as it says. It returns what differs, and the answer that shows it.
func (w *world) check(r scenario.Request) ([]string, tree) {
	if r.Source != "" {
		claim(w.t, r.Source)
	}
	firstCall := len(w.callsFrom(0))
	answers := make([]tree, max(r.Repeat, 1))
	var senders sync.WaitGroup
	for turn := range answers {
		senders.Go(func() { answers[turn] = w.ask(r, turn) })
		if !r.Parallel {
			senders.Wait()
		}
		time.Sleep(time.Duration(r.Stagger * float64(time.Second)))
	}
	senders.Wait()

	each, together := maps.Clone(r.Want), tree{}
	for _, key := range []string{"counts", "endpoints", "connections", "calls", "log", "lookups"} {
		if want, ok := each[key]; ok {
			together[key] = want
			delete(each, key)
		}
	}
	for _, answer := range answers {
		if differences := compare(each, answer, ""); len(differences) > 0 {
			return differences, answer
		}
	}
	var differences []string
	within(lateWait, func() bool {
		summary := w.summarise(answers, w.callsFrom(firstCall))
		if together["log"] != nil {
			summary["log"] = w.log()
		}
		differences = compare(together, summary, "")
		return len(differences) == 0 || together["calls"] == nil && together["log"] == nil
	})
	return differences, answers[len(answers)-1]
}

func (w *world) callsFrom(first int) []tree {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls[first:]
}

func (w *world) summarise(answers, calls []tree) tree {
	counts, endpoints, connections := tally{}, tally{}, tally{}
	for _, answer := range answers {
		counts[fmt.Sprint(answer["status"])]++
		if seen, ok := answer["seen"].(tree); ok {
			counts[fmt.Sprint(seen["service"])]++
			endpoints[fmt.Sprint(seen["service"], " ", seen["endpoint"])]++
			connections[fmt.Sprint(seen["connection"])]++
		}
	}
	byService := tree{}
	for _, s := range w.Services {
		last, count, used := open{}, 0, tally{}
		for _, call := range calls {
			if call["service"] == s.Label() {
				last, count = maps.Clone(call), count+1
				used[fmt.Sprint(call["connection"])]++
			}
		}
		last["count"], last["connections"] = count, len(used)
		byService[s.Label()] = last
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return tree{"counts": counts, "endpoints": len(endpoints), "connections": len(connections), "calls": byService, "lookups": w.lookups}
}
