package tune_test

import (
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/tune"
	"tidegate.dev/tidegate/internal/cli/tune/history"
	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/simulation"
)

var (
	fleet = simulation.Fleet{Min: 2, Max: 100, Startup: 4 * time.Second}
	// Without burst the thresholds differ most.
	unresized = tune.Fleet{Scaling: v1alpha1.Scaling{Burst: new(false)}, Startup: 4 * time.Second}
)

func compare(t *testing.T, shape string) tune.Report {
	t.Helper()
	h, err := history.Shape(shape)
	if err != nil {
		t.Fatal(err)
	}
	report, err := tune.Compare(h, 1, unresized)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestSurgesWantRapidAndPlateausSteady(t *testing.T) {
	step, plateau := compare(t, "step"), compare(t, "plateau")
	if step.Recommended != "rapid" || plateau.Recommended != "steady" {
		t.Errorf("recommended %s for a step and %s for a plateau", step.Recommended, plateau.Recommended)
	}
	for i := range 2 {
		if a, b := step.Thresholds[i], step.Thresholds[i+1]; a.OverloadedSeconds >= b.OverloadedSeconds {
			t.Errorf("a step overloads %s for %d s and %s for %d s", a.Threshold, a.OverloadedSeconds, b.Threshold, b.OverloadedSeconds)
		}
		if a, b := plateau.Thresholds[i], plateau.Thresholds[i+1]; a.PodHours <= b.PodHours {
			t.Errorf("a plateau costs %s %v pod-hours and %s %v", a.Threshold, a.PodHours, b.Threshold, b.PodHours)
		}
	}
}

func TestFallReturnsToTheMinimum(t *testing.T) {
	for _, o := range compare(t, "fall").Thresholds {
		if last := o.Replicas[len(o.Replicas)-1]; o.PeakReplicas <= 2 || last != 2 {
			t.Errorf("%s rose to %d and ended at %d", o.Threshold, o.PeakReplicas, last)
		}
	}
}

func TestHoursOfNoiseDoNotOscillate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	demand := make([]float64, 6*3600)
	for i := range demand {
		demand[i] = 20 * (0.8 + 0.4*random.Float64())
	}
	for _, policy := range scaling.Policies() {
		if o := simulation.Replay(policy, fleet, demand); o.ScaleEvents > 6 {
			t.Errorf("%s: %d scale events in six hours", policy.Name, o.ScaleEvents)
		}
	}
}

// Growth that never overloads a pod is the autoscaler's to follow.
func TestSlowGrowthEndsNearTheTarget(t *testing.T) {
	demand := make([]float64, 7200)
	for i := range demand {
		demand[i] = 10 + 10*min(float64(i)/3600, 1)
	}
	for _, policy := range scaling.Policies() {
		o := simulation.Replay(policy, fleet, demand)
		if use := 20 / float64(o.Replicas[len(demand)-1]) / float64(policy.Target) * 100; o.OverloadedSeconds > 0 || use < 0.9 || use > 1.1 {
			t.Errorf("%s: overloaded for %d s, and ends at %.2f of its target", policy.Name, o.OverloadedSeconds, use)
		}
	}
}

func TestNotes(t *testing.T) {
	for text, want := range map[string]string{
		"0,5\n300,9\n600,4": "Samples 5m0s apart are too coarse to show a surge",
		"0,5\n5,900":        "more pods than the maximum of 100",
		"0,0.2\n5,0.1":      "the threshold makes no difference",
		"0,1\n1,2\n2,3\n3,4\n4,5\n5,6\n6,7\n7,8\n8,9\n9,10\n10,11": "If they are a counter",
	} {
		h, err := history.FromCSV(strings.NewReader("seconds,rps\n"+text), history.CSVOptions{})
		if err != nil {
			t.Fatal(err)
		}
		report, err := tune.Compare(h, 1, unresized)
		if err != nil || !slices.ContainsFunc(report.Notes, func(note string) bool { return strings.Contains(note, want) }) {
			t.Errorf("%q: notes %q and error %v, want %q", text, report.Notes, err, want)
		}
	}
	if notes := compare(t, "ramp").Notes; len(notes) > 0 {
		t.Errorf("a fine history has notes: %q", notes)
	}
}

func TestPlot(t *testing.T) {
	report, path := compare(t, "burst"), filepath.Join(t.TempDir(), "plot.png")
	if err := report.Plot(path); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := png.Decode(file); err != nil {
		t.Error(err)
	}
	if err := report.Plot(path + ".docx"); err == nil {
		t.Error("a plot was saved as .docx")
	}
}

func TestPlotHasDatesAndOverloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plot.svg")
	if err := advise(t, days(4, block(2, 18, 2, 12)), slowNodes()).Plot(path); err != nil {
		t.Fatal(err)
	}
	picture, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{">Wed 25 Mar<", ">from 23 March 2026, Europe/Berlin<", ">overload<", ">With the proposed block<"} {
		if !strings.Contains(string(picture), want) {
			t.Errorf("the plot has no %s", want)
		}
	}
}
