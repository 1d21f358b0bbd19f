package examples_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/test/programs"
)

func installCalico(t *testing.T) {
	cluster.Install(t, operatortest.CalicoPolicies)
	cluster.Install(t, operatortest.CalicoGlobalPolicies)
}

// asStored moves a Calico policy to the group of Calico's CRDs, whose schemas are generated from the same Go types.
func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object.GetAPIVersion() == "projectcalico.org/v3" {
		object.SetAPIVersion("crd.projectcalico.org/v1")
	}
	return object
}

func TestCalicosSchemasRefuseAMistake(t *testing.T) {
	installCalico(t)
	for _, name := range []string{"network-policy.yaml", "global-network-policy.yaml"} {
		for field, rule := range map[string]map[string]any{
			"port":     {"action": "Allow", "destination": map[string]any{"port": int64(80)}},
			"selector": {"action": "Allow", "source": map[string]any{"selector": map[string]any{"app": "web"}}},
			"action":   {"protocol": "TCP"},
		} {
			policy := asStored(read(t, os.DirFS(programs.Checkout("examples", "calico")), name)[0])
			policy.Object["spec"].(map[string]any)["ingress"] = []any{rule}
			if err := tryApply(t, policy); err == nil || !strings.Contains(err.Error(), "."+field) {
				t.Errorf("%s with a wrong %s: %v", name, field, err)
			}
		}
	}
}

func TestCalicoPoliciesOpenTheRightPorts(t *testing.T) {
	// Each port, and whether it is open to all.
	want := map[string]map[int]bool{
		"tidegate-fleets": {
			v1alpha1.PortHTTP: true, v1alpha1.PortHTTPS: true, v1alpha1.PortMetrics: false, v1alpha1.PortFeed: false, v1alpha1.PortLoad: false,
		},
		"tidegate-operator": {fleet.OperatorFeedPort: false, 10250: true, 8443: false},
		"from-tidegate":     {},
	}
	files := os.DirFS(programs.Checkout("examples", "calico"))
	for _, object := range slices.Concat(read(t, files, "network-policy.yaml"), read(t, files, "global-network-policy.yaml")) {
		var policy struct {
			Spec struct {
				Ingress []struct {
					Source      map[string]any
					Destination struct{ Ports []int }
				}
			}
		}
		text, err := object.MarshalJSON()
		if err := errors.Join(err, json.Unmarshal(text, &policy)); err != nil {
			t.Fatal(err)
		}
		got := map[int]bool{}
		for _, rule := range policy.Spec.Ingress {
			if len(rule.Source) == 0 && len(rule.Destination.Ports) == 0 {
				t.Errorf("%s opens everything", object.GetName())
			}
			for _, port := range rule.Destination.Ports {
				got[port] = len(rule.Source) == 0
			}
		}
		if !maps.Equal(got, want[object.GetName()]) {
			t.Errorf("%s opens %v, want %v", object.GetName(), got, want[object.GetName()])
		}
	}
}
