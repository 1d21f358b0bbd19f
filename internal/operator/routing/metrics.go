package routing

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	ingressesDesc = prometheus.NewDesc("tidegate_ingresses",
		"Ingresses of the fleet's class.", []string{"fleet"}, nil)
	gatewayObjectsDesc = prometheus.NewDesc("tidegate_gateway_objects",
		"The fleet's Gateways, and the ListenerSets, routes and policies attached to them, by kind.", []string{"fleet", "kind"}, nil)
	problemsDesc = prometheus.NewDesc("tidegate_problems",
		"Problems in the fleet's Ingresses and settings, by their effect on traffic.", []string{"fleet", "effect"}, nil)
	pendingDesc = prometheus.NewDesc("tidegate_translation_queue_length",
		"Changed objects waiting to be translated into routes.", []string{"fleet"}, nil)
	laggingDesc = prometheus.NewDesc("tidegate_lagging_pods",
		"Ready pods whose routes have been out of date for more than a few seconds. Only the leader exports it.", []string{"fleet"}, nil)
	outageDesc = prometheus.NewDesc("tidegate_watch_outage_seconds",
		"Time for which this replica has been unable to watch the API server.", nil, nil)
)

// Describe implements prometheus.Collector.
func (c *Controller) Describe(out chan<- *prometheus.Desc) {
	c.server.Describe(out)
	for _, desc := range []*prometheus.Desc{ingressesDesc, gatewayObjectsDesc, problemsDesc, pendingDesc, laggingDesc, outageDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Controller) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	c.server.Collect(out)
	gauge(outageDesc, int(c.cache.Outage().Seconds()))
	for _, p := range c.current() {
		counted := p.store.summary()
		gauge(ingressesDesc, counted.ingresses, p.name)
		if p.hasGateways.Load() {
			counts := map[string]int{}
			for _, ref := range p.store.gatewayObjects() {
				counts[ref.Kind]++
			}
			for _, kind := range reportedKinds {
				gauge(gatewayObjectsDesc, counts[kind], p.name, kind)
			}
		}
		gauge(pendingDesc, p.routes.Len()+p.endpoints.Len(), p.name)
		for _, effect := range effectsByGravity {
			gauge(problemsDesc, counted.byEffect[effect], p.name, string(effect))
		}
		if r := c.reporter.Load(); r != nil {
			agents, _ := r.agentStatusOf(p.name)
			gauge(laggingDesc, len(agents.overdue(time.Now())), p.name)
		}
	}
}
