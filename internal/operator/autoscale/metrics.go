package autoscale

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/scaling"
)

var (
	demandPods     = gauge("demand_pods", "CPU demand on the pods that report their load, including queued requests, in multiples of one pod's CPU request.")
	floorReplicas  = gauge("floor_replicas", "The floor: the replica count that Tidegate holds the autoscaler to above minReplicas, or 0 when there is none.")
	sourceReplicas = gauge("source_floor_replicas", "The floor that one source (a surge, a schedule, the forecast or open connections) asks for, or 0.", "source")
	nextRiseTime   = gauge("next_rise_timestamp_seconds", "Unix time at which a schedule or the forecast next raises the floor, or 0 if none is planned.")
	nextRiseFloor  = gauge("next_rise_replicas", "The floor that a schedule or the forecast will set next, or 0 if none is planned.")
	unmeasuredPods = gauge("unmeasured_pods", "Ready pods that have not reported their load recently.")
	limited        = gauge("limited", "1 while the condition ScalingLimited is true.")
	lentPods       = gauge("lent_pods", "CPU that in-place resizing has temporarily added to ready pods, in multiples of one pod's CPU request.")
	decisions      = counter("decisions_total", "Changes of the floor, by the reason of their Kubernetes event.", "reason")
	shedOrdered    = counter("shed_connections_total", "Keep-alive connections that the busiest pods were asked to close, so that clients reconnect to other pods.")
)

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: "tidegate_scaling_" + name, Help: help}, append([]string{"fleet"}, labels...))
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: "tidegate_scaling_" + name, Help: help}, append([]string{"fleet"}, labels...))
}

// observe records a round.
func observe(fleet string, moved *change, pods []scaling.Pod, shed int, limit metav1.Condition) {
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
	demands.Store(fleet, demand)
	demandPods.WithLabelValues(fleet).Set(demand)
	unmeasuredPods.WithLabelValues(fleet).Set(unmeasured)
	limited.WithLabelValues(fleet).Set(held)
	shedOrdered.WithLabelValues(fleet).Add(float64(shed))
	// Every reason has a series from the start, so that increase() sees the first decision.
	for _, reason := range []string{reasonScaledUp, reasonFloorRaised, reasonFloorLowered} {
		if count := decisions.WithLabelValues(fleet, reason); moved != nil && moved.reason == reason {
			count.Inc()
		}
	}
}

// observeFloor records the floor, each source's part in it, and its next rise.
func observeFloor(fleet string, status v1alpha1.ScalingStatus, floors []scaling.Floor) {
	floorReplicas.WithLabelValues(fleet).Set(float64(status.Floor))
	asked := map[scaling.Source]int32{scaling.Surge: 0, scaling.Schedule: 0, scaling.Forecast: 0, scaling.Connections: 0}
	for _, floor := range floors {
		if floor.Replicas > 0 {
			asked[floor.Source] = floor.Replicas
		}
	}
	for source, replicas := range asked {
		sourceReplicas.WithLabelValues(fleet, string(source)).Set(float64(replicas))
	}
	var at, replicas float64
	if next := status.NextRise; next != nil {
		at, replicas = float64(next.Time.Unix()), float64(next.Floor)
	}
	nextRiseTime.WithLabelValues(fleet).Set(at)
	nextRiseFloor.WithLabelValues(fleet).Set(replicas)
}

func forgetMetrics(fleet string) {
	demands.Delete(fleet)
	for _, vector := range []*prometheus.MetricVec{
		demandPods.MetricVec, floorReplicas.MetricVec, unmeasuredPods.MetricVec, limited.MetricVec, decisions.MetricVec, shedOrdered.MetricVec,
		sourceReplicas.MetricVec, nextRiseTime.MetricVec, nextRiseFloor.MetricVec, lentPods.MetricVec,
	} {
		vector.DeletePartialMatch(prometheus.Labels{"fleet": fleet})
	}
}
