package routing

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// maxWorstProblems bounds the list in status.routes.
const maxWorstProblems = 10

// problemStore has a fleet's Ingresses, statuses and problems as of the last flush, for readers that must not wait for a translation.
type problemStore struct {
	mu sync.Mutex
	// ingresses has the time since which each has been in the feed as it is; zero if it is not served.
	ingresses map[object.Ref]time.Time
	// problems has only the objects with any.
	problems map[object.Ref][]problem.Problem
	settings translate.Settings
	kept     map[object.Ref]*corev1.Secret

	gateways  map[object.Ref]translated
	listeners listeners
}

// listeners is what all of a fleet's listeners ask for.
type listeners struct {
	ports    []v1alpha1.GatewayPort
	keyVault []gateway.KeyVaultListener
}

// translated is an object of Gateway API as a fleet has it.
type translated struct {
	*gateway.Status
	// since is when its generation came into the feed, or the last of its listeners became programmed.
	since time.Time
	listeners
}

// programs lists what of a status the pods have to apply.
func programs(status *gateway.Status) []string {
	names := []string{fmt.Sprint(status.Generation)}
	for _, l := range status.Listeners {
		if meta.IsStatusConditionTrue(l.Conditions, programmed) {
			names = append(names, string(l.Name))
		}
	}
	return names
}

func (l *problemStore) updateGateway(ref object.Ref, status *gateway.Status) {
	switch old := l.gateways[ref]; {
	case status == nil:
		delete(l.gateways, ref)
	case old.Status != nil && slices.Equal(programs(old.Status), programs(status)):
		l.gateways[ref] = translated{Status: status, since: old.since}
	default:
		l.gateways[ref] = translated{Status: status, since: time.Now()}
	}
}

func (l *problemStore) translationOf(ref object.Ref) translated {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.gateways[ref]
	t.listeners = l.listeners
	return t
}

func (l *problemStore) fleetWide() listeners {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listeners
}

// gatewayObjects lists the fleet's objects of some kinds of Gateway API, or with none of all.
func (l *problemStore) gatewayObjects(kinds ...string) (refs []object.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ref := range l.gateways {
		if len(kinds) == 0 || slices.Contains(kinds, ref.Kind) {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (l *problemStore) update(driver *translate.Driver, changed []object.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settings, l.kept = driver.Settings(), driver.Kept()
	l.listeners = listeners{driver.Ports(), driver.KeyVaultListeners()}
	for _, ref := range changed {
		switch {
		case gatewayapi.KindNamed(ref.Kind) != nil:
			l.updateGateway(ref, driver.Status(ref))
		case driver.Serves(ref):
			l.ingresses[ref] = time.Now()
		case driver.Has(ref):
			l.ingresses[ref] = time.Time{}
		default:
			delete(l.ingresses, ref)
		}
		if problems := driver.Problems(ref); len(problems) > 0 {
			l.problems[ref] = problems
		} else {
			delete(l.problems, ref)
		}
	}
}

func (l *problemStore) inFeedSince(ref object.Ref) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ingresses[ref]
}

// fallbacks are the settings in force and the certificates whose Secrets are lost. Nobody may change them.
func (l *problemStore) fallbacks() (translate.Settings, map[object.Ref]*corev1.Secret) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settings, l.kept
}

func (l *problemStore) problemsOf(o object.Ref) []problem.Problem {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.problems[o]
}

// summary sums up a fleet's problems. It is taken every second, so it keeps only the worst and never sorts them all.
type summary struct {
	ingresses, problems int
	byEffect            map[problem.Effect]int
	worst               []problem.Problem
}

func (l *problemStore) summary() summary {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := summary{ingresses: len(l.ingresses), byEffect: map[problem.Effect]int{}}
	for _, problems := range l.problems {
		c.add(problems)
	}
	return c
}

func (c *summary) add(problems []problem.Problem) {
	for _, p := range problems {
		c.problems++
		c.byEffect[p.Effect]++
		if len(c.worst) < maxWorstProblems || graver(p, c.worst[maxWorstProblems-1]) < 0 {
			c.worst = gravestFirst(append(c.worst[:min(len(c.worst), maxWorstProblems-1)], p))
		}
	}
}

var effectsByGravity = []problem.Effect{problem.Dropped, problem.Refused, problem.Unsupported, problem.Differs, problem.Same}

func graver(a, b problem.Problem) int {
	return cmp.Or(cmp.Compare(slices.Index(effectsByGravity, a.Effect), slices.Index(effectsByGravity, b.Effect)),
		a.Object.Compare(b.Object), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Fix, b.Fix))
}

// gravestFirst sorts in place.
func gravestFirst(problems []problem.Problem) []problem.Problem {
	slices.SortFunc(problems, graver)
	return problems
}
