package routing

import (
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

// appliedParts lists what the pods have to apply for a status to be true: the generation, and each programmed listener.
func appliedParts(status *gateway.Status) []string {
	names := []string{fmt.Sprint(status.Generation)}
	for _, l := range status.Listeners {
		if meta.IsStatusConditionTrue(l.Conditions, programmed) {
			names = append(names, string(l.Name))
		}
	}
	return names
}

func (s *problemStore) updateGateway(ref object.Ref, status *gateway.Status) {
	switch old := s.gateways[ref]; {
	case status == nil:
		delete(s.gateways, ref)
	case old.Status != nil && slices.Equal(appliedParts(old.Status), appliedParts(status)):
		s.gateways[ref] = translated{Status: status, since: old.since}
	default:
		s.gateways[ref] = translated{Status: status, since: time.Now()}
	}
}

func (s *problemStore) translationOf(ref object.Ref) translated {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.gateways[ref]
	t.listeners = s.listeners
	return t
}

func (s *problemStore) fleetWide() listeners {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listeners
}

// gatewayObjects lists the fleet's objects of some kinds of Gateway API, or with none of all.
func (s *problemStore) gatewayObjects(kinds ...string) (refs []object.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref := range s.gateways {
		if len(kinds) == 0 || slices.Contains(kinds, ref.Kind) {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (s *problemStore) update(driver *translate.Driver, changed []object.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings, s.kept = driver.Settings(), driver.Kept()
	s.listeners = listeners{driver.Ports(), driver.KeyVaultListeners()}
	for _, ref := range changed {
		switch {
		case gatewayapi.KindNamed(ref.Kind) != nil:
			s.updateGateway(ref, driver.Status(ref))
		case driver.Serves(ref):
			s.ingresses[ref] = time.Now()
		case driver.Has(ref):
			s.ingresses[ref] = time.Time{}
		default:
			delete(s.ingresses, ref)
		}
		if problems := driver.Problems(ref); len(problems) > 0 {
			s.problems[ref] = problems
		} else {
			delete(s.problems, ref)
		}
	}
}

func (s *problemStore) inFeedSince(ref object.Ref) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ingresses[ref]
}

// fallbacks are the settings in force and the certificates whose Secrets are lost. Nobody may change them.
func (s *problemStore) fallbacks() (translate.Settings, map[object.Ref]*corev1.Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings, s.kept
}

func (s *problemStore) problemsOf(o object.Ref) []problem.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.problems[o]
}
