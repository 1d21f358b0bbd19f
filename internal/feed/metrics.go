package feed

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	agentsDesc = prometheus.NewDesc("tidegate_feed_agents",
		"Proxy pods that are connected to this operator replica for route updates.", []string{"fleet"}, nil)
	lagDesc = prometheus.NewDesc("tidegate_feed_lag_seconds",
		"Age of the oldest change that a connected proxy pod has not applied yet.", []string{"fleet"}, nil)
	recordsDesc = prometheus.NewDesc("tidegate_feed_records",
		"Configuration records (hosts, backends, certificates and so on) that the operator serves to the fleet.", []string{"fleet"}, nil)
	rejectedDesc = prometheus.NewDesc("tidegate_feed_refused_records",
		"The highest number of configuration records that any connected proxy pod has rejected.", []string{"fleet"}, nil)

	connectedDesc = prometheus.NewDesc("tidegate_feed_connected",
		"1 while this pod is connected to an operator replica that can watch the API server.", nil, nil)
	failingDesc = prometheus.NewDesc("tidegate_feed_apply_failing",
		"1 while this pod cannot apply the latest configuration change.", nil, nil)
)

type serverMetrics struct {
	lag         *prometheus.HistogramVec
	connections *prometheus.CounterVec
}

func newServerMetrics() serverMetrics {
	return serverMetrics{
		lag: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "tidegate_feed_apply_duration_seconds",
			Help:    "Time from the operator publishing a change until a proxy pod reports that it has applied it.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, 1, 5, 30},
		}, []string{"fleet"}),
		connections: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tidegate_feed_connections_total",
			Help: "Connections that proxy pods have opened for route updates. Each begins with a resync.",
		}, []string{"fleet"}),
	}
}

func (m serverMetrics) forget(fleet string) {
	m.lag.DeleteLabelValues(fleet)
	m.connections.DeleteLabelValues(fleet)
}

// Describe implements prometheus.Collector.
func (s *Server) Describe(out chan<- *prometheus.Desc) {
	s.metrics.lag.Describe(out)
	s.metrics.connections.Describe(out)
	for _, desc := range []*prometheus.Desc{agentsDesc, lagDesc, recordsDesc, rejectedDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (s *Server) Collect(out chan<- prometheus.Metric) {
	s.metrics.lag.Collect(out)
	s.metrics.connections.Collect(out)

	type summary struct {
		records, agents, rejected int
		lag                       time.Duration
	}
	fleets := map[string]*summary{}
	s.mu.Lock()
	for fleet, table := range s.tables {
		fleets[fleet] = &summary{records: table.Len()}
	}
	s.mu.Unlock()
	for _, agent := range s.Agents() {
		if f := fleets[agent.Fleet]; f != nil && !agent.OtherSchema {
			f.agents++
			f.lag, f.rejected = max(f.lag, agent.Lag), max(f.rejected, agent.Rejected)
		}
	}
	for fleet, f := range fleets {
		out <- prometheus.MustNewConstMetric(agentsDesc, prometheus.GaugeValue, float64(f.agents), fleet)
		out <- prometheus.MustNewConstMetric(lagDesc, prometheus.GaugeValue, f.lag.Seconds(), fleet)
		out <- prometheus.MustNewConstMetric(recordsDesc, prometheus.GaugeValue, float64(f.records), fleet)
		out <- prometheus.MustNewConstMetric(rejectedDesc, prometheus.GaugeValue, float64(f.rejected), fleet)
	}
}

// Describe implements prometheus.Collector.
func (c *Client) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

// Collect implements prometheus.Collector.
func (c *Client) Collect(out chan<- prometheus.Metric) {
	latest, _ := c.latest()
	for desc, set := range map[*prometheus.Desc]bool{connectedDesc: c.connected.Load(), failingDesc: latest.Error != ""} {
		value := 0.0
		if set {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
}
