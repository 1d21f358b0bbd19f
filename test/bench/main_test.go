//go:build bench

package bench

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/test/programs"
)

var (
	rounds    = flag.Int("rounds", 7, "how often each proxy takes its turn at each kind of request")
	turn      = flag.Duration("turn", time.Second, "how long a turn lasts")
	soak      = flag.Duration("soak", 20*time.Minute, "how long the soak lasts")
	kindsArg  = flag.String("kinds", "", "a regex for the kinds of request to measure")
	routesArg = flag.Int("routes", 5000, "the number of HTTPRoutes, at least 100")
	sizesArg  = flag.String("sizes", "100,5000,50000", "the numbers of Ingresses among which changes are timed")
)

// quantile takes the nearest rank, so that a 99th percentile is a value that was measured.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[max(int(math.Ceil(q*float64(len(sorted))))-1, 0)]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// spread is the median, with the least and the greatest.
func spread(format string, values []float64) string {
	return fmt.Sprintf(format+" ("+format+" to "+format+")", median(values), slices.Min(values), slices.Max(values))
}

// output is the path of a result.
func output(t *testing.T, name string) string {
	t.Helper()
	check(t, os.MkdirAll(programs.Checkout("out", "bench"), 0o755))
	return programs.Checkout("out", "bench", name)
}

// report prints a Markdown table and saves it.
func report(t *testing.T, name string, rows [][]string) {
	t.Helper()
	var text strings.Builder
	for i, row := range rows {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	fmt.Printf("\n%s\n", &text)
	check(t, os.WriteFile(output(t, name+".md"), []byte(text.String()), 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// until polls closely enough to time what it waits for.
func until(t *testing.T, what string, holds func() bool) time.Duration {
	t.Helper()
	began := time.Now()
	for !holds() {
		waited := time.Since(began)
		if waited > 5*time.Minute {
			t.Fatalf("never: %s", what)
		}
		time.Sleep(min(max(waited/50, 200*time.Microsecond), 100*time.Millisecond))
	}
	return time.Since(began)
}
