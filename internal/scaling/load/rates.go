package load

import "math"

// Rates is a pod's load between two reports.
type Rates struct {
	// CPU is what serving cost, as a share of the request.
	CPU float64
	// Config is the rest of the container's CPU, which went into configuration.
	Config float64
	// Throttled is the share of periods in which the pod reached its CPU limit.
	Throttled float64
	// Starved means that requests have waited for CPU though no limit was reached: the node has little to give.
	Starved bool
	// Served is in requests a second, or in sessions or datagrams where there are more of those.
	Served float64
	// Queued counts the connections and requests that wait for NGINX. Growth is its change in a second, including rejected ones.
	Queued int
	Growth float64
	// Connections is the number open.
	Connections int
	// Held is the share of the workers' limit that connections take, without the idle ones that NGINX can close.
	Held float64
	// Usable is the most CPU that the workers could use, as a multiple of the request.
	Usable float64
}

// Reports closer together than shortest, in seconds, or that claim more than
// maxCores, are broken. Dividing by them would put infinities into the operator's averages.
const (
	shortest = 0.001
	maxCores = 1e4
)

// loading is the share of the request from which NGINX is taken to be loading a configuration.
const loading = 0.1

// fade spreads the cost of a request over about five reports, since one from a quiet pod holds only a few requests.
const fade = 0.8

// A Meter turns one pod's successive reports into rates. Its zero value is ready for use.
type Meter struct {
	last    Report
	traffic *Traffic // the last that NGINX gave
	rates   Rates
	// served and spent are NGINX's requests and CPU up to its last status response. Older samples have less weight.
	// unpriced is its CPU since.
	served, spent, unpriced float64
	// heldBack is how many requests a second NGINX has lately added to its own queue, or rejected.
	heldBack float64
}

// Add takes the next report. It has no rates unless the pod was ready at this
// report and the one before, in one life of the container: what a pod spends
// on starting or stopping is not load.
func (m *Meter) Add(report Report) (Rates, bool) {
	last := m.last
	if !last.Ready || !report.Ready || report.Uptime < last.Uptime+shortest || report.CPU < last.CPU || report.RequestMilli <= 0 ||
		report.AgentCPU < last.AgentCPU || max(report.CPU-last.CPU, math.Abs(report.ConfigCPU-last.ConfigCPU)) > maxCores*(report.Uptime-last.Uptime) {
		*m = Meter{last: report, traffic: report.Traffic}
		return Rates{}, false
	}
	m.last = report

	// More pods would not make a reload lighter, nor a burst of new routes. The agent counts each request, for less
	// than NGINX spends on it; anything beyond that is such a burst. During a reload, most of its work is for that.
	total, config := report.share(report.CPU-last.CPU, last), report.share(report.ConfigCPU-last.ConfigCPU, last)
	agent := report.share(report.AgentCPU-last.AgentCPU, last)
	workers := max(total-config-agent, 0)
	m.rates.CPU = workers
	if config < loading {
		m.rates.CPU += min(agent, workers)
	}
	m.rates.Config = total - m.rates.CPU
	m.unpriced += workers * (report.Uptime - last.Uptime)

	m.rates.Starved = report.Alarms > last.Alarms && report.Throttled == last.Throttled && config < loading
	m.rates.Throttled = 0
	if report.Periods > last.Periods {
		m.rates.Throttled = float64(report.Throttled-last.Throttled) / float64(report.Periods-last.Periods)
	}
	m.rates.Queued = report.Accepting + report.Unread
	m.rates.Growth = float64(m.rates.Queued-last.Accepting-last.Unread) / (report.Uptime - last.Uptime)

	if now := report.Traffic; now != nil {
		if before := m.traffic; before != nil && now.Requests >= before.Requests && now.Uptime >= before.Uptime+shortest {
			served := max(float64(now.Requests-before.Requests), rise(before.Sessions, now.Sessions))
			m.rates.Served = served / (now.Uptime - before.Uptime)
			m.served, m.spent = fade*m.served+served, fade*m.spent+m.unpriced
			m.heldBack = (float64(now.Queued-before.Queued) + float64(now.Refused-min(now.Refused, before.Refused))) / (now.Uptime - before.Uptime)
		}
		m.rates.Connections = now.Connections
		m.rates.Usable = 1000 * float64(now.Workers) / float64(report.RequestMilli)
		m.traffic, m.unpriced = now, 0
	} else if m.spent > 1e-6 {
		// NGINX did not respond, so assume that a request costs as much CPU as recent ones did.
		m.rates.Served = workers * m.served / m.spent
	}
	if m.traffic != nil {
		m.rates.Queued += m.traffic.Queued
		m.rates.Growth += m.heldBack
		if m.traffic.SlotLimit > 0 {
			m.rates.Held = float64(max(m.traffic.Slots, 0)) / float64(m.traffic.SlotLimit)
		}
	}

	rates := m.rates
	if last.Datagrams > 0 {
		// Half of what the pod reads may be the backends' responses.
		rates.Served = max(rates.Served, rise(last.Datagrams, report.Datagrams)/2/(report.Uptime-last.Uptime))
		rates.Growth += float64(report.Dropped-min(report.Dropped, last.Dropped)) / (report.Uptime - last.Uptime)
	}
	return rates, true
}

// rise is the growth of a total that is 0 while nothing counts it, and so may appear with all of its past.
func rise(before, now uint64) float64 {
	if before == 0 {
		return 0
	}
	return float64(now - min(now, before))
}

// share expresses CPU seconds spent since an earlier report as a share of the request.
func (r Report) share(seconds float64, since Report) float64 {
	return seconds / (r.Uptime - since.Uptime) / (float64(r.RequestMilli) / 1000)
}
