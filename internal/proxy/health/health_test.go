package health

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

const (
	ms      = time.Millisecond
	timeout = time.Minute
)

// behaviour gives the status and the time of one response.
type behaviour func(*rand.Rand) (int, time.Duration)

func answers(status int, after time.Duration) behaviour {
	return func(r *rand.Rand) (int, time.Duration) {
		return status, time.Duration(float64(after) * math.Exp(r.NormFloat64()/4)).Round(ms)
	}
}

func sometimes(share float64, rare, usual behaviour) behaviour {
	return func(r *rand.Rand) (int, time.Duration) {
		if r.Float64() < share {
			return rare(r)
		}
		return usual(r)
	}
}

var (
	well   = answers(200, 5*ms)
	broken = answers(500, ms)
	slow   = answers(200, 50*ms)
	hung   = behaviour(func(*rand.Rand) (int, time.Duration) { return 504, timeout })
)

// simulation plays the load balancer and the endpoints of one backend, in steps of 50 ms.
type simulation struct {
	*Tracker
	random     *rand.Rand
	now        time.Time
	rate, owed float64
	pinned     bool
	behaviours []behaviour
	published  []Standing
	claimed    map[[2]uint32]bool
	due        map[int64][]Attempt
	turn       int
}

func record(count int) *route.Backend {
	b := &route.Backend{}
	for i := range count {
		b.Endpoints = append(b.Endpoints, route.Endpoint{Address: fmt.Sprint("10.0.0.", i), ForZones: []string{fmt.Sprint("zone-", i%3)}})
	}
	return b
}

func simulate(seed uint64, rate float64, count int, all behaviour) *simulation {
	s := &simulation{
		Tracker: New(route.Place{}), random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), rate: rate,
		behaviours: slices.Repeat([]behaviour{all}, count), claimed: map[[2]uint32]bool{}, due: map[int64][]Attempt{},
	}
	s.set(record(count))
	return s
}

func (s *simulation) set(b *route.Backend) {
	s.Set("web", b, s.now)
	s.published = s.Standings("web")
}

func (s *simulation) pick() (index int, probe bool) {
	for i, e := range s.published {
		if key := [2]uint32{e.ID, e.Probe}; e.Probe != 0 && !s.claimed[key] {
			s.claimed[key] = true
			return i, true
		}
	}
	for {
		s.turn = (s.turn + 1) % len(s.published)
		if s.random.Float64() < s.published[s.turn].Weight {
			return s.turn, false
		}
	}
}

// run gives the share of the requests that each endpoint got.
func (s *simulation) run(span time.Duration) []float64 {
	const step = 50 * ms
	shares, sent := make([]float64, len(s.published)), 0.0
	tell := func(a Attempt) {
		at := s.now.Add(a.Waited).UnixMilli()/step.Milliseconds() + 1
		s.due[at] = append(s.due[at], a)
	}
	for end := s.now.Add(span); s.now.Before(end); s.now = s.now.Add(step) {
		for s.owed += s.rate * step.Seconds(); s.owed >= 1; s.owed-- {
			i, probe := s.pick()
			shares[i]++
			sent++
			status, took := s.behaviours[i](s.random)
			a := Attempt{Endpoint: s.published[i].ID, Probe: probe, Pinned: s.pinned, Pending: true}
			for a.Waited = 500 * ms; a.Waited < took; a.Reported, a.Waited = a.Waited, 2*a.Waited {
				tell(a)
			}
			a.Status, a.Waited, a.Pending = status, took, false
			tell(a)
		}
		at := s.now.UnixMilli() / step.Milliseconds()
		for _, a := range s.due[at] {
			s.Observe(a, s.now)
		}
		if delete(s.due, at); at%5 == 0 && len(s.Review(s.now)) > 0 {
			s.published = s.Standings("web")
		}
	}
	for i := range shares {
		shares[i] /= sent
	}
	return shares
}

func (s *simulation) ejections() (sum int) {
	for _, e := range s.Standings("web") {
		sum += e.Ejections
	}
	return sum
}

func TestABadEndpointLosesItsShareAndGetsItBack(t *testing.T) {
	for name, fault := range map[string]behaviour{"500": broken, "slow": slow, "hung": hung, "half fail": sometimes(0.5, broken, well)} {
		for _, rate := range []float64{20, 100, 2000} {
			for seed := range uint64(5) {
				s := simulate(seed, rate, 3, well)
				s.run(10 * time.Second)
				s.behaviours[0] = fault
				s.run(5 * time.Second)
				most := cmp.Or(map[string]float64{"half fail": 0.08}[name], 0.02)
				if share := s.run(2 * time.Minute)[0]; share >= most {
					t.Errorf("%s at %v a second, seed %d: it still got %.3f", name, rate, seed, share)
				}
				s.behaviours[0] = well
				s.run(45 * time.Second)
				if share := s.run(15 * time.Second)[0]; share < 0.3 {
					t.Errorf("%s at %v a second, seed %d: after recovering it got %.3f", name, rate, seed, share)
				}
			}
		}
	}
}

func TestASlowEndpointIsToldFromUnevenOnes(t *testing.T) {
	for name, shape := range map[string]func(*rand.Rand) float64{
		"exponential": func(r *rand.Rand) float64 { return 20 * r.ExpFloat64() },
		"lognormal":   func(r *rand.Rand) float64 { return 20 * math.Exp(r.NormFloat64()) },
		"two speeds":  func(r *rand.Rand) float64 { return float64(5 + 95*r.IntN(2)) },
	} {
		times := func(factor float64) behaviour {
			return func(r *rand.Rand) (int, time.Duration) { return 200, time.Duration(factor*shape(r)) * ms }
		}
		var suffered, late int
		for seed := range uint64(100) {
			s := simulate(seed, 100, 3, times(1))
			s.run(10 * time.Second)
			s.behaviours[0] = times(10)
			if s.run(5 * time.Second); s.run(time.Minute)[0] >= 0.02 {
				suffered++
			}
			s.behaviours[0] = times(1)
			if s.run(55 * time.Second); s.run(5 * time.Second)[0] < 0.3 {
				late++
			}
		}
		if suffered+late > 0 {
			t.Errorf("%s: it kept its share in %d runs, and came back late in %d", name, suffered, late)
		}
	}
}

func TestWithoutAFaultNothingIsEjected(t *testing.T) {
	for name, all := range map[string]behaviour{
		"even":        well,
		"errors":      sometimes(0.2, broken, well),
		"long polls":  sometimes(0.1, answers(200, 30*time.Second), well),
		"two speeds":  sometimes(0.4, answers(200, 300*ms), well),
		"slow anyway": answers(200, 3*time.Second),
	} {
		for _, count := range []int{2, 3, 40} {
			for _, rate := range []float64{2, 30, 300} {
				s := simulate(uint64(count), rate, count, all)
				if s.run(10 * time.Minute); s.ejections() > 0 {
					t.Errorf("%s, %d endpoints at %v a second: %d ejections", name, count, rate, s.ejections())
				}
			}
		}
	}
}

func TestAFaultOfTheWholeServiceEjectsNothing(t *testing.T) {
	for _, fault := range []behaviour{broken, slow, hung} {
		for _, count := range []int{2, 3, 40} {
			s := simulate(1, 200, count, well)
			for _, all := range []behaviour{well, fault, well} {
				s.behaviours = slices.Repeat([]behaviour{all}, count)
				s.run(90 * time.Second)
			}
			if s.ejections() > 0 {
				t.Errorf("%d endpoints: %d ejections", count, s.ejections())
			}
		}
	}
}

func TestAnEjectedEndpointReturnsWhenTheOthersAreAsBad(t *testing.T) {
	for _, fault := range []behaviour{broken, slow, hung} {
		s := simulate(1, 100, 3, well)
		s.behaviours[0] = fault
		s.run(10 * time.Second)
		s.behaviours[1], s.behaviours[2] = fault, fault
		s.run(20 * time.Second)
		if shares := s.run(10 * time.Second); slices.Min(shares) < 0.25 {
			t.Errorf("shares %.2f", shares)
		}
	}
}

func TestNoMoreThanHalfAreEjected(t *testing.T) {
	s := simulate(1, 200, 5, broken)
	s.behaviours[4] = well
	out := func() (count int) {
		for _, e := range s.published {
			if e.Ejected != "" {
				count++
			}
		}
		return count
	}
	if s.run(20 * time.Second); out() != 2 {
		t.Errorf("%d of 5 are ejected", out())
	}
	b := record(5)
	b.Endpoints = slices.DeleteFunc(b.Endpoints, func(e route.Endpoint) bool {
		return slices.ContainsFunc(s.published, func(other Standing) bool { return other.Address == e.Address && other.Ejected == "" })
	})
	if s.set(b); out() != 1 {
		t.Errorf("%d of the 2 that are left are ejected", out())
	}
}

func TestASomewhatSlowEndpointGetsLess(t *testing.T) {
	s := simulate(1, 100, 3, answers(200, 20*ms))
	s.behaviours[0] = answers(200, 55*ms)
	s.run(10 * time.Second)
	if share := s.run(time.Minute)[0]; share < 0.03 || share > 0.15 || s.ejections() > 0 {
		t.Errorf("it got %.3f, after %d ejections", share, s.ejections())
	}
}

func TestQuickErrorsAndPinnedRequestsMakeNobodySlow(t *testing.T) {
	s := simulate(1, 100, 2, slow)
	s.behaviours[0] = answers(404, 0)
	s.run(time.Minute)
	s.behaviours[0], s.pinned = well, true
	if shares := s.run(time.Minute); shares[1] < 0.49 || s.ejections() > 0 {
		t.Errorf("shares %.2f after %d ejections", shares, s.ejections())
	}
}

func TestProbesComeEverMoreRarely(t *testing.T) {
	s := simulate(1, 1000, 3, well)
	s.behaviours[0] = broken
	s.run(80 * time.Second) // They wait 1, 2, 4, 8, 16, 20 and 20 s.
	if len(s.claimed) != 7 {
		t.Errorf("%d probes", len(s.claimed))
	}
}

func TestANewEndpointStartsGently(t *testing.T) {
	s := simulate(1, 1000, 2, well)
	s.behaviours = append(s.behaviours, well)
	s.set(record(3))
	first := s.run(time.Second)[2]
	s.run(9 * time.Second)
	if later := s.run(time.Second)[2]; first < 0.02 || first > 0.08 || later < 0.33 {
		t.Errorf("it got %.2f, and then %.2f", first, later)
	}
	if s.run(5 * time.Second); len(s.watched) > 0 {
		t.Error("a settled backend is still reviewed")
	}
	if s.Set("web", nil, s.now); len(s.backends)+len(s.endpoints) > 0 {
		t.Error("a removed backend has left something behind")
	}
}

func TestTrafficLeavesItsZoneOnlyWhileThatFails(t *testing.T) {
	for _, fault := range []behaviour{broken, hung} {
		for _, count := range []int{3, 6} {
			s := simulate(1, 100, count, well)
			s.SetZone("zone-1")
			local := func(all behaviour, settle time.Duration) (sum float64) {
				for i := 1; i < count; i += 3 {
					s.behaviours[i] = all
				}
				s.run(settle)
				for i, share := range s.run(20 * time.Second) {
					if i%3 == 1 {
						sum += share
					}
				}
				return sum
			}
			if before, during, after := local(well, time.Second), local(fault, 5*time.Second), local(well, 40*time.Second); before < 0.999 || during > 0.02 || after < 0.999 {
				t.Errorf("%d endpoints: the zone got %.3f, then %.3f, then %.3f", count, before, during, after)
			}
		}
	}
}
