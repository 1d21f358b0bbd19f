package scaling

import "time"

// Source says what holds a floor up.
type Source string

// The sources of a floor.
const (
	Surge       Source = "Surge"
	Schedule    Source = "Schedule"
	Forecast    Source = "Forecast"
	Connections Source = "Connections"
)

// Floor is the fewest pods that one source allows. Its zero value asks for none.
type Floor struct {
	Replicas int32
	Source   Source
	// Reason completes a sentence such as "scaled up from 2 to 5 pods: …".
	Reason string
	// Until is when the source lets go, or zero if no end is in sight.
	Until time.Time
}

// Rise is a floor that is still to come. Its zero value means that none is planned.
type Rise struct {
	Floor
	// At is when the floor rises, which is ahead of the load that it is for.
	At time.Time
}

// Highest returns the floor with the most replicas. Of equal ones it is the one that lasts longest, and then the first.
func Highest(floors ...Floor) Floor {
	var highest Floor
	for _, floor := range floors {
		if floor.Replicas > highest.Replicas || floor.Replicas == highest.Replicas && floor.outlasts(highest) {
			highest = floor
		}
	}
	return highest
}

// outlasts takes an unknown end for an early one, since a surge has no end in sight and is soon over.
func (f Floor) outlasts(other Floor) bool {
	return f.Replicas > 0 && f.Until.After(other.Until)
}

// Earliest returns the rise that comes first, and of those at one time the highest.
func Earliest(rises ...Rise) Rise {
	var first Rise
	for _, rise := range rises {
		if rise.Replicas == 0 {
			continue
		}
		if first.Replicas == 0 || rise.At.Before(first.At) || rise.At.Equal(first.At) && rise.Replicas > first.Replicas {
			first = rise
		}
	}
	return first
}
