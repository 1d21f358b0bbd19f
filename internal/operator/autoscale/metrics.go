package autoscale

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tidegate.dev/tidegate/internal/scaling"
)

var (
	demandPods     = gauge("demand_pods", "The work offered to the measured pods, in pods' capacity.")
	floorReplicas  = gauge("floor_replicas", "The surge floor, or 0 when there is none.")
	unmeasuredPods = gauge("unmeasured_pods", "Ready pods with no fresh load report.")
	limited        = gauge("limited", "1 while the condition ScalingLimited is true.")
	decisions      = counter("decisions_total", "Moves of the surge floor, by the reason of their event.", "reason")
	shedOrdered    = counter("shed_connections_total", "Keep-alive connections that crowded pods were told to close.")
)

func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: "tidegate_scaling_" + name, Help: help}, []string{"fleet"})
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: "tidegate_scaling_" + name, Help: help}, append([]string{"fleet"}, labels...))
}

// observe records a round.
func observe(fleet string, decision scaling.Decision, moved *change, pods []scaling.Pod, shed int, limit metav1.Condition) {
	var demand, unmeasured, held float64
	for _, pod := range pods {
		demand += pod.Demand()
		if !pod.Measured {
			unmeasured++
		}
	}
	if limit.Status == metav1.ConditionTrue {
		held = 1
	}
	demandPods.WithLabelValues(fleet).Set(demand)
	unmeasuredPods.WithLabelValues(fleet).Set(unmeasured)
	limited.WithLabelValues(fleet).Set(held)
	floorReplicas.WithLabelValues(fleet).Set(float64(decision.Floor))
	shedOrdered.WithLabelValues(fleet).Add(float64(shed))
	// Every reason has a series from the start, so that increase() sees the first decision.
	for _, reason := range []string{reasonScaledUp, reasonFloorRaised, reasonFloorLowered} {
		if count := decisions.WithLabelValues(fleet, reason); moved != nil && moved.reason == reason {
			count.Inc()
		}
	}
}

func forgetMetrics(fleet string) {
	for _, vector := range []*prometheus.MetricVec{
		demandPods.MetricVec, floorReplicas.MetricVec, unmeasuredPods.MetricVec, limited.MetricVec, decisions.MetricVec, shedOrdered.MetricVec,
	} {
		vector.DeletePartialMatch(prometheus.Labels{"fleet": fleet})
	}
}
