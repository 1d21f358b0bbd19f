package route

// Traffic is what a proxy has counted since it started, and its connections now.
type Traffic struct {
	Accepted, Handled, Requests       uint64
	Active, Reading, Writing, Waiting int
	// Queued requests wait for their turn at the CPU, and Refused counts those that never got it. Requests includes both.
	Queued  int
	Refused uint64
	// Workers is the number of processes that take new connections, and so of the cores that they can use.
	Workers int
	// Slots counts the connections, from clients and to backends, that cannot be closed to make room. From SlotLimit on,
	// requests are rejected.
	Slots, SlotLimit int
}
