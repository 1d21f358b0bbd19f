package nginx

import (
	"encoding/binary"
	"os"
	"slices"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
)

const (
	// pulsesFile has a slot for each worker: its process id and a count, which pulse.lua raises twice a second.
	pulsesFile = "pulses"
	pulseBytes = 8
	// maxProcesses is NGINX's own limit.
	maxProcesses = 1024
)

// PreparePulses writes every slot once, so that a volume that fills up later cannot silence a worker.
func PreparePulses(layout conf.Layout) error {
	return os.WriteFile(layout.In(pulsesFile), make([]byte, maxProcesses*pulseBytes), 0o600)
}

// Pulses gives each worker's count by its process id. A worker that drains or has ended stays until another takes its slot.
func Pulses(layout conf.Layout) map[int]uint32 {
	slots, _ := os.ReadFile(layout.In(pulsesFile)) // Without the file, no worker is known to be silent.
	return parsePulses(slots)
}

func parsePulses(slots []byte) map[int]uint32 {
	counts := map[int]uint32{}
	for slot := range slices.Chunk(slots[:len(slots)-len(slots)%pulseBytes], pulseBytes) {
		if pid := binary.NativeEndian.Uint32(slot); pid != 0 {
			counts[int(pid)] = binary.NativeEndian.Uint32(slot[4:])
		}
	}
	return counts
}
