//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/sys/unix"

	"tidegate.dev/tidegate/internal/pki/pkitest"
)

const fixedRate = 3000

// generator loads a proxy for a while, and returns how many requests were answered. All must be answered well.
type generator func(t *testing.T, address string, duration time.Duration) int

func count(t *testing.T, answered, failed *regexp.Regexp, words ...string) int {
	t.Helper()
	words = slices.Concat(loadCore, words)
	out, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	match := answered.FindSubmatch(out)
	if err != nil || match == nil || failed.Match(out) {
		t.Fatalf("%s: %v\n%s", words, err, out)
	}
	n, _ := strconv.Atoi(string(match[1]))
	return n
}

// wrk goes round the targets, each "HOST/PATH", over 64 kept connections.
func wrk(targets int, target func(int) string) generator {
	var script strings.Builder
	script.WriteString("local requests, turn = {}, 0\nlocal targets = [[")
	for i := range targets {
		script.WriteString(target(i*7919%targets) + " ") // A prime, so that neighbours in memory are not asked for in turn.
	}
	fmt.Fprintf(&script, `]]
		function init() for host, path in targets:gmatch("([^/ ]+)(%%S+)") do
			requests[#requests + 1] = wrk.format("GET", path, { Host = host, Origin = %q })
		end end
		function request() turn = turn %% #requests + 1; return requests[turn] end`, origin)
	return func(t *testing.T, address string, duration time.Duration) int {
		return count(t, regexp.MustCompile(`(\d+) requests in`), regexp.MustCompile(`Non-2xx`), "wrk", "-t1", "-c64",
			"-d", duration.String(), "-s", write(t, t.TempDir(), "wrk.lua", script.String()), "http://"+address+":"+httpPort)
	}
}

func only(target string) generator { return wrk(1, func(int) string { return target }) }

func h2load(t *testing.T, address string, duration time.Duration) int {
	return count(t, regexp.MustCompile(`(\d+) 2xx`), regexp.MustCompile(`[1-9]\d* [345]xx`), "h2load", "-c8", "-m8",
		"-D", fmt.Sprint(duration.Seconds()), "--connect-to", address+":"+httpsPort, "https://"+hostName(0)+"/")
}

// attack sends from this process. A rate of zero is as fast as eight clients can.
func attack(t *testing.T, address, url string, keepAlive bool, rate int, duration time.Duration) *vegeta.Metrics {
	client := clientFor(address, keepAlive)
	defer client.CloseIdleConnections()
	workers := uint64(8)
	if rate > 0 {
		workers = 256
	}
	attacker := vegeta.NewAttacker(vegeta.Client(client), vegeta.Workers(8), vegeta.MaxWorkers(workers))
	var metrics vegeta.Metrics
	for result := range attacker.Attack(vegeta.NewStaticTargeter(vegeta.Target{Method: "GET", URL: url}), vegeta.Rate{Freq: rate, Per: time.Second}, duration, "") {
		metrics.Add(result)
	}
	if metrics.Close(); metrics.Success < 1 {
		t.Fatalf("%s at %s: %v", url, address, metrics.Errors)
	}
	return &metrics
}

func handshakes(t *testing.T, address string, duration time.Duration) int {
	return int(attack(t, address, "https://"+hostName(0)+":"+httpsPort+"/", false, 0, duration).Requests)
}

// stayOnLoadCore keeps this process's threads off the proxy's core until the test ends.
func stayOnLoadCore(t *testing.T) {
	var before unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &before))
	pin := func(cores string) {
		check(t, exec.Command("taskset", "-acp", cores, strconv.Itoa(unix.Getpid())).Run())
	}
	pin(loadCore[2])
	t.Cleanup(func() { pin(fmt.Sprint("0-", before.Count()-1)) })
}

// result holds, for static NGINX, Tidegate, HAProxy and Traefik, a figure from each round.
type result struct {
	name    string
	figures [4][]float64
}

// ratios compares within each round, since the machine's speed drifts between rounds.
func ratios(over, under []float64) []float64 {
	var out []float64
	for i := range over {
		out = append(out, over[i]/under[i])
	}
	return out
}

func TestRequests(t *testing.T) {
	stayOnLoadCore(t)
	startBackend(t, backendPort)
	ca := pkitest.New(t)
	tidegate, secret := startTidegate(t, "127.0.1.1", 1, ca)
	static := startStatic(t, "127.0.1.2", secret)
	traefik := startTraefik(t, "127.0.1.3", 1, secret)
	withHAProxy := func(address string, splices bool) func() [4]proxy {
		return sync.OnceValue(func() [4]proxy {
			return [4]proxy{static, tidegate, startHAProxy(t, address, 1, splices, secret), traefik}
		})
	}
	small, copying := withHAProxy("127.0.1.6", true), withHAProxy("127.0.1.8", false)
	large := sync.OnceValue(func() [4]proxy {
		tidegate, _ := startTidegate(t, "127.0.1.4", manyHosts, ca)
		return [4]proxy{static, tidegate, startHAProxy(t, "127.0.1.7", manyHosts, true, secret), startTraefik(t, "127.0.1.5", manyHosts, secret)}
	})

	kinds := []struct {
		name    string
		proxies func() [4]proxy
		load    generator
	}{
		{"HTTP/1.1, keep-alive", small, only(hostName(0) + "/")},
		{"annotated route", small, only(annotatedHost + "/api/items?page=2")},
		{"5,000 hosts", large, wrk(manyHosts, func(i int) string { return hostName(i) + "/" })},
		{"1,000 paths", large, wrk(manyPaths, func(i int) string { return pathsHost + pathName(i) + "/items" })},
		{"HTTP/2 over TLS", small, h2load},
		{"new TLS handshake", small, handshakes},
		{"1 MB response", small, only(hostName(0) + "/large")},
		{"1 MB, HAProxy not splicing", copying, only(hostName(0) + "/large")},
	}
	chosen := regexp.MustCompile(*kindsArg)
	results := make([]result, len(kinds))
	var latency [4][]float64
	for round := range *rounds + 1 {
		duration := *turn
		if round == 0 {
			duration = time.Second // This round only warms caches and compilers up.
		}
		for k, kind := range kinds {
			if !chosen.MatchString(kind.name) {
				continue
			}
			proxies := kind.proxies()
			results[k].name = kind.name
			for i := range proxies {
				i = (i + round) % len(proxies)
				before := proxies[i].cpu()
				answered := kind.load(t, proxies[i].address, duration)
				time.Sleep(150 * time.Millisecond) // The agent counts the last requests.
				if round > 0 {
					results[k].figures[i] = append(results[k].figures[i], float64((proxies[i].cpu()-before).Microseconds())/float64(answered))
				}
			}
		}
		for i, p := range small() {
			if round > 0 && chosen.MatchString("p99") {
				metrics := attack(t, p.address, "http://"+hostName(0)+":"+httpPort+"/", true, fixedRate, duration)
				latency[i] = append(latency[i], metrics.Latencies.P99.Seconds()*1000)
			}
		}
	}

	results = slices.DeleteFunc(results, func(r result) bool { return r.name == "" })
	rows := [][]string{{
		"CPU for each request", "static NGINX, µs", "Tidegate, µs", "HAProxy, µs", "Traefik, µs", "Tidegate ÷ static", "Tidegate ÷ HAProxy", "Traefik ÷ Tidegate",
	}}
	for _, r := range results {
		f, row := r.figures, []string{r.name}
		for _, figures := range f {
			row = append(row, fmt.Sprintf("%.1f", median(figures)))
		}
		rows = append(rows, append(row, spread("%.2f", ratios(f[1], f[0])), spread("%.2f", ratios(f[1], f[2])), spread("%.2f", ratios(f[3], f[1]))))
	}
	report(t, "requests", rows)
	plotRequests(t, results)
	if len(latency[0]) > 0 {
		row := []string{fmt.Sprintf("p99 at %d requests a second, ms", fixedRate)}
		for _, figures := range latency {
			row = append(row, spread("%.2f", figures))
		}
		report(t, "latency", [][]string{{"", "static NGINX", "Tidegate", "HAProxy", "Traefik"}, row})
	}
}
