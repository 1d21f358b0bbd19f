package history_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/cli/tune/history"
	_ "tidegate.dev/tidegate/test/programs"
)

func startPrometheus(t *testing.T) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+listener.Addr().String())
	server.Dir = dir
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	return "http://" + listener.Addr().String()
}

func TestFromPrometheus(t *testing.T) {
	// The range has more points than Prometheus gives at once.
	query := history.Query{Address: startPrometheus(t), Expression: "vector(time() % 100)", End: time.Unix(1773532800, 0), Range: 25000 * time.Second, Step: time.Second}
	h, err := history.FromPrometheus(t.Context(), query)
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		h, err = history.FromPrometheus(t.Context(), query)
	}
	if err != nil || len(h.Samples) != 25001 {
		t.Fatalf("%d samples and error %v, want 25001", len(h.Samples), err)
	}
	for i, sample := range h.Samples {
		if sample.Value != float64(i%100) {
			t.Fatalf("sample %d is %v", i, sample)
		}
	}

	for expression, want := range map[string]string{
		"absent_metric": "gives no data",
		"sum(":          "parse error",
		"vector(-1)":    "not a valid request rate",
		`vector(1) or label_replace(vector(2), "a", "b", "", "")`: "2 series; wrap it in sum",
	} {
		query.Expression = expression
		if _, err := history.FromPrometheus(t.Context(), query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", expression, err, want)
		}
	}
}
