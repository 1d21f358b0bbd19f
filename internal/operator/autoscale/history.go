package autoscale

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/scaling/forecast"
)

const (
	// historyRetry is the wait after a failure to read or write a history.
	historyRetry = 10 * time.Second
	// slotClosed is how long after its end a slot surely has its last reports.
	slotClosed = 30 * time.Second
)

// history is a fleet's demand, and its copy in a ConfigMap. The copy is synced beside the rounds, which must not wait.
type history struct {
	// demand is nil until the stored history has been read, or found absent.
	demand *forecast.History
	// base is the stored history that demand continues.
	base []byte
	// failure is why the last sync failed.
	failure error

	nextSync time.Time
	// syncing has the result of the sync that is under way, if one is.
	syncing chan synced
}

// synced is the result of a sync.
type synced struct {
	// found is the history to go on with, if it is not the one that the sync was given.
	found *forecast.History
	base  []byte
	err   error
}

// tend takes the result of a sync that has ended, and starts one that is due. It says whether demand was replaced.
func (h *history) tend(ctx context.Context, now time.Time, store historyStore) (replaced bool) {
	select {
	case result := <-h.syncing:
		h.syncing, h.failure = nil, result.err
		if result.err != nil {
			h.nextSync = now.Add(historyRetry)
			return false
		}
		h.base = result.base
		h.nextSync = now.Truncate(forecast.Slot).Add(forecast.Slot + slotClosed)
		if result.found != nil {
			h.demand = result.found
		}
		return result.found != nil
	default:
	}
	if h.syncing == nil && !now.Before(h.nextSync) {
		var snapshot forecast.History
		if h.demand != nil {
			snapshot = *h.demand
		}
		done, base := make(chan synced, 1), h.base
		h.syncing = done
		store.resource = store.resource.DeepCopy() // The round goes on to change its status.
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundLimit)
			defer cancel()
			done <- store.sync(ctx, &snapshot, base)
		}()
	}
	return false
}

// condition returns ForecastStored, which until the first sync has ended is as the last leader left it.
func (h *history) condition() (c metav1.Condition, known bool) {
	c.Type = v1alpha1.ConditionForecastStored
	if h.failure != nil {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, "HistoryNotStored", fmt.Sprintf("%.900s", h.failure)
	} else {
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, "HistoryStored", "The load history for the forecast is saved every 15 minutes."
	}
	return c, h.failure != nil || h.demand != nil
}

// historyStore reads and writes one fleet's ConfigMap.
type historyStore struct {
	// reader has no cache, in which a history could seem absent.
	reader            client.Reader
	writer            client.Writer
	resource          *v1alpha1.NginxIngressController
	operatorNamespace string
}

// sync writes demand only over the history that it continues, or where there is no ConfigMap. Any other history is
// another leader's or a restored backup, and is taken instead. So what could not be read is never overwritten.
func (s historyStore) sync(ctx context.Context, demand *forecast.History, base []byte) synced {
	data, _ := demand.MarshalBinary() // It does not fail.
	want := fleet.History(s.resource, s.operatorNamespace, data)
	key := client.ObjectKeyFromObject(want)
	failed := func(err error) synced { return synced{err: fmt.Errorf("ConfigMap %s: %w", key, err)} }

	result := synced{base: data}
	stored := &corev1.ConfigMap{}
	switch err := s.reader.Get(ctx, key, stored); {
	case apierrors.IsNotFound(err):
		if err := s.writer.Create(ctx, want, fieldOwner); err != nil {
			return failed(err)
		}
		if base == nil {
			result.found = demand
		}
		return result
	case err != nil:
		return failed(err)
	case !labels.SelectorFromSet(fleet.Labels(s.resource)).Matches(labels.Set(stored.Labels)):
		return failed(errors.New("it already exists and does not belong to this fleet; delete it, or create the fleet with another name or controllerNamePrefix"))
	case base != nil && bytes.Equal(stored.BinaryData[fleet.HistoryKey], base):
		stored.BinaryData = want.BinaryData
	default:
		result = synced{found: &forecast.History{}, base: stored.BinaryData[fleet.HistoryKey]}
		if err := result.found.UnmarshalBinary(result.base); err != nil {
			return failed(fmt.Errorf("%w; restore the ConfigMap, or delete it to start again", err))
		}
	}
	// A history from a backup has another owner or none. An update that changes nothing is not stored.
	stored.OwnerReferences = want.OwnerReferences
	if err := s.writer.Update(ctx, stored, fieldOwner); err != nil {
		return failed(err)
	}
	return result
}
