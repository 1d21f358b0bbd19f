//go:build scale

package scale

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"tidegate.dev/tidegate/internal/cli/tune/history"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/simulation"
	"tidegate.dev/tidegate/test/e2e/harness"
)

const (
	// alone is the peer: an autoscaler as AKS makes it for "rapid", with no floor and no shedding.
	alone = "HPA alone"
	// unlimited is the start of the step, on pods with no CPU limit.
	unlimited = "unlimited"

	podMilli                 = 100
	minReplicas, maxReplicas = 2, 8
	// overhead is about what a trial needs beyond its shape. The results of the others are worth more than a trial cut short.
	overhead = 30 * time.Second
)

var (
	onlyShape = flag.String("shape", "", "run only this shape")
	onlyOne   = flag.String("threshold", "", "run only this threshold")
	runs      = flag.Int("runs", 3, "how many times to run the step")
)

// A trial sends one shape to one contender's fleet.
type trial struct {
	shape, contender string
	run              int
	demand           []float64
	// predicted is tune's replica count for each second.
	predicted []int32
	// rest tells the node that the trial's heavy load is over.
	rest func()
	recording
}

// needsBothCores holds where nearly all bad requests come from the seconds in which pods start, which other load would stretch.
func (tr *trial) needsBothCores() bool { return tr.shape == "step" && tr.contender == "rapid" }

func TestThresholds(t *testing.T) {
	// The generator shares the machine with what it measures, and idle threads that look for work cost more than its requests.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)

	trials := plan(t)
	s := harness.New(t)
	room := freePods(t, s)
	n := &node{pods: semaphore.NewWeighted(room), busy: semaphore.NewWeighted(int64(3 * runtime.NumCPU()))}
	if !t.Run("capacity", func(t *testing.T) { n.capacity = measureCapacity(t) }) {
		return
	}
	t.Logf("one pod serves %.1f requests a second; the node has room for %d", n.capacity, room)

	var running sync.WaitGroup
	for _, tr := range trials {
		// Real pods on a shared machine need more than the model's.
		claim := min(int64(slices.Max(tr.predicted))+2, maxReplicas, room)
		work := min(int64(slices.Max(tr.demand)), int64(3*runtime.NumCPU()))
		if tr.needsBothCores() {
			work = int64(3 * runtime.NumCPU())
		}
		must(t, n.pods.Acquire(t.Context(), claim))
		must(t, n.busy.Acquire(t.Context(), work))
		tr.rest = sync.OnceFunc(func() { n.busy.Release(work) })
		if end, ok := t.Deadline(); ok && time.Until(end) < time.Duration(len(tr.demand))*time.Second+overhead {
			t.Errorf("no time is left for %s, %s, run %d", tr.shape, tr.contender, tr.run)
			n.pods.Release(claim)
			tr.rest()
			continue
		}
		running.Go(func() {
			defer n.pods.Release(claim)
			defer tr.rest()
			t.Run(fmt.Sprintf("%s/%s/%d", tr.shape, tr.contender, tr.run), func(t *testing.T) { tr.play(t, n) })
		})
	}
	running.Wait()
	report(t, n.capacity, slices.DeleteFunc(trials, func(tr *trial) bool { return len(tr.requests) == 0 }))
}

// plan lists the trials. The long ones come first, so that the short ones fill the gaps.
func plan(t *testing.T) []*trial {
	var trials []*trial
	for _, shape := range []string{"plateau", "fall", "step", "ramp", "burst", unlimited} {
		for run := 1; run == 1 || run <= *runs && (shape == "step" || shape == unlimited); run++ {
			trials = append(trials, trialsOf(t, shape, run)...)
		}
	}
	trials = slices.DeleteFunc(trials, func(tr *trial) bool {
		return *onlyShape != "" && tr.shape != *onlyShape || *onlyOne != "" && tr.contender != *onlyOne
	})
	// Those that run alone go together, so that the node empties for them only once.
	first := slices.DeleteFunc(slices.Clone(trials), func(tr *trial) bool { return !tr.needsBothCores() })
	trials = slices.Concat(first, slices.DeleteFunc(trials, (*trial).needsBothCores))
	if len(trials) == 0 {
		t.Fatalf("SHAPE is %q and THRESHOLD %q; choose %s or one of %v, and rapid, balanced or steady", *onlyShape, *onlyOne, unlimited, history.Shapes())
	}
	return trials
}

func trialsOf(t *testing.T, shape string, run int) []*trial {
	name := shape
	if shape == unlimited {
		name = "step"
	}
	h, err := history.Shape(name)
	if err != nil {
		t.Fatal(err)
	}
	demand := h.Demand(1)
	if shape == unlimited {
		demand = demand[:history.Lead+30]
	}
	var trials []*trial
	for _, policy := range scaling.Policies() {
		outcome := simulation.Replay(policy, simulation.Fleet{Min: minReplicas, Max: maxReplicas, Startup: 4 * time.Second}, demand)
		trials = append(trials, &trial{shape: shape, contender: policy.Name, run: run, demand: demand, predicted: outcome.Replicas})
	}
	if shape != unlimited {
		// The peer has rapid's target, so it needs the same room.
		trials = slices.Insert(trials, 1, &trial{shape: shape, contender: alone, run: run, demand: demand, predicted: trials[0].predicted})
	}
	return trials
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
