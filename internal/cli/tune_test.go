package cli_test

import (
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli"
)

func TestTune(t *testing.T) {
	const coarse = "Time;rps\n14.03.2026 10:00;300\n14.03.2026 10:05;4.000,5\n"
	for args, want := range map[string]struct {
		status         int
		stdout, stderr string
	}{
		"--shape step --burst=false":      {0, "Choose rapid", ""},
		"--shape plateau -o json":         {0, `"recommended": "steady"`, ""},
		"--shape step --max-replicas 1":   {0, "", "more pods than the maximum of 1."},
		"-f - --capacity 1000":            {0, "The peak is 4000.5, or 4.0 pods' capacity", "too coarse"},
		"-f -":                            {2, "", "--capacity is required"},
		"-f - --capacity 0":               {2, "", "--capacity must be above 0"},
		"--shape step":                    {0, "10s from the start", ""},
		"--shape step --min-replicas 200": {0, "maxReplicas: 200", ""},
		"--shape step --spare-pods 3":     {0, "sparePods: 3", "Give --node-start"},
		"--shape step --forecast":         {0, "forecast: true", "learns for two days"},
		"-f - --capacity 1000 --time-zone Asia/Tokyo -o json": {0, `"start": "2026-03-14T10:00:00+09:00"`, ""},
		"--shape step --time-zone Berlin":                     {2, "", "--time-zone is"},
		"--shape step --time-zone Local":                      {2, "", "--time-zone is"},
		"--shape step --node-start -1s":                       {2, "", "--node-start cannot be negative"},
		"--shape step --spare-pods -1":                        {2, "", "--spare-pods must be"},
		"-f - --fleet - --capacity 1":                         {2, "", "cannot both read standard input"},
		"--shape wave":                                        {2, "", "choose one of step, ramp"},
		"--shape step --column rps":                           {2, "", "column"},
	} {
		var stdout, stderr strings.Builder
		status := cli.Run(t.Context(), strings.Fields("tune "+args), strings.NewReader(coarse), &stdout, &stderr)
		if status != want.status || !strings.Contains(stdout.String(), want.stdout) || !strings.Contains(stderr.String(), want.stderr) {
			t.Errorf("tune %s: status %d, want %+v; it printed:\n%s%s", args, status, want, &stdout, &stderr)
		}
	}
}

func TestTuneStartsFromAFleet(t *testing.T) {
	const fleet = `apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: public}
spec:
  scaling:
    maxReplicas: 9
    burst: false
    threshold: steady
    schedules: [{name: "no", cron: "0 8 * * *", duration: 1h, minReplicas: 8}]
`
	for _, c := range []struct {
		args, stdin string
		status      int
		want        []string
	}{
		{"", fleet, 0, []string{"OVERLOADS UNDER steady", "burst: false", "maxReplicas: 9", `name: "no"`, "schedules were left out"}},
		{"--burst --max-replicas 12", fleet, 0, []string{"burst: true", "maxReplicas: 12"}},
		{"--max-replicas 5", fleet, 2, []string{`"no" asks for 8 pods; raise --max-replicas`}},
		{"", strings.Replace(fleet, "steady", "slow", 1), 2, []string{"--fleet", "threshold"}},
		{"", "apiVersion: v1\nkind: Namespace\nmetadata: {name: web}", 2, []string{"--fleet", "has 0 NginxIngressControllers"}},
	} {
		var output strings.Builder
		status := cli.Run(t.Context(), strings.Fields("tune --shape step --fleet - "+c.args), strings.NewReader(c.stdin), &output, &output)
		for _, want := range c.want {
			if status != c.status || !strings.Contains(output.String(), want) {
				t.Errorf("%s: status %d, want %d and %q; it printed:\n%s", c.args, status, c.status, want, &output)
			}
		}
	}
}
