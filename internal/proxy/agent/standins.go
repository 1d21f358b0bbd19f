//go:build linux

package agent

import (
	"context"
	"maps"
	"slices"
)

// Workers from before a reload share the dictionary with the new ones, and still get requests: until the reload is over,
// and afterwards on each connection that had yet to make its first. They read a host's newest record if their
// configuration can serve it. Otherwise the last record that it could serve stands in, unless the host has gained a guard
// since: then the client is told to ask again, and reaches a new worker.

// elder is a generation that a reload has replaced, or is about to.
type elder struct {
	number int
	plan   *plan
	// frozen keeps it to the records that it has, since new ones may depend on settings that it lacks.
	frozen bool
}

// standIns works out the record for each elder that cannot serve a host as it is now. Zero means that it has none.
func (w *world) standIns(host string, old *record, elders []elder) map[int]uint64 {
	var ids map[int]uint64
	for _, e := range elders {
		if !e.frozen && e.plan.serves(w, host) {
			continue
		}
		id, has := old.standIns[e.number]
		if !has {
			id = old.id
		}
		if ids == nil {
			ids = map[int]uint64{}
		}
		ids[e.number] = id
	}
	return ids
}

// noteGuards returns the generations whose stand-in may admit a request that the host now refuses.
func (w *world) noteGuards(r *record, guards string, standIns map[int]uint64) map[int]bool {
	changed, before := guards != "" && guards != r.guards, r.outdated
	w.newGuards, r.guards, r.outdated = w.newGuards || changed, guards, nil
	for generation := range standIns {
		if changed || before[generation] {
			if r.outdated == nil {
				r.outdated = map[int]bool{}
			}
			r.outdated[generation] = true
		}
	}
	return r.outdated
}

// outdate does the same for whole generations: those whose settings guard otherwise, and those that cannot see a host's new
// guards since they have another dictionary.
func (a *Agent) outdate(ctx context.Context) error {
	w, running, upTo := a.world, a.running.Load(), 0
	for _, e := range a.processes.elders() {
		if e.plan.Settings.Guards != running.plan.Settings.Guards || w.newGuards && e.plan.DictionaryBytes != running.plan.DictionaryBytes {
			upTo = e.number
		}
	}
	if w.newGuards || upTo > a.outdated {
		a.processes.endOrphans()
	}
	if upTo > a.outdated {
		if err := a.control.Outdate(ctx, running.number, upTo); err != nil {
			return err
		}
		a.outdated = upTo
	}
	w.newGuards = false
	return nil
}

// copies lists what a record holds in the dictionary.
func (r *record) copies() []uint64 {
	return slices.AppendSeq([]uint64{r.id}, maps.Values(r.standIns))
}

// release gives a record other copies, and returns those that it holds no longer.
func (r *record) release(id uint64, standIns map[int]uint64) []uint64 {
	before := r.copies()
	r.id, r.standIns = id, standIns
	after := r.copies()
	return slices.DeleteFunc(before, func(id uint64) bool { return id == 0 || slices.Contains(after, id) })
}

// releaseStandIns returns those whose workers have all ended.
func (w *world) releaseStandIns(elders []elder) (ids []uint64) {
	for _, r := range w.records {
		if len(r.standIns) == 0 {
			continue
		}
		needed := maps.Clone(r.standIns)
		maps.DeleteFunc(needed, func(number int, _ uint64) bool {
			return !slices.ContainsFunc(elders, func(e elder) bool { return e.number == number })
		})
		ids = append(ids, r.release(r.id, needed)...)
	}
	return ids
}
