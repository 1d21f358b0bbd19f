//go:build linux

package nginx

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
)

// PipeCount is the length of Program.Pipes.
const PipeCount = 6

// Program runs NGINX.
type Program struct {
	Layout conf.Layout
	// Pipes are the write ends for the access log, the request lines, the spans, the alarms, the audit log and the streams'
	// lines, in that order.
	Pipes []*os.File
	// ErrorLog gets NGINX's own messages. While it waits, so does NGINX.
	ErrorLog io.Writer
}

// ConfigError is NGINX's own message about a configuration that it rejects.
type ConfigError string

func (e ConfigError) Error() string { return "NGINX says: " + string(e) }

var (
	// emergency holds only at the start of a line, since later on a client's text can stand there.
	emergency = regexp.MustCompile(`(?m)^[\d/]+ [\d:]+ \[emerg\] (\d+)#\d+: (.*)`)
	position  = regexp.MustCompile(` in /\S+\.conf:\d+$`)
)

func configError(message string) ConfigError {
	return ConfigError(position.ReplaceAllString(message, ""))
}

func (p Program) command(ctx context.Context, config string, args ...string) *exec.Cmd {
	words := slices.Concat(Command(p.Layout.Root), []string{"-p", p.Layout.Work, "-e", "stderr", "-c", config}, args)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = []string{
		"OPENSSL_CONF=" + os.DevNull,
		// NGINX takes and frees 3 MB for each `map`. Handing that back to the kernel each time is half of a start's CPU.
		"GLIBC_TUNABLES=glibc.malloc.trim_threshold=4194304:glibc.malloc.mmap_threshold=1048576",
		// Room for the titles that NGINX writes over its arguments and environment.
		"TITLE=" + strings.Repeat(" ", 64),
	}
	cmd.ExtraFiles = p.Pipes
	return cmd
}

// Test returns a ConfigError if NGINX would reject the file.
func (p Program) Test(ctx context.Context, config string) error {
	output, err := p.command(ctx, config, "-t", "-q").CombinedOutput()
	if match := emergency.FindSubmatch(output); err != nil && match != nil {
		return configError(string(match[2]))
	}
	if err != nil {
		return fmt.Errorf("testing NGINX's configuration: %w: %s", err, output)
	}
	return nil
}

// Master is a running NGINX. It and its workers are a process group of their own.
type Master struct {
	pid          int
	exited       chan struct{}
	configErrors chan ConfigError
}

// Start returns as soon as the process exists.
func (p Program) Start(config string) (*Master, error) {
	// A master that was killed has left its sockets behind.
	sockets, _ := filepath.Glob(p.Layout.In("*.sock")) // The pattern is valid.
	for _, socket := range sockets {
		if name := filepath.Base(socket); name != conf.ResolverSocket && name != conf.KeySocket {
			_ = os.Remove(socket) // If it stays, NGINX says so.
		}
	}
	messages, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := p.command(context.Background(), config)
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}

	m := &Master{exited: make(chan struct{}), configErrors: make(chan ConfigError, 1)}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Pdeathsig follows the thread that started the process.
		defer runtime.UnlockOSThread()
		defer close(m.exited)
		err := cmd.Start()
		if err == nil {
			m.pid = cmd.Process.Pid
		}
		started <- err
		_ = cmd.Wait() // That it ended is all that matters; its messages say why.
	}()
	if err := <-started; err != nil {
		return nil, errors.Join(err, messages.Close())
	}
	go m.relay(messages, p.ErrorLog)
	return m, nil
}

// relay copies NGINX's messages, and picks out the master's configuration errors, which are the only sign of a failed reload.
func (m *Master) relay(messages *os.File, log io.Writer) {
	defer messages.Close()
	lines := bufio.NewReader(messages)
	for {
		text, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		_, _ = io.WriteString(log, text) // A closed log must not stop the traffic.
		if match := emergency.FindStringSubmatch(text); match != nil && match[1] == fmt.Sprint(m.pid) {
			select {
			case m.configErrors <- configError(match[2]):
			default:
			}
		}
	}
}

// PID is the master's process id.
func (m *Master) PID() int { return m.pid }

// Exited is closed when the master has ended.
func (m *Master) Exited() <-chan struct{} { return m.exited }

// ConfigErrors gets the first complaint since the start or the latest Reload.
func (m *Master) ConfigErrors() <-chan ConfigError { return m.configErrors }

// Reload asks for new workers. The old ones serve their connections to the end.
func (m *Master) Reload() error {
	select {
	case <-m.configErrors:
	default:
	}
	return syscall.Kill(m.pid, syscall.SIGHUP)
}

// Quit closes the listeners and lets every worker finish its requests, even if the master itself is gone.
func (m *Master) Quit() { _ = syscall.Kill(-m.pid, syscall.SIGQUIT) }

// Kill ends the master and its workers at once.
func (m *Master) Kill() { _ = syscall.Kill(-m.pid, syscall.SIGKILL) }

// Has reports whether a process descends from the master.
func (m *Master) Has(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && group == m.pid && pid != m.pid
}

// Workers lists the living processes of the group, without the master and the keepers of caches.
func (m *Master) Workers() []int {
	all, _ := procfs.AllProcs() // Without /proc there is nothing to list.
	var pids []int
	for _, process := range all {
		if !m.Has(process.PID) {
			continue
		}
		// An orphaned worker is ours to reap when we are process 1; for any other this call fails and does nothing.
		if reaped, _ := syscall.Wait4(process.PID, nil, syscall.WNOHANG, nil); reaped == process.PID {
			continue
		}
		if stat, err := process.Stat(); err == nil && stat.State != "Z" && !keepsCaches(process.PID) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}
