//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

// laneTimeout is ample for a saturated worker to take some records.
const laneTimeout = 10 * time.Second

// lane has the records that never reload: endpoints, certificates and address lists. It has a lock of its own, so that they
// wait for no reload and no test of a configuration, only for a new dictionary.
type lane struct {
	mu         sync.Mutex
	records    map[string]*laneRecord
	rejections map[string]route.Rejection
	// unused has the deleted records that are still in the dictionary, and since when.
	unused map[string]time.Time
	// behind says that the dictionary may lack some of them.
	behind bool
	// These have the feed's bytes of each record, by name, for readers that cannot wait for mu.
	backends, certificates, ranges sync.Map
}

// backend is nil for one that is absent.
func (l *lane) backend(name string) *route.Backend { return lookUp[route.Backend](&l.backends, name) }

// certificate is nil for one that is absent.
func (l *lane) certificate(name string) *route.Certificate {
	return lookUp[route.Certificate](&l.certificates, name)
}

func lookUp[T any](records *sync.Map, name string) *T {
	data, found := records.Load(name)
	if !found {
		return nil
	}
	record, _ := decode[T](data.([]byte)) // It has been read before.
	return record
}

type laneRecord struct {
	// given is the feed's, and data is what Lua reads.
	given, data []byte
	id          uint64
}

// Update puts those of the records into force that cannot reload. It may be called while Apply is busy.
func (a *Agent) Update(ctx context.Context, records []route.Record) {
	l := &a.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	var changes nginx.Changes
	var changed []string
	for _, r := range records {
		old := cmp.Or(l.records[r.Key], &laneRecord{})
		delete(l.unused, r.Key)
		if route.CanReload(r.Key) || bytes.Equal(old.given, r.Data) {
			continue
		}
		delete(l.rejections, r.Key)
		data, err := a.readLaneRecord(r)
		if err != nil {
			l.rejections[r.Key] = route.Rejection{Key: r.Key, Reason: err.Error()}
			continue
		}
		old.given, l.records[r.Key] = r.Data, old
		a.replaceInLane(&changes, r.Key, data)
		changed = append(changed, r.Key)
	}
	a.refreshStreams(changed...)
	a.sendLane(ctx, &changes)
}

func (a *Agent) replaceInLane(changes *nginx.Changes, key string, data []byte) {
	r := a.lane.records[key]
	replaced := r.id
	r.data, r.id = data, a.lastID.Add(1)
	if a.running.Load() != nil {
		changes.Put(r.id, key, data)
		changes.Drop(replaced)
	}
}

// readLaneRecord gives a record as Lua reads it, and tells the metrics of it.
func (a *Agent) readLaneRecord(r route.Record) ([]byte, error) {
	if strings.ContainsFunc(r.Key, unicode.IsControl) || bytes.IndexByte(r.Data, '\n') >= 0 {
		return nil, errControl
	}
	switch kind, name := route.SplitKey(r.Key); kind {
	case route.KindBackend:
		backend, err := decode[route.Backend](r.Data)
		if err != nil {
			return nil, err
		}
		a.lane.backends.Store(name, r.Data)
		a.metrics.SetBackend(name, backend)
		return a.balance.set(name, backend), nil
	case route.KindCertificate:
		certificate, err := decode[route.Certificate](r.Data)
		if err == nil {
			a.lane.certificates.Store(name, r.Data)
		}
		a.metrics.SetCertificate(name, certificate)
		return r.Data, err
	case route.KindRanges:
		list, err := decode[[]route.CIDR](r.Data)
		if err != nil {
			return nil, err
		}
		a.lane.ranges.Store(name, r.Data)
		return nginx.RangesRecord(*list), nil
	case route.KindZones:
		zones, err := decode[route.Zones](r.Data)
		// A pod never leaves its zone, though it leaves the list while it stops.
		if err == nil && (*zones)[a.options.Place.Node] != "" {
			a.balance.setZone((*zones)[a.options.Place.Node])
		}
		return r.Data, err
	default:
		_, err := decode[route.Replicas](r.Data)
		return r.Data, err
	}
}

// removeFromLane comes after the hosts that used the records have changed. A backend, a certificate or an address list
// stays while a worker may go by a previous record or by earlier settings, which can name it. It needs the agent's lock.
func (a *Agent) removeFromLane(ctx context.Context, keys []string) {
	isBehind := len(a.previous) > 0 || len(a.processes.draining()) > 0 || a.stale || a.desired.rejections[route.SettingsKey] != nil
	l := &a.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	var changes nginx.Changes
	for _, key := range keys {
		delete(l.rejections, key)
		if l.records[key] != nil {
			l.unused[key] = time.Now()
		}
	}
	for key, since := range l.unused {
		kind, name := route.SplitKey(key)
		isNamed := kind == route.KindBackend || kind == route.KindCertificate || kind == route.KindRanges
		if isNamed && isBehind && time.Since(since) < previousLife {
			continue
		}
		old := l.records[key]
		delete(l.records, key)
		delete(l.unused, key)
		changes.Unlink(key)
		changes.Drop(old.id)
		switch kind {
		case route.KindBackend:
			l.backends.Delete(name)
			a.balance.set(name, nil)
			a.metrics.SetBackend(name, nil)
		case route.KindCertificate:
			l.certificates.Delete(name)
			a.metrics.SetCertificate(name, nil)
		case route.KindRanges:
			l.ranges.Delete(name)
		default:
		}
		a.refreshStreams(key)
	}
	a.sendLane(ctx, &changes)
}

func (a *Agent) sendLane(ctx context.Context, changes *nginx.Changes) {
	running := a.running.Load()
	if running == nil || len(changes.Bytes()) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, laneTimeout)
	defer cancel()
	if err := a.send(ctx, running, changes); err != nil {
		a.log.Info("reloading NGINX with a full copy of the routes", "reason", err)
		a.lane.behind = true
	}
}

// state gives the lane's rejections, sorted, and whether it is behind.
func (l *lane) state() (rejections []route.Rejection, behind bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(l.rejections)) {
		rejections = append(rejections, l.rejections[key])
	}
	return rejections, l.behind
}
