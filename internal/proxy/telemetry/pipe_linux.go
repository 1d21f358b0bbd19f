package telemetry

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen asks for a wide pipe, and returns the capacity that the pipe then has.
func widen(pipe *os.File) (capacity int) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		// A user who is over the kernel's quota for pipes keeps the narrow one.
		_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipe)
		capacity, _ = unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0)
	})
	return max(capacity, 0)
}
