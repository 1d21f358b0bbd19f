package schedule

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // The image has no zoneinfo.

	"github.com/robfig/cron/v3"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// ErrNever is the one problem of a schedule that the API server does not see.
var ErrNever = errors.New("never matches, because none of its months has that day; choose another day or month")

// parseRule's errors begin with the field's name.
func parseRule(schedule v1alpha1.Schedule) (rule, error) {
	duration, err := time.ParseDuration(schedule.Duration)
	if err != nil || duration <= 0 {
		return rule{}, fmt.Errorf("duration: %q is not a positive duration; write one such as 45m or 10h", schedule.Duration)
	}
	zone, err := time.LoadLocation(schedule.TimeZone)
	if err != nil {
		return rule{}, fmt.Errorf("timeZone: this version of Tidegate does not know %q; name another city of that zone", schedule.TimeZone)
	}
	r := rule{name: schedule.Name, replicas: schedule.MinReplicas, duration: duration}
	if schedule.At != "" {
		r.next, err = once(schedule.At, zone)
	} else {
		r.next, err = recurring(schedule.Cron, zone)
	}
	return r, err
}

func once(at string, zone *time.Location) (func(time.Time) time.Time, error) {
	start, err := parseDate(at, zone)
	return func(after time.Time) time.Time {
		if start.After(after) {
			return start
		}
		return time.Time{}
	}, err
}

func parseDate(at string, zone *time.Location) (time.Time, error) {
	if start, err := time.Parse(time.RFC3339, at); err == nil {
		return start.UTC(), nil
	}
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if wall, err := time.Parse(layout, at); err == nil {
			return instant(wall, zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("at: %q is not a date and time; write one such as 2027-11-26T09:00", at)
}

// recurring uses the parser of Kubernetes' CronJob, but asks it only about wall clock times. Given the zone, it would
// leave out a time that the clocks skip, and give one that they repeat twice.
func recurring(expression string, zone *time.Location) (func(time.Time) time.Time, error) {
	times, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse("TZ=UTC " + expression)
	if err != nil {
		return nil, fmt.Errorf("cron: %w; write five fields, such as \"0 8 * * mon-fri\"", err)
	}
	// The search goes five years ahead, which from here includes a 29 February.
	if times.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fmt.Errorf("cron: %q %w", expression, ErrNever)
	}
	return func(after time.Time) time.Time {
		for wall := times.Next(wallClock(after, zone)); !wall.IsZero(); wall = times.Next(wall) {
			// While an hour is repeated, its times have been already.
			if start := instant(wall, zone); start.After(after) {
				return start
			}
		}
		return time.Time{}
	}, nil
}
