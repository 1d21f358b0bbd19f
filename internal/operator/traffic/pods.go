package traffic

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/operator/autoscale"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/routing"
	"tidegate.dev/tidegate/internal/pki"
)

// pods reaches the agents, on the port of their load reports.
type pods struct {
	Options
	reader client.Reader
	// transports has each fleet's, which trusts only that fleet's certificate.
	transports sync.Map
}

type pod struct {
	live.Client
	name string
}

// of gives a fleet's ready pods by name, and then the stopping ones that still serve.
func (p *pods) of(ctx context.Context, f routing.Fleet) ([]pod, error) {
	var list corev1.PodList
	err := p.reader.List(ctx, &list, client.InNamespace(fleet.Namespace(f.NginxIngressController, p.Namespace)),
		client.MatchingLabels(fleet.Selector(f.NginxIngressController)), client.UnsafeDisableDeepCopy)
	transport, _ := p.transports.LoadOrStore(f.Name, &http.Transport{
		TLSClientConfig: p.Identity.Client(pki.FleetName(f.Name)), TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 30 * time.Second,
	})
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	var ready, stopping []pod
	for i := range list.Items {
		item := &list.Items[i]
		isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
		found := pod{live.Client{Transport: transport.(*http.Transport), URL: "https://" + autoscale.LoadAddress(item)}, item.Name}
		switch {
		case item.Status.PodIP == "" || !slices.ContainsFunc(item.Status.Conditions, isReady):
		case item.DeletionTimestamp == nil:
			ready = append(ready, found)
		default:
			stopping = append(stopping, found)
		}
	}
	return append(ready, stopping...), err
}

func (p *pods) forgetOthers(fleets []routing.Fleet) {
	for name := range p.transports.Range {
		if !slices.ContainsFunc(fleets, func(f routing.Fleet) bool { return f.Name == name }) {
			p.transports.Delete(name) // Its idle connections time out.
		}
	}
}

// askAll asks a fleet's pods at the same time, and joins their lists in the order of the pods.
func askAll[T any](ctx context.Context, p *pods, f routing.Fleet, ask func(int, live.Client) ([]T, error)) ([]T, live.Coverage) {
	coverage := live.Coverage{Fleet: f.Name}
	list, err := p.of(ctx, f)
	if err != nil {
		coverage.Unreachable = []string{"the pods cannot be listed: " + err.Error()}
	}
	results, errs := make([][]T, len(list)), make([]error, len(list))
	var asking sync.WaitGroup
	for i, one := range list {
		asking.Go(func() { results[i], errs[i] = ask(i, one.Client) })
	}
	asking.Wait()
	for i, err := range errs {
		if err != nil {
			coverage.Unreachable = append(coverage.Unreachable, describe(list[i].name, err))
		} else {
			coverage.Pods++
		}
	}
	return slices.Concat(results...), coverage
}

func describe(pod string, err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "pod " + pod + " did not respond in time"
	case live.HasStatus(err, http.StatusNotFound):
		return "pod " + pod + " runs an older version"
	}
	return "pod " + pod + ": " + err.Error()
}
