package history

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// pointsPerQuery stays under the 11,000 points that Prometheus gives for one series.
const pointsPerQuery = 10000

// Query is a range query for one series.
type Query struct {
	// Address is the server's URL. It may hold a user name and password.
	Address    string
	Expression string
	End        time.Time
	// Range is how far back from End to read, and Step the time between samples.
	Range, Step time.Duration
}

// FromPrometheus runs a query, in as many parts as its range needs.
func FromPrometheus(ctx context.Context, query Query) (History, error) {
	if query.Step < time.Second || query.Range < query.Step || query.Range > MaxLength {
		return History{}, fmt.Errorf("--step must be at least 1s, and --range from one step to %s", model.Duration(MaxLength))
	}
	client, err := api.NewClient(api.Config{Address: query.Address})
	if err != nil {
		return History{}, fmt.Errorf("--prometheus: %w", err)
	}
	var samples []Sample
	var notes []string
	for start := query.End.Add(-query.Range); !start.After(query.End); start = start.Add(pointsPerQuery * query.Step) {
		end := start.Add(min((pointsPerQuery-1)*query.Step, query.End.Sub(start)))
		value, warnings, err := prometheus.NewAPI(client).QueryRange(ctx, query.Expression, prometheus.Range{Start: start, End: end, Step: query.Step})
		if err != nil {
			return History{}, fmt.Errorf("query Prometheus: %w", err)
		}
		for _, warning := range warnings {
			notes = append(notes, fmt.Sprintf("Prometheus warns: %q.", warning))
		}
		matrix, _ := value.(model.Matrix)
		if len(matrix) > 1 {
			return History{}, fmt.Errorf("the query gives %d series; wrap it in sum(…)", len(matrix))
		}
		for _, series := range matrix {
			for _, point := range series.Values {
				if v := float64(point.Value); v < 0 || math.IsInf(v, 0) {
					return History{}, fmt.Errorf("the query gives %v, which is not a valid request rate", v)
				} else if !math.IsNaN(v) {
					samples = append(samples, Sample{point.Timestamp.Time().UTC(), v})
				}
			}
		}
	}
	if len(samples) == 0 {
		return History{}, fmt.Errorf("the query %q gives no data in that range; check its names and labels", query.Expression)
	}
	return newHistory(samples, notes)
}
