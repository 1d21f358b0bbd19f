package scaling_test

import (
	"slices"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/scaling"
)

func TestShed(t *testing.T) {
	fresh := scaling.Pod{Age: time.Second}
	silent := scaling.Pod{Age: time.Hour}
	backlog, single := offered(1), offered(0.9)
	backlog.Queued, backlog.Growth = 300, -90
	single.Connections = 1
	small := offered(0.6)
	small.Served, small.Queued = 25, 4
	for name, c := range map[string]struct {
		at   int
		pods []scaling.Pod
		want []int
	}{
		"new pods take their share":       {10, []scaling.Pod{offered(1), offered(1), fresh, fresh}, []int{15, 15, 0, 0}},
		"a queue comes first":             {10, []scaling.Pod{backlog, fresh}, []int{100, 0}},
		"a few that wait are no queue":    {10, []scaling.Pod{small, offered(0.2), fresh}, []int{14, 0, 0}},
		"all equally full":                {0, []scaling.Pod{offered(1.5), offered(1.5)}, []int{0, 0}},
		"uneven but with room":            {10, []scaling.Pod{offered(0.25), fresh}, []int{0, 0}},
		"one pod":                         {0, []scaling.Pod{offered(2)}, []int{0}},
		"a single connection":             {10, []scaling.Pod{single, fresh}, []int{0, 0}},
		"a silent pod is not an empty":    {0, []scaling.Pod{offered(1), silent}, []int{0, 0}},
		"old imbalance is tried again":    {31, []scaling.Pod{offered(0.75), offered(0.25)}, []int{11, 0}},
		"old imbalance rests in between":  {40, []scaling.Pod{offered(0.75), offered(0.25)}, []int{0, 0}},
		"old imbalance below the target":  {31, []scaling.Pod{offered(0.5), offered(0.1)}, []int{0, 0}},
		"chance differences are let pass": {31, []scaling.Pod{offered(0.7), offered(0.5)}, []int{0, 0}},
	} {
		if got := scaling.Shed(second(c.at), policy(t, "rapid"), c.pods); !slices.Equal(got, c.want) {
			t.Errorf("%s: shed %v, want %v", name, got, c.want)
		}
	}
}
