package autoscale_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/pki/pkitest"
)

// The cases wait for rounds that are a second apart, so they share one leader and run side by side.
func TestLeader(t *testing.T) {
	ca := pkitest.New(t)
	lead(t, ca)
	for name, test := range map[string]func(*testing.T, pkitest.CA){
		"surge": surgeRaisesTheFloor, "limits": limitsAreReported, "shed": crowdedPodSheds,
		"obstacles": obstaclesAreReported, "external": externalModeHasNoFloor, "rest": restingFleetIsLeftAlone, "foreign": foreignThingsAreIgnored,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, ca)
		})
	}
}

func surgeRaisesTheFloor(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "surge", 20)
	a, b := f.addPod(2.45), f.addPod(0)
	f.await(counts{5, 5, 5})
	if decision := f.resource.Status.Scaling.LastDecision; !strings.HasPrefix(decision, "scaled up from 2 to 5 pods: demand is 2.") {
		t.Errorf("the decision is %q", decision)
	}
	f.awaitEvent(f.resource.Status.Scaling.LastDecision)

	b.use(0.55)
	f.await(counts{6, 6, 6})
	f.awaitEvent(f.resource.Status.Scaling.LastDecision)
	operatortest.Eventually(t, func() error { return expect("floor metric", floorMetric(t, "surge"), 6) })

	f.patch(f.deployment, `{"spec":{"replicas":2}}`) // as a late sync of the autoscaler does
	f.await(counts{6, 6, 6})
	f.patch(f.deployment, `{"spec":{"replicas":9}}`)
	a.rounds(t, 2)
	f.must(expect("a higher count", f.read(), counts{6, 6, 9}))

	f.must(cluster.Client.Delete(t.Context(), f.resource))
	operatortest.Eventually(t, func() error { return expect("floor metric", floorMetric(t, "surge"), -1) })
}

// floorMetric returns -1 if the fleet has no series.
func floorMetric(t *testing.T, fleet string) float64 {
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "tidegate_scaling_floor_replicas" && series.GetLabel()[0].GetValue() == fleet {
				return series.GetGauge().GetValue()
			}
		}
	}
	return -1
}

func limitsAreReported(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "limits", 4)
	f.addPod(3)
	f.await(counts{4, 4, 4})
	f.awaitLimit("MaxReplicas")
	f.awaitEvent("The load needs more pods than the maximum of 4; raise spec.scaling.maxReplicas.")

	f.patch(f.resource, `{"spec":{"scaling":{"maxReplicas":3}}}`)
	f.await(counts{3, 3, 4})

	pending := f.createPod(1, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable})
	f.awaitLimit("Unschedulable")
	f.must(cluster.Client.Delete(t.Context(), pending))
	f.patch(f.resource, `{"spec":{"scaling":{"maxReplicas":30}}}`)
	f.awaitLimit("NotLimited")
}

func obstaclesAreReported(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "obstacles", 4)
	setStatus := func(object client.Object, status string) {
		f.must(cluster.Client.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
	}
	setStatus(f.autoscaler, `{"desiredReplicas":4,"conditions":[{"type":"ScalingLimited","status":"True","reason":"TooManyReplicas"}]}`)
	f.awaitLimit("MaxReplicas")
	setStatus(f.autoscaler, `{"conditions":[{"type":"ScalingActive","status":"False","lastTransitionTime":"2020-01-01T00:00:00Z"}]}`)
	f.awaitLimit("AutoscalerInactive")
	setStatus(f.deployment, `{"conditions":[{"type":"ReplicaFailure","status":"True","message":"exceeded quota"}]}`)
	f.awaitLimit("PodsRefused")
}

func crowdedPodSheds(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "shed", 20)
	empty, crowded := f.addPod(0), f.addPod(0.7)
	operatortest.Eventually(t, func() error { return expect("the crowded pod sheds", crowded.shed.Load() > 0, true) })
	f.must(expect("shed by the empty pod", empty.shed.Load(), 0))
}

func externalModeHasNoFloor(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "external", 20)
	p := f.addPod(2.45)
	f.await(counts{5, 5, 5})
	f.patch(f.resource, `{"spec":{"scaling":{"mode":"External"}}}`)
	f.await(counts{0, 5, 5})
	f.patch(f.deployment, `{"spec":{"replicas":1}}`)
	p.rounds(t, 2)
	f.must(expect("the user's count", f.read().replicas, 1))
	f.must(expect("status.scaling", f.resource.Status.Scaling, nil))
}

func restingFleetIsLeftAlone(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "rest", 20)
	p := f.addPod(0.3)
	f.awaitLimit("NotLimited")
	versions := func() [3]string {
		f.read()
		return [3]string{f.resource.ResourceVersion, f.deployment.ResourceVersion, f.autoscaler.ResourceVersion}
	}
	before := versions()
	p.rounds(t, 3)
	f.must(expect("versions", versions(), before))

	f.patch(f.resource, `{"spec":{"scaling":{"minReplicas":4}}}`)
	f.await(counts{0, 4, 4})
	f.patch(f.resource, `{"spec":{"scaling":{"minReplicas":1}}}`)
	f.await(counts{0, 1, 4})
}

func foreignThingsAreIgnored(t *testing.T, ca pkitest.CA) {
	f := newFleet(t, ca, "foreign", 20)
	f.patch(f.deployment, `{"metadata":{"ownerReferences":null}}`)
	f.patch(f.autoscaler, `{"metadata":{"ownerReferences":null}}`)
	other := f.addPodOf("another-fleet", 9)
	f.addPod(2.45).rounds(t, 3)
	f.await(counts{5, 2, 2})
	f.must(expect("polls of another fleet's pod", other.polls.Load(), 0))
}

func TestNewLeaderCarriesOn(t *testing.T) {
	ca := pkitest.New(t)
	stop := lead(t, ca)
	f := newFleet(t, ca, "handover", 20)
	p := f.addPod(2.45)
	f.await(counts{5, 5, 5})
	stop()

	p.use(0.1)
	f.patch(f.deployment, `{"spec":{"replicas":2}}`)
	stop = lead(t, ca)
	p.rounds(t, 3)
	f.await(counts{5, 5, 5})
	stop()

	// A floor whose time is up still stays while a pod is silent.
	f.resource.Status.Scaling = &v1alpha1.ScalingStatus{Floor: 5, FloorTime: new(metav1.NewTime(time.Now().Add(-time.Hour)))}
	f.must(cluster.Client.Status().Update(t.Context(), f.resource))
	f.addPodOf("another-fleet", 0)
	lead(t, ca)
	p.rounds(t, 3)
	f.must(expect("with a silent pod", f.read(), counts{5, 5, 5}))

	var pods corev1.PodList
	f.must(cluster.Client.List(t.Context(), &pods))
	for _, pod := range pods.Items {
		f.must(cluster.Client.Delete(t.Context(), &pod))
	}
	f.addPod(0.1)
	f.await(counts{3, 3, 5})
	f.awaitEvent("lowered the minimum from 5 to 3 pods: the overload has passed; demand is 0.1 times one pod's capacity")
}
