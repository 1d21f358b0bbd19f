package telemetry

import "slices"

// MaxLabelSets caps the combinations of route, status, method and canary that are counted apart. That is four for each
// of 5,000 hosts, in 7.6 MiB. Requests beyond it are counted by status alone, under the host "_overflow".
const MaxLabelSets = 20_000

const overflowHost = "_overflow"

// labelSets shares the cap among namespaces. One may take it all while no other needs any.
type labelSets struct {
	count int
	// held lists each namespace's, the newest last.
	held map[string][]placedCell
}

type placedCell struct {
	series *series
	cell   *cell
}

// add gives the series a new cell, or nil if there is no room for it. At the cap, a namespace with less than an equal share
// takes the newest of the namespace that has most.
func (l *labelSets) add(s *series, key cellKey) *cell {
	namespace := s.key.namespace
	if l.count >= MaxLabelSets {
		if len(l.held[namespace]) >= MaxLabelSets/len(l.held) {
			return nil
		}
		var most []placedCell
		for _, held := range l.held {
			if len(held) > len(most) {
				most = held
			}
		}
		newest := most[len(most)-1]
		l.remove(newest.series, func(c *cell) bool { return c == newest.cell })
	}
	c := &cell{key: key}
	s.cells, l.held[namespace] = append(s.cells, c), append(l.held[namespace], placedCell{s, c})
	l.count++
	return c
}

// remove takes some of a series' cells away.
func (l *labelSets) remove(s *series, goes func(*cell) bool) {
	if !slices.ContainsFunc(s.cells, goes) {
		return
	}
	namespace := s.key.namespace
	l.count -= len(s.cells)
	s.cells = slices.DeleteFunc(s.cells, goes)
	l.count += len(s.cells)
	l.held[namespace] = slices.DeleteFunc(l.held[namespace], func(p placedCell) bool { return p.series == s && goes(p.cell) })
	if len(l.held[namespace]) == 0 {
		delete(l.held, namespace)
	}
}
