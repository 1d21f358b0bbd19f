//go:build linux

package agent

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"sync"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// pipeBytes is the most that Linux grants without privilege. Workers' writes mix, and wait, only when a pipe is full.
const pipeBytes = 1 << 20

// openPipes returns the write ends for nginx.Program. Closing them waits for what was written to be read.
func (a *Agent) openPipes() (writeEnds []*os.File, closeAll func(), err error) {
	var readers sync.WaitGroup
	closeAll = func() {
		for _, pipe := range writeEnds {
			_ = pipe.Close()
		}
		readers.Wait()
	}
	accessLog := func(pipe *os.File) { copyLog(a.accessLog, pipe) }
	for _, read := range []func(*os.File){accessLog, a.metrics.ReadRequests, a.tracer.ReadSpans, a.readAlarms, accessLog, a.metrics.ReadStreams} {
		// Unlike os.Pipe's, these ends block, so that Go's poller is not woken by each write.
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			closeAll()
			return nil, nil, os.NewSyscallError("pipe2", err)
		}
		_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeBytes) // The default size works too.
		writeEnds = append(writeEnds, os.NewFile(uintptr(ends[1]), "pipe"))
		readers.Go(func() {
			pipe := os.NewFile(uintptr(ends[0]), "pipe")
			defer pipe.Close()
			read(pipe)
		})
	}
	return writeEnds, closeAll, nil
}

// copyLog passes on whole lines of valid UTF-8. NGINX's JSON escaping lets through any byte that a client sends.
func copyLog(log io.Writer, pipe io.Reader) {
	batches := bufio.NewScanner(pipe)
	batches.Buffer(make([]byte, 64<<10), pipeBytes)
	batches.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.LastIndexByte(data, '\n') + 1
		if end == 0 && (atEOF || len(data) == pipeBytes) {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for batches.Scan() {
		batch := batches.Bytes()
		if !utf8.Valid(batch) {
			batch = bytes.ToValidUTF8(batch, []byte(string(utf8.RuneError)))
		}
		_, _ = log.Write(batch) // It is a queue, which neither waits nor fails.
	}
}
