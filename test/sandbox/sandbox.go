//go:build linux

// Package sandbox runs a test in user, network and mount namespaces of its own. That gives it any port, address and
// resolver, needs no privileges, and lets no packet out: the only interface is lo.
package sandbox

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// insideVariable is set for the copy of the test binary that runs in the namespaces.
const insideVariable = "TIDEGATE_TEST_SANDBOX"

// userID is the user inside. It is not root, as in a pod; an NGINX that is root would want a second user.
const userID = 65532

var runnerLines = regexp.MustCompile(`(?m)^\s*(=== |--- |FAIL$|PASS$).*\n`)

// Run makes the test parallel, and calls body in a copy of this process that has the namespaces.
func Run(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		furnish(t)
		body()
		return
	}
	t.Parallel()
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.timeout=5m", "-test.run="+strings.Join(levels, "/"))
	child.Env = append(os.Environ(), insideVariable+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: userID, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: userID, HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_ADMIN},
		Pdeathsig:   unix.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread that started the process.
	defer runtime.UnlockOSThread()
	output, err := child.CombinedOutput()
	switch {
	case child.ProcessState == nil:
		t.Fatalf("cannot make namespaces; these tests need unprivileged user namespaces: %v", err)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Errorf("%v\n%s", err, runnerLines.ReplaceAll(output, nil))
	default:
		t.Logf("%s", runnerLines.ReplaceAll(output, nil))
	}
}

func furnish(t *testing.T) {
	t.Helper()
	if links, err := net.Interfaces(); err != nil || len(links) != 1 || links[0].Flags&net.FlagUp != 0 {
		t.Fatalf("%s is set, but this is no new network namespace", insideVariable)
	}
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	configure(t, "lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) error {
		r.SetUint16(unix.IFF_UP)
		return nil
	})
}

// Cover hides a file behind one with this content. It is for the body of Run.
func Cover(t *testing.T, path, content string) {
	t.Helper()
	cover := filepath.Join(t.TempDir(), filepath.Base(path))
	must(t, os.WriteFile(cover, []byte(content), 0o600))
	must(t, unix.Mount(cover, path, "", unix.MS_BIND, ""))
}

// Claim gives lo an address. The rest of an IPv4 prefix can then be listened on too, but is no interface's address.
// It is for the body of Run.
func Claim(t *testing.T, prefix string) {
	t.Helper()
	parsed, err := netip.ParsePrefix(prefix)
	must(t, err)
	if parsed.Addr().Is6() {
		claimIPv6(t, parsed)
		return
	}
	ip := parsed.Addr().AsSlice()
	alias := fmt.Sprintf("lo:%x", ip)
	configure(t, alias, unix.SIOCSIFADDR, func(r *unix.Ifreq) error { return r.SetInet4Addr(ip) })
	configure(t, alias, unix.SIOCSIFNETMASK, func(r *unix.Ifreq) error { return r.SetInet4Addr(net.CIDRMask(parsed.Bits(), 32)) })
}

func claimIPv6(t *testing.T, prefix netip.Prefix) {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(socket) }()
	// This is Linux's in6_ifreq, in which lo is always the first interface.
	request := struct {
		address    [16]byte
		bits, link int32
	}{prefix.Addr().As16(), int32(prefix.Bits()), 1}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCSIFADDR, uintptr(unsafe.Pointer(&request))); errno != 0 {
		t.Fatal(errno)
	}
}

func configure(t *testing.T, link string, operation uint, fill func(*unix.Ifreq) error) {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq(link)
	must(t, err)
	must(t, fill(request))
	must(t, unix.IoctlIfreq(socket, operation, request))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
