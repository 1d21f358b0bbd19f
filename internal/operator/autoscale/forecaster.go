package autoscale

import (
	"fmt"
	"slices"
	"time"

	"tidegate.dev/tidegate/internal/scaling"
	"tidegate.dev/tidegate/internal/scaling/forecast"
)

// forecaster is a history as it bears on one fleet. Its zero value records nothing and expects nothing.
type forecaster struct {
	demand *forecast.History
	fleet  forecast.Fleet
}

func newForecaster(h *history, v view) forecaster {
	if h == nil {
		return forecaster{}
	}
	requests := v.resource.ProxyResources().Requests
	minReplicas, maxReplicas := v.resource.Bounds()
	return forecaster{h.demand, forecast.Fleet{Policy: v.policy, Request: requests.Cpu().AsApproximateFloat64(), Min: minReplicas, Max: maxReplicas}}
}

// record leaves a gap while no pod reports, which is not a quiet time.
func (f forecaster) record(now time.Time, pods []scaling.Pod) {
	if f.demand == nil || !slices.ContainsFunc(pods, func(pod scaling.Pod) bool { return pod.Measured }) {
		return
	}
	demand := 0.0
	for _, pod := range pods {
		demand += pod.Demand()
	}
	f.demand.Record(now, demand*f.fleet.Request)
}

func (f forecaster) replicas(at time.Time) int32 {
	if f.demand == nil {
		return 0
	}
	return f.demand.Replicas(at, f.fleet)
}

func (f forecaster) floor(now time.Time) scaling.Floor {
	if f.demand == nil {
		return scaling.Floor{}
	}
	return floorOf(f.demand.Floor(now, f.fleet))
}

func (f forecaster) nextRise(now time.Time) scaling.Rise {
	if f.demand == nil {
		return scaling.Rise{}
	}
	step, _ := f.demand.NextRise(now, f.fleet) // With none, the step has no replicas.
	return scaling.Rise{Floor: floorOf(step), At: step.From}
}

func floorOf(step forecast.Step) scaling.Floor {
	floor := scaling.Floor{Replicas: step.Replicas, Source: scaling.Forecast, Reason: fmt.Sprintf("the forecast of %.2f cores", step.Cores)}
	if step.Until.Sub(step.From) < forecast.Horizon {
		floor.Until = step.Until
	}
	return floor
}

// inheritedForecast is the last leader's floor, which is used until the history has been read.
func inheritedForecast(v view) scaling.Floor {
	status := v.resource.Status.Scaling
	if status == nil || scaling.Source(status.Source) != scaling.Forecast {
		return scaling.Floor{}
	}
	floor := scaling.Floor{Replicas: status.Floor, Source: scaling.Forecast, Reason: status.Reason}
	if status.Until != nil {
		floor.Until = status.Until.Time
		if !v.now.Before(floor.Until) {
			return scaling.Floor{}
		}
	}
	return floor
}
