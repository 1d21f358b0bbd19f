package telemetry

import (
	"runtime/debug"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// reloads are the families about the configuration and the build that runs it.
type reloads struct {
	succeeded, failed      prometheus.Counter
	hash, lastOK, lastTime prometheus.Gauge
}

func newReloads(registry prometheus.Registerer, version string) *reloads {
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	gauge := func(name, help string, labels prometheus.Labels) prometheus.Gauge {
		return promauto.With(registry).NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help, ConstLabels: labels})
	}
	gauge("build_info", "Always 1; the labels name the build.", buildLabels(version)).Set(1)
	r := &reloads{
		succeeded: counter("success", "Number of times that NGINX loaded a configuration. Most route changes need no reload."),
		failed:    counter("errors", "Number of times that NGINX failed to load a configuration."),
		hash:      gauge("config_hash", "Hash of the configuration that NGINX runs.", nil),
		lastOK:    gauge("config_last_reload_successful", "0 if the last reload failed.", nil),
		lastTime:  gauge("config_last_reload_successful_timestamp_seconds", "When NGINX last loaded a configuration.", nil),
	}
	r.lastOK.Set(1) // A pod that still waits for its routes has failed at nothing.
	return r
}

func buildLabels(version string) prometheus.Labels {
	labels := prometheus.Labels{"release": version, "build": "", "repository": ""}
	if info, ok := debug.ReadBuildInfo(); ok {
		labels["repository"] = info.Main.Path
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				labels["build"] = setting.Value
			}
		}
	}
	return labels
}

// Reloaded counts a start or a reload of NGINX. After a failure the hash stays that of the running configuration.
func (m *Metrics) Reloaded(ok bool, configHash uint64) {
	r := m.reloads
	if !ok {
		r.failed.Inc()
		r.lastOK.Set(0)
		return
	}
	r.succeeded.Inc()
	r.lastOK.Set(1)
	r.lastTime.SetToCurrentTime()
	r.hash.Set(float64(configHash))
}
