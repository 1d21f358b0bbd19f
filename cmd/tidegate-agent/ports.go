//go:build linux

package main

import (
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// allowLowPorts hands CAP_NET_BIND_SERVICE on to NGINX, if this process may have it. Kubernetes gives a capability to a
// process that is not root only through its program's file, and no further. The image's agent is such a file, and gains the
// capability only in a container that adds it, as one on the host's network does.
func allowLowPorts() error {
	const bind = 1 << unix.CAP_NET_BIND_SERVICE
	header, sets := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	if err := unix.Capget(header, &sets[0]); err != nil || sets[0].Permitted&bind == 0 || sets[0].Effective&bind != 0 {
		return err
	}
	// Without it in effect, the agent could not read the memory use of processes that have it.
	sets[0].Effective, sets[0].Inheritable = sets[0].Effective|bind, sets[0].Inheritable|bind
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(sets)), 0) //nolint:gosec // There is no wrapper for all threads.
	if errno == 0 {
		_, _, errno = syscall.AllThreadsSyscall6(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_NET_BIND_SERVICE, 0, 0, 0)
	}
	if errno != 0 {
		return fmt.Errorf("passing on the capability to bind ports below 1024: %w", errno)
	}
	return nil
}
