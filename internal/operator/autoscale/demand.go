package autoscale

import "sync"

// demands has each fleet's as of its latest round, like the metric.
var demands sync.Map

// Demand is the work that a fleet's measured pods are offered, in pods' capacity. It is nil unless this replica scales the fleet.
func Demand(fleet string) *float64 {
	if demand, found := demands.Load(fleet); found {
		return new(demand.(float64))
	}
	return nil
}
