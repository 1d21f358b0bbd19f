package examples_test

import (
	"testing"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/test/programs"
)

// The Services, Secrets and ConfigMaps that the examples name are the reader's, and are taken to be present.
func TestGatewayExamplesTranslateWithNoProblem(t *testing.T) {
	shown := map[string]bool{}
	for _, folder := range []string{"gateway", "demo"} {
		set, warnings, err := manifest.Read([]string{programs.Checkout("examples", folder)}, nil)
		if err != nil || warnings != nil {
			t.Fatal(warnings, err)
		}
		fleets, err := preview.Input{Set: set}.Translate()
		if err != nil {
			t.Fatal(err)
		}
		for _, fleet := range fleets {
			problems := fleet.FleetProblems()
			if fleet.Own != nil {
				problems = append(problems, fleet.Own.Refusals...)
			}
			if len(problems) > 0 {
				t.Errorf("%s: %v", fleet.Fleet, problems)
			}
		}
		for _, kind := range gatewayapi.Kinds {
			for _, obj := range set.AllOfGatewayAPI(kind.Name) {
				shown[kind.Name] = true
				// A class and a grant have no status from a fleet, and act through the others.
				judged := kind.Name == object.GatewayClass || kind.Name == object.ReferenceGrant
				var problems []problem.Problem
				for _, fleet := range fleets {
					judged = judged || fleet.Status(obj.Ref()) != nil
					problems = append(problems, fleet.Problems(obj)...)
				}
				if !judged || problems != nil {
					t.Errorf("%s: some fleet has it: %v; problems: %v", obj, judged, problems)
				}
			}
		}
	}
	if len(shown) != len(gatewayapi.Kinds) {
		t.Errorf("there are examples only of %v", shown)
	}
}
