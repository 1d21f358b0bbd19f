package telemetry

import (
	"bufio"
	"errors"
	"io"
	"os"
	"time"
)

const (
	// readSize is also the longest line.
	readSize = 64 << 10
	// widePipe is the most that Linux gives a process without privileges, by default.
	widePipe = 1 << 20
	// peakRate, in bytes a second, is 160,000 reports. A full pipe would block NGINX, so the reader rests only
	// as long as this rate takes to fill it: 100 ms for a wide pipe.
	peakRate = 10 << 20
)

// readLines hands over each line of a pipe, until it ends. The line is valid only during the call.
func readLines(pipe *os.File, take func(line []byte)) {
	lines := bufio.NewReaderSize(paced(pipe), readSize)
	for tooLong := false; ; {
		line, err := lines.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			tooLong = true
		case err != nil:
			return
		case tooLong:
			tooLong = false
		default:
			take(line[:len(line)-1])
		}
	}
}

func paced(pipe *os.File) io.Reader {
	return &pacedReader{from: pipe, rest: time.Duration(widen(pipe)) * time.Second / peakRate}
}

// pacedReader rests after it has emptied its source, so that many writes share one read.
type pacedReader struct {
	from    io.Reader
	rest    time.Duration
	emptied bool
}

func (r *pacedReader) Read(into []byte) (int, error) {
	if r.emptied {
		time.Sleep(r.rest)
	}
	n, err := r.from.Read(into)
	r.emptied = n < len(into)/2
	return n, err
}
