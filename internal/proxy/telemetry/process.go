package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/procfs"

	"tidegate.dev/tidegate/internal/route"
)

// trafficWait keeps a saturated NGINX from using up a scrape's time, which is 10 s by default.
const trafficWait = 2 * time.Second

// ticksPerSecond is the unit of the times in /proc, on every architecture that Go supports.
const ticksPerSecond = 100

func processDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+"nginx_process_"+name, help, labels, nil)
}

var (
	connectionsDesc      = processDesc("connections", "Current number of client connections.", "state")
	connectionsTotalDesc = processDesc("connections_total", "Total number of client connections.", "state")
	requestsDesc         = processDesc("requests_total", "Total number of requests that NGINX has received.")
	cpuDesc              = processDesc("cpu_seconds_total", "CPU time of NGINX's processes.")
	readDesc             = processDesc("read_bytes_total", "Bytes that NGINX read from storage.")
	writeDesc            = processDesc("write_bytes_total", "Bytes that NGINX wrote to storage.")
	processesDesc        = processDesc("num_procs", "Number of NGINX processes, including draining workers.")
	residentDesc         = processDesc("resident_memory_bytes", "Resident memory, summed over NGINX's processes.")
	virtualDesc          = processDesc("virtual_memory_bytes", "Virtual memory, summed over NGINX's processes.")
	oldestDesc           = processDesc("oldest_start_time_seconds", "When NGINX started, in seconds since 1970.")
)

// Watch adds the nginx_process_* families. Each scrape calls both functions; pids lists the master and its children.
// Call it once.
func (m *Metrics) Watch(traffic func(context.Context) (route.Traffic, error), pids func() []int) {
	m.Registerer().MustRegister(&processCollector{traffic: traffic, pids: pids})
}

type processCollector struct {
	traffic func(context.Context) (route.Traffic, error)
	pids    func() []int
}

func (*processCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		connectionsDesc, connectionsTotalDesc, requestsDesc,
		cpuDesc, readDesc, writeDesc, processesDesc, residentDesc, virtualDesc, oldestDesc,
	} {
		out <- desc
	}
}

func (c *processCollector) Collect(out chan<- prometheus.Metric) {
	c.collectTraffic(out)
	c.collectUsage(out)
}

// collectTraffic gives nothing while NGINX does not respond, because a zero would look like a real measurement.
func (c *processCollector) collectTraffic(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), trafficWait)
	defer cancel()
	t, err := c.traffic(ctx)
	if err != nil {
		return
	}
	for state, n := range map[string]int{"active": t.Active, "reading": t.Reading, "writing": t.Writing, "waiting": t.Waiting} {
		out <- prometheus.MustNewConstMetric(connectionsDesc, prometheus.GaugeValue, float64(n), state)
	}
	out <- prometheus.MustNewConstMetric(connectionsTotalDesc, prometheus.CounterValue, float64(t.Accepted), "accepted")
	out <- prometheus.MustNewConstMetric(connectionsTotalDesc, prometheus.CounterValue, float64(t.Handled), "handled")
	out <- prometheus.MustNewConstMetric(requestsDesc, prometheus.CounterValue, float64(t.Requests))
}

// collectUsage counts workers that have ended too: Linux adds their CPU time and bytes to the master's.
func (c *processCollector) collectUsage(out chan<- prometheus.Metric) {
	var count, cpu, read, written, resident, virtual, oldest float64
	for _, pid := range c.pids() {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue // It has just ended.
		}
		stat, err := process.Stat()
		if err != nil {
			continue
		}
		count++
		cpu += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		resident += float64(stat.ResidentMemory())
		virtual += float64(stat.VirtualMemory())
		if started, err := stat.StartTime(); err == nil && (oldest == 0 || started < oldest) {
			oldest = started
		}
		if storage, err := process.IO(); err == nil {
			read += float64(storage.ReadBytes)
			written += float64(storage.WriteBytes)
		}
	}
	out <- prometheus.MustNewConstMetric(processesDesc, prometheus.GaugeValue, count)
	if count == 0 {
		return
	}
	for desc, value := range map[*prometheus.Desc]float64{cpuDesc: cpu, readDesc: read, writeDesc: written} {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value)
	}
	for desc, value := range map[*prometheus.Desc]float64{residentDesc: resident, virtualDesc: virtual, oldestDesc: oldest} {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
}
