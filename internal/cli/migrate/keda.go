package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const keepScaler = "to keep it, set scaling.mode to External and point a ScaledObject at the fleet"

// scaledObject is the spec of KEDA's resource.
type scaledObject struct {
	ScaleTargetRef struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"scaleTargetRef"`
	MinReplicaCount int32     `json:"minReplicaCount"`
	MaxReplicaCount int32     `json:"maxReplicaCount"`
	Triggers        []trigger `json:"triggers"`
}

type trigger struct {
	Type       string                     `json:"type"`
	MetricType string                     `json:"metricType"`
	Metadata   map[string]json.RawMessage `json:"metadata"`
}

func (t trigger) get(key string) string { return textOf(t.Metadata[key]) }

func (old *install) findScaledObject(in Input) error {
	for _, object := range in.All(manifest.ScaledObject) {
		var scaled struct {
			Spec scaledObject `json:"spec"`
		}
		err := object.Decode(&scaled)
		target := scaled.Spec.ScaleTargetRef
		if object.Namespace == old.spec.Namespace && target.Name == old.name && cmp.Or(target.Kind, manifest.Deployment.Kind) == manifest.Deployment.Kind {
			old.scaledObject = &scaled.Spec
			return err
		}
	}
	return nil
}

func (old *install) takeScaledObject() {
	const kedaMax = 100
	scaled, scaling := old.scaledObject, &old.spec.Scaling
	scaling.MinReplicas = new(max(1, scaled.MinReplicaCount))
	scaling.MaxReplicas = new(cmp.Or(scaled.MaxReplicaCount, kedaMax))
	for i, t := range scaled.Triggers {
		setting := fmt.Sprintf("KEDA trigger %d (%s)", i+1, t.Type)
		percent, err := strconv.ParseInt(t.get("value"), 10, 32)
		switch {
		case t.Type == "cron":
			if err := old.takeCron(fmt.Sprint("keda-", i+1), t); err != nil {
				old.notCarried(setting, "%v; write it in scaling.schedules", err)
			}
		case t.Type == "cpu" && err == nil && cmp.Or(t.MetricType, t.get("type")) == "Utilization":
			old.takeMetric(utilization(corev1.ResourceCPU, int32(percent)))
		default:
			old.notCarried(setting, "a fleet scales on CPU utilization only; %s", keepScaler)
		}
	}
}

func (old *install) takeCron(name string, t trigger) error {
	replicas, err := strconv.ParseInt(t.get("desiredReplicas"), 10, 32)
	if err != nil || replicas < 1 {
		return fmt.Errorf("desiredReplicas is %q, which is not a positive number", t.get("desiredReplicas"))
	}
	schedules, err := cronWindows(t.get("start"), t.get("end"))
	if err != nil {
		return err
	}
	for i := range schedules {
		s := &schedules[i]
		s.Name = name
		s.TimeZone = t.get("timezone")
		s.MinReplicas = min(int32(replicas), *old.spec.Scaling.MaxReplicas)
		if len(schedules) > 1 {
			s.Name += fmt.Sprint("-", i+1)
		}
	}
	// KEDA takes some expressions and zones that the API server's rules for a schedule do not.
	trial := newFleet("", "trial", v1alpha1.DefaultNamespace, false)
	trial.spec.Scaling.MaxReplicas = old.spec.Scaling.MaxReplicas
	trial.spec.Scaling.Schedules = slices.Concat(old.spec.Scaling.Schedules, schedules)
	if _, err := trial.translate(); err != nil {
		return fmt.Errorf("it is not valid as a schedule (%s)", strings.TrimPrefix(err.Error(), manifest.Fleet.Kind+" trial: "))
	}
	old.spec.Scaling.Schedules = trial.spec.Scaling.Schedules
	return nil
}

// cronWindows turns a start and an end into starts with durations. KEDA is active while the next end comes before the next
// start. From "0 18 * * 1-5" to "0 8 * * 1-5" that is 14h from Monday to Thursday and 62h on Friday, which takes two schedules.
func cronWindows(start, end string) ([]v1alpha1.Schedule, error) {
	fields, starts, startErr := parseCron("start", start)
	_, ends, endErr := parseCron("end", end)
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, err
	}
	// The calendar's patterns repeat within these bounds, but for a start in most minutes of the day.
	const years, mostStarts = 28, 20000
	from := time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)
	byDay := map[time.Weekday]time.Duration{}
	uneven := errors.New("the time from start to end is not the same on every occurrence")
	for at, n := starts.Next(from), 0; !at.IsZero() && at.Year() < from.Year()+years && n < mostStarts; n++ {
		next, until := starts.Next(at), ends.Next(at)
		var length time.Duration
		if !until.IsZero() && (next.IsZero() || until.Before(next)) {
			length = until.Sub(at)
		}
		if earlier, seen := byDay[at.Weekday()]; seen && earlier != length {
			return nil, uneven
		}
		byDay[at.Weekday()], at = length, next
	}
	days := map[time.Duration][]string{}
	for _, day := range slices.Sorted(maps.Keys(byDay)) {
		days[byDay[day]] = append(days[byDay[day]], strconv.Itoa(int(day)))
	}
	var schedules []v1alpha1.Schedule
	for _, length := range slices.Sorted(maps.Keys(days)) {
		if len(days) > 1 {
			if fields[2] != "*" { // With a day of the month and a day of the week, cron takes either.
				return nil, uneven
			}
			fields[4] = strings.Join(days[length], ",")
		}
		if length > 0 {
			duration := strings.Replace(strings.TrimSuffix(length.String(), "0s"), "h0m", "h", 1)
			schedules = append(schedules, v1alpha1.Schedule{Cron: strings.Join(fields, " "), Duration: duration})
		}
	}
	if schedules == nil {
		return nil, errors.New("the end never occurs between two starts")
	}
	return schedules, nil
}

func parseCron(key, expression string) (fields []string, times cron.Schedule, err error) {
	fields = strings.Fields(strings.ReplaceAll(expression, "?", "*"))
	times, err = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse("TZ=UTC " + strings.Join(fields, " "))
	if err != nil {
		return nil, nil, fmt.Errorf("%s is %q, which is not a five-field cron expression", key, expression)
	}
	return fields, times, nil
}
