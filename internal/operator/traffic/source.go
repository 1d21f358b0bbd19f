package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/operator/routing"
)

const (
	// trafficWait leaves a pod time to record its first second, and inspectWait time for a name server that is silent.
	trafficWait, inspectWait = 3 * time.Second, 8 * time.Second
	// trafficLife lets all who watch a fleet share one reading of its pods.
	trafficLife = 500 * time.Millisecond
	// connectingPods is how many pods try connections to a route's endpoints.
	connectingPods = 3
	// inspectionLife bounds the lookups and connections that can be caused for one route.
	inspectionLife = time.Second
)

// source is the live.Source of all fleets. A query's Namespace has been checked against the ticket.
type source struct {
	Options
	pods *pods
	// shared has the readings that are under way or recent, as functions that wait for their results.
	mu     sync.Mutex
	shared *utilcache.Expiring
}

func newSource(api client.Reader, options Options) *source {
	return &source{Options: options, pods: &pods{Options: options, reader: api}, shared: utilcache.NewExpiring()}
}

// share runs read once for all who ask for the same key until life after its end. None of them can cancel it.
func share[T any](s *source, key any, wait, life time.Duration, read func(context.Context) T) T {
	s.mu.Lock()
	result, found := s.shared.Get(key)
	if !found {
		var once func() T
		once = sync.OnceValue(func() T {
			ctx, cancel := context.WithTimeout(context.Background(), wait)
			defer cancel()
			defer s.shared.Set(key, once, life)
			return read(ctx)
		})
		result = once
		s.shared.Set(key, once, wait+life)
	}
	s.mu.Unlock()
	return result.(func() T)()
}

// fleets gives those that the query names and that serve something of its namespace.
func (s *source) fleets(q live.Query) ([]routing.Fleet, error) {
	all := s.Routes.FleetsOf(q.Namespace)
	if q.Fleet == "" {
		return all, nil
	}
	names := []string{"none"}
	for i, f := range all {
		if f.Name == q.Fleet {
			return all[i : i+1], nil
		}
		names = append(names[:i], f.Name)
	}
	where := ""
	if q.Namespace != "" {
		where = " that serves namespace " + q.Namespace
	}
	return nil, live.StatusError{Status: http.StatusNotFound, Message: fmt.Sprintf("there is no fleet %q%s; the fleets are: %s", q.Fleet, where, strings.Join(names, ", "))}
}

// eachFleet reads the query's fleets at the same time.
func eachFleet[T any](fleets []routing.Fleet, read func(routing.Fleet) T) []T {
	results := make([]T, len(fleets))
	var reading errgroup.Group
	reading.SetLimit(64)
	for i, f := range fleets {
		reading.Go(func() error {
			results[i] = read(f)
			return nil
		})
	}
	_ = reading.Wait() // Nothing fails.
	return results
}

// Traffic implements live.Source.
func (s *source) Traffic(_ context.Context, q live.Query) ([]live.Traffic, error) {
	fleets, err := s.fleets(q)
	type key struct {
		fleet   string
		seconds int
	}
	return eachFleet(fleets, func(f routing.Fleet) live.Traffic {
		return share(s, key{f.Name, q.Seconds}, trafficWait, trafficLife, func(ctx context.Context) live.Traffic {
			found, coverage := askAll(ctx, s.pods, f, func(_ int, pod live.Client) ([]live.Traffic, error) {
				return pod.Traffic(ctx, live.Query{Seconds: q.Seconds})
			})
			traffic := live.MergeTraffic(found...)
			traffic.Coverage, traffic.Demand = coverage, s.Demand(f.Name)
			return traffic
		}).In(q.Namespace)
	}), err
}

// Inspect implements live.Source. A fleet that lacks the route gives only its classes, unless the query names it.
func (s *source) Inspect(_ context.Context, q live.Query) ([]live.Inspection, error) {
	if q.Namespace != "" && q.Source.Name != "" && q.Source.Namespace != q.Namespace {
		return nil, live.StatusError{Status: http.StatusForbidden, Message: fmt.Sprintf("%s is not in namespace %s", q.Source, q.Namespace)}
	}
	// The fleets' classes are no secret, and are what a namespace with only a misspelt one needs.
	fleets := slices.DeleteFunc(s.Routes.FleetsOf(""), func(f routing.Fleet) bool {
		return q.Fleet != "" && f.Name != q.Fleet || q.Namespace != "" && f.Classes == nil && !f.Has(q.Source)
	})
	return eachFleet(fleets, func(f routing.Fleet) live.Inspection {
		if !f.Has(q.Source) && (q.Fleet == "" || q.Namespace != "") {
			return live.Inspection{Coverage: live.Coverage{Fleet: f.Name}, Classes: f.Classes}
		}
		q := q
		q.Fleet = f.Name
		return share(s, q, inspectWait, inspectionLife, func(ctx context.Context) live.Inspection {
			found, coverage := askAll(ctx, s.pods, f, func(i int, pod live.Client) ([]live.Inspection, error) {
				ofPod := q
				ofPod.Connect = q.Connect && i < connectingPods
				return pod.Inspect(ctx, ofPod)
			})
			inspection := live.MergeInspections(found...)
			inspection.Coverage, inspection.Classes, inspection.Assigned = coverage, f.Classes, f.Has(q.Source)
			return inspection
		}).In(q.Namespace)
	}), nil
}

// Config implements live.Source. It takes the first pod that responds.
func (s *source) Config(ctx context.Context, q live.Query) (*live.Config, error) {
	q.Namespace = ""
	fleets, err := s.fleets(q)
	if err != nil {
		return nil, err
	}
	if len(fleets) != 1 {
		return nil, live.StatusError{Status: http.StatusBadRequest, Message: `name a fleet; "kubectl get tide" lists them`}
	}
	list, err := s.pods.of(ctx, fleets[0])
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("fleet %s has no running pod %s", fleets[0].Name, q.Pod)
	for _, p := range list {
		if q.Pod != "" && p.name != q.Pod {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, inspectWait)
		config, failure := p.Config(asking, q)
		cancel()
		if failure == nil {
			config.Fleet, config.Pod = fleets[0].Name, p.name
			return config, nil
		}
		if status, ok := errors.AsType[live.StatusError](failure); ok && status.Status == http.StatusNotFound && q.Host != "" {
			return nil, failure
		}
		err = errors.New(describe(p.name, failure))
	}
	return nil, err
}

func (s *source) reportFaults(ctx context.Context) {
	fleets := s.Routes.FleetsOf("")
	s.pods.forgetOthers(fleets)
	// A fleet in shadow leaves the Ingresses alone.
	eachFleet(slices.DeleteFunc(fleets, func(f routing.Fleet) bool { return f.InShadow() }), func(f routing.Fleet) bool {
		asking, cancel := context.WithTimeout(ctx, trafficWait)
		defer cancel()
		faults, _ := askAll(asking, s.pods, f, func(_ int, pod live.Client) ([]live.Error, error) { return pod.Faults(asking, live.Query{}) })
		s.Routes.ReportFaults(ctx, f, live.MergeErrors(faults))
		return true
	})
}
