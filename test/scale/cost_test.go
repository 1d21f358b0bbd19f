//go:build scale

package scale

import (
	"slices"
	"testing"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A meter finds tune's --capacity as its manual says to: from the requests and the CPU of a busy time.
// It follows the pods that a trial begins with, whose CPU has no start-up in it.
type meter struct {
	addresses []string
	// processes has each one's CPU time when it was last seen, which still counts after a scale-down has ended it.
	processes map[procfs.Proc]float64
	// used is their CPU time at the start of each second.
	used []float64
}

func newMeter(t *testing.T, sub subject) *meter {
	var pods corev1.PodList
	must(t, sub.Client.List(t.Context(), &pods, client.MatchingLabels(sub.deployment.Spec.Selector.MatchLabels)))
	m := &meter{processes: map[procfs.Proc]float64{}}
	for _, pod := range pods.Items {
		m.addresses = append(m.addresses, pod.Status.PodIP)
		for _, id := range sub.Processes(pod, "") {
			process, err := procfs.NewProc(id)
			must(t, err)
			m.processes[process] = 0
		}
	}
	return m
}

func (m *meter) sample(second int) {
	for len(m.used) <= second {
		used := 0.0
		for process := range m.processes {
			if stat, err := process.Stat(); err == nil {
				m.processes[process] = stat.CPUTime()
			}
			used += m.processes[process]
		}
		m.used = append(m.used, used)
	}
}

// cost compares a request in the seconds with at least half of the peak's demand with one in a saturated pod.
func (m *meter) cost(tr *trial, capacity float64) float64 {
	var used, served float64
	seconds := tr.bySecond()
	for second := range len(m.used) - 1 {
		if tr.demand[second] < slices.Max(tr.demand)/2 {
			continue
		}
		used += m.used[second+1] - m.used[second]
		for _, r := range seconds[second] {
			if slices.Contains(m.addresses, r.pod) {
				served++
			}
		}
	}
	return used / served * capacity * 1000 / podMilli
}
