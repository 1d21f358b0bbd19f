//go:build !linux

package load

import "errors"

// readQueues needs Linux, as the agent does. Other systems link only the client.
func readQueues([]int, bool) (accepting, unread int, err error) {
	return 0, 0, errors.ErrUnsupported
}

func ownCPU() (own, children float64, err error) { return 0, 0, errors.ErrUnsupported }
