package gateways_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/operator/gateways"
	"tidegate.dev/tidegate/internal/translate/object"
)

// theirs has fields that no release of the API has, and is spelled as Go would write it.
const theirs = `{"conditions":[{"future":[1,9007199254740993],"type":"Accepted"}],"controllerName":"example.com/other","parentRef":{"name":"web","scope":"All"}}`

func ours(message string) gateways.Status {
	return gateways.Status{Entries: []gateways.Entry{{
		Ref:        gatewayv1.ParentReference{Name: "web"},
		Conditions: []metav1.Condition{{Type: "Accepted", Status: "True", Reason: "Accepted", Message: message, ObservedGeneration: 1}},
	}}}
}

// merged is empty if nothing changes.
func merged(t testing.TB, status gateways.Status, stored string, partial bool, now time.Time) string {
	t.Helper()
	changes := status.Merge(object.HTTPRoute, []byte(stored), []string{"parents"}, partial, now)
	if len(changes) == 0 {
		return ""
	}
	text, err := json.Marshal(changes)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOtherControllersEntriesLoseNothing(t *testing.T) {
	alone := `{"parents":[` + theirs + `]}`
	both := merged(t, ours(strings.Repeat("long ", 10000)), alone, false, time.Now())
	if !strings.HasPrefix(both, `{"parents":[`+theirs+`,`) || len(both) > 2000 {
		t.Errorf("adding an entry gives %.3000s", both)
	}
	if got := merged(t, gateways.Status{}, both, true, time.Now()); got != "" {
		t.Errorf("a partial status removes an entry: %s", got)
	}
	if got := merged(t, gateways.Status{}, both, false, time.Now()); got != alone {
		t.Errorf("removing the entry gives %s", got)
	}
}

func TestFullListsAreLeftAlone(t *testing.T) {
	if got := merged(t, ours(""), `{"parents":[`+strings.Repeat(theirs+",", 31)+theirs+`]}`, false, time.Now()); got != "" {
		t.Errorf("a 33rd parent is written: %.200s", got)
	}
	var conditions []string
	for i := range 8 {
		conditions = append(conditions, fmt.Sprintf(`{"type":"example.com/C%d"}`, i))
	}
	status := gateways.Status{Conditions: ours("").Entries[0].Conditions}
	if got := status.Merge(object.Gateway, []byte(`{"conditions":[`+strings.Join(conditions, ",")+`]}`), []string{"conditions"}, false, time.Now()); len(got) > 0 {
		t.Errorf("a ninth condition is written: %v", got)
	}
}

// Whatever is stored, one write settles it.
func FuzzMerge(f *testing.F) {
	f.Add(`{"parents":[`+theirs+`]}`, "fine")
	f.Add(`{"parents":[1,{"controllerName":"tidegate.dev/gateway","conditions":{}}]}`, "\xff")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, stored, message string) {
		now := time.Now()
		if once := merged(t, ours(message), stored, false, now); once != "" {
			if twice := merged(t, ours(message), once, false, now.Add(time.Hour)); twice != "" {
				t.Errorf("%s is followed by %s", once, twice)
			}
		}
	})
}
