package conf

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
)

// ownFiles is about the most that a worker opens besides connections and bodies.
const ownFiles = 256

func numberOf(list directives, name string) (at int, number uint64) {
	at = slices.IndexFunc(list, func(d directive) bool { return d.Name == name && len(d.Args) == 1 })
	if at >= 0 {
		number, _ = strconv.ParseUint(list[at].Args[0], 10, 32) // NGINX reports one that is no number.
	}
	return at, number
}

// capacity gives the fleet's main and events directives, with as many files and connections as a worker can really have.
func (r *renderer) capacity() (main, events directives) {
	main, events = slices.Clone(r.settings.Main), slices.Clone(r.settings.Events)
	files := cmp.Or(r.OpenFiles, math.MaxUint32)
	if at, wanted := numberOf(main, "worker_rlimit_nofile"); wanted > 0 {
		files = min(wanted, files) // Asked for more than the hard limit, a worker would keep the soft one, which is often 1024.
		main[at] = line(main[at].Name, strconv.FormatUint(files, 10))
	}
	// The fleet's number is what anybody may take, and crowding.lua keeps the rest for those who hold little.
	// NGINX closes idle connections when it lacks slots, but not when it lacks files.
	if at, wanted := numberOf(events, "worker_connections"); wanted > 0 {
		slots := min((wanted*16+12)/13, files-min(ownFiles, files/4))
		events[at] = line(events[at].Name, strconv.FormatUint(slots, 10))
	}
	// A turn of the event loop then takes all that is ready, and turns.lua can keep it short.
	return main, layer(directives{line("epoll_events", "8192")}, events)
}

// AcceptsAll reports whether NGINX accepts every waiting connection at once.
func AcceptsAll(s *route.Settings) bool {
	return slices.ContainsFunc(s.Events, func(d directive) bool { return d.Name == "multi_accept" && slices.Equal(d.Args, words("on")) })
}
