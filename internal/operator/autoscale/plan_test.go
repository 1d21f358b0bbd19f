package autoscale_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/pki/pkitest"
	"tidegate.dev/tidegate/internal/scaling/forecast"
	"tidegate.dev/tidegate/internal/scaling/schedule"
)

func TestPlannedFloors(t *testing.T) {
	ca := pkitest.New(t)
	lead(t, ca)
	for name, test := range map[string]func(*testing.T, pkitest.CA){
		"schedule": scheduleComesAndGoes, "never": impossibleScheduleHarmsNoOther,
		"forecast": forecastRaisesTheFloor, "unreadable": unreadableHistoryIsKept, "hidden": hiddenRisesAreNotAnnounced,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, ca)
		})
	}
}

func (f *fixture) setSchedules(schedules ...string) {
	f.t.Helper()
	f.patch(f.resource, `{"spec":{"scaling":{"schedules":[`+strings.Join(schedules, ",")+`]}}}`)
}

func once(name string, start time.Time, duration string, replicas int) string {
	return fmt.Sprintf(`{"name":%q,"at":%q,"duration":%q,"minReplicas":%d}`, name, start.UTC().Format(time.RFC3339), duration, replicas)
}

func (f *fixture) scaling() v1alpha1.ScalingStatus {
	f.read()
	return ptr.Deref(f.resource.Status.Scaling, v1alpha1.ScalingStatus{})
}

// awaitReason returns the condition's message. The reason of a condition that is absent is empty.
func (f *fixture) awaitReason(conditionType, reason string) (message string) {
	f.t.Helper()
	operatortest.Eventually(f.t, func() error {
		f.read()
		c := ptr.Deref(meta.FindStatusCondition(f.resource.Status.Conditions, conditionType), metav1.Condition{})
		message = c.Message
		return expect(conditionType, c.Reason, reason)
	})
	return message
}

func (f *fixture) awaitRise(at time.Time, floor int32, reason string) {
	f.t.Helper()
	operatortest.Eventually(f.t, func() error {
		next := ptr.Deref(f.scaling().NextRise, v1alpha1.PlannedRise{})
		return expect("the next rise", fmt.Sprint(next.Time.Unix(), next.Floor, next.Reason), fmt.Sprint(at.Unix(), floor, reason))
	})
}

// storeHistory gives the fleet a week of days on which the demand was cores(the time from now).
func (f *fixture) storeHistory(now time.Time, cores func(ahead time.Duration) float64) *corev1.ConfigMap {
	var history forecast.History
	for ago := 7 * 24 * time.Hour; ago > 0; ago -= time.Minute {
		history.Record(now.Add(-ago), cores((7*24*time.Hour-ago)%(24*time.Hour)))
	}
	data, err := history.MarshalBinary()
	f.must(err)
	stored := fleet.History(f.resource, v1alpha1.DefaultNamespace, data)
	stored.OwnerReferences = nil
	cluster.Create(f.t, stored)
	return stored
}

// busyFor is 1.3 cores from now on, which pods of 500m at 55% serve five strong.
func busyFor(length time.Duration) func(time.Duration) float64 {
	return func(ahead time.Duration) float64 {
		if ahead < length {
			return 1.3
		}
		return 0.1
	}
}

func (f *fixture) startForecast() { f.patch(f.resource, `{"spec":{"scaling":{"forecast":true}}}`) }

func scheduleComesAndGoes(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "schedule", 20)
	p := f.addPod(0.1)
	now := time.Now().Truncate(time.Second)
	soon, later := now.Add(schedule.Lead+3*time.Second), now.Add(time.Hour)
	f.setSchedules(once("sale", soon, "10m", 6), once("evening", later, "1h", 4), once("small", now.Add(30*time.Minute), "1m", 2))
	f.await(counts{6, 6, 6})
	end := soon.Add(10 * time.Minute)
	f.awaitEvent("scaled up from 2 to 6 pods: the schedule sale, until " + end.UTC().Format(time.RFC3339))
	f.awaitRise(later.Add(-schedule.Lead), 4, "the schedule evening")
	status := f.scaling()
	f.must(expect("the source", fmt.Sprint(status.Source, status.Until.Unix()), fmt.Sprint("Schedule", end.Unix())))
	f.must(expect("a rise before its time", status.FloorTime.Time.Before(soon.Add(-schedule.Lead)), false))
	operatortest.Eventually(t, func() error { return expect("floor metric", floorMetric(t, "schedule"), 6) })

	version := f.resource.ResourceVersion
	p.rounds(t, 3)
	f.read()
	f.must(expect("the version at rest", f.resource.ResourceVersion, version))

	f.setSchedules(once("sale", time.Now().Add(-time.Hour), "1h3s", 6))
	f.await(counts{0, 2, 6})
	f.awaitEvent("lowered the minimum from 6 to 2 pods: the schedule sale has ended")
	f.setSchedules()
	f.awaitReason(v1alpha1.ConditionSchedulesValid, "")
}

func impossibleScheduleHarmsNoOther(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "never", 20)
	const always = `{"name":"always","cron":"* * * * *","duration":"1h","minReplicas":4}`
	f.setSchedules(`{"name":"leap","cron":"0 8 30 2 *","duration":"1h","minReplicas":9}`, always)
	f.await(counts{4, 4, 4})
	message := f.awaitReason(v1alpha1.ConditionSchedulesValid, "InvalidSchedule")
	if !strings.HasPrefix(message, `spec.scaling.schedules[leap].cron: "0 8 30 2 *" never matches`) {
		t.Errorf("the message is %q", message)
	}
	f.awaitEvent(message)
	f.must(expect("the end", f.scaling().Until, nil))
	f.setSchedules(always)
	f.awaitReason(v1alpha1.ConditionSchedulesValid, "SchedulesValid")
}

func forecastRaisesTheFloor(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "forecast", 20)
	slot := time.Now().Truncate(forecast.Slot)
	stored := f.storeHistory(slot, busyFor(2*time.Hour))
	f.startForecast()
	f.await(counts{5, 5, 5})
	f.awaitEvent("scaled up from 2 to 5 pods: the forecast of 1.30 cores, until " + slot.Add(2*time.Hour).UTC().Format(time.RFC3339))
	f.awaitReason(v1alpha1.ConditionForecastStored, "HistoryStored")
	f.must(cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	f.must(expect("being owned", metav1.IsControlledBy(stored, f.resource), true))

	f.addPod(4.3)
	f.await(counts{8, 8, 8})
	f.must(expect("the source", f.scaling().Source, "Surge"))
	f.patch(f.resource, `{"spec":{"scaling":{"forecast":false}}}`)
	f.awaitReason(v1alpha1.ConditionForecastStored, "")
}

func hiddenRisesAreNotAnnounced(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "hidden", 20)
	slot := time.Now().Truncate(forecast.Slot)
	f.storeHistory(slot.Add(2*time.Hour), busyFor(2*time.Hour))
	f.startForecast()
	f.awaitRise(slot.Add(2*time.Hour-forecast.Lead), 5, "the forecast of 1.30 cores")

	// The first schedule covers the forecast's rise, and the forecast covers the second's.
	first, last := slot.Add(-time.Hour), slot.Add(5*time.Hour)
	f.setSchedules(once("first", first, "3h30m", 6), once("second", slot.Add(3*time.Hour), "5m", 4), once("last", last, "5m", 3))
	f.awaitRise(last.Add(-schedule.Lead), 3, "the schedule last")
}

func unreadableHistoryIsKept(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "unreadable", 20)
	p := f.addPod(0.1)
	newer := []byte("\x63a format of the future")
	stored := fleet.History(f.resource, v1alpha1.DefaultNamespace, bytes.Clone(newer))
	cluster.Create(t, stored)
	f.startForecast()
	message := f.awaitReason(v1alpha1.ConditionForecastStored, "HistoryNotStored")
	if !strings.Contains(message, "nginx-unreadable-forecast") || !strings.Contains(message, "delete it to start again") {
		t.Errorf("the message is %q", message)
	}
	p.rounds(t, 3)
	f.must(cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	f.must(expect("the stored history", string(stored.BinaryData[fleet.HistoryKey]), string(newer)))

	f.must(cluster.Client.Delete(t.Context(), stored))
	f.awaitReason(v1alpha1.ConditionForecastStored, "HistoryStored")
}

func TestNewLeaderTellsTheSourcesApart(t *testing.T) {
	ca := pkitest.New(t)
	stop := lead(t, ca)
	scheduled, surging, expected := newFleet(t, ca, "scheduled", 20), newFleet(t, ca, "surging", 20), newFleet(t, ca, "expected", 20)
	sale := once("sale", time.Now(), "1h", 9)
	scheduled.setSchedules(sale)
	surging.setSchedules(sale)
	stored := expected.storeHistory(time.Now().Truncate(forecast.Slot), busyFor(2*time.Hour))
	expected.startForecast()
	p := surging.addPod(2.45)
	scheduled.await(counts{9, 9, 9})
	expected.await(counts{5, 5, 5})
	operatortest.Eventually(t, func() error { return expect("the surge's floor", surging.scaling().SurgeFloor, 5) })
	stop()

	// The fleet "scheduled" has no pod that reports, so a floor that was taken for a surge's would stay for good.
	p.use(0.1)
	scheduled.setSchedules()
	surging.setSchedules()
	expected.patch(stored, `{"binaryData":{"history":"AAAA"}}`)
	lead(t, ca)
	scheduled.await(counts{0, 2, 9})
	surging.await(counts{5, 5, 9})
	surging.must(expect("the source", surging.scaling().Source, "Surge"))
	expected.awaitReason(v1alpha1.ConditionForecastStored, "HistoryNotStored")
	expected.must(expect("the inherited forecast", expected.read(), counts{5, 5, 5}))
}
