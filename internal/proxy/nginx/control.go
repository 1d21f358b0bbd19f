package nginx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// ErrFull means that the shared dictionary has no room for a record. The records that were there are whole.
var ErrFull = errors.New("the shared dictionary is full")

// Control talks to control.lua. Each call is meant for the workers of one generation, and is repeated until one of
// them answers or the context ends, so it rides out a reload or a worker's restart.
type Control struct {
	client http.Client
	// own counts the requests that are not traffic.
	own atomic.Uint64
}

// NewControl does no I/O.
func NewControl(socket string) *Control {
	return &Control{client: http.Client{Transport: &http.Transport{
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
}

func (c *Control) once(ctx context.Context, target string, body []byte) (int, []byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://control"+target, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	c.own.Add(1)
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

func (c *Control) call(ctx context.Context, generation int, command string, body []byte) ([]byte, error) {
	for pause := 2 * time.Millisecond; ; pause = min(pause+time.Millisecond, 50*time.Millisecond) {
		status, answer, err := c.once(ctx, command+"?generation="+strconv.Itoa(generation), body)
		switch {
		case err != nil:
		case status == http.StatusOK:
			return answer, nil
		case status == http.StatusInsufficientStorage:
			return nil, ErrFull
		case status == http.StatusConflict:
			err = errors.New("only workers of another generation answer")
			c.client.CloseIdleConnections()
		default:
			return nil, fmt.Errorf("NGINX answered %s with status %d", command, status)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

// Await returns once a worker of the generation answers.
func (c *Control) Await(ctx context.Context, generation int) error {
	_, err := c.call(ctx, generation, "/ping", nil)
	return err
}

// batchBytes bounds how long one batch holds up a worker: about a millisecond.
const batchBytes = 256 << 10

// Apply sends changes to the records, in order.
func (c *Control) Apply(ctx context.Context, generation int, changes *Changes) error {
	for rest := changes.lines.Bytes(); len(rest) > 0; {
		from := min(batchBytes, len(rest)-1)
		end := from + bytes.IndexByte(rest[from:], '\n') + 1
		if _, err := c.call(ctx, generation, "/records", rest[:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

// CloseConnections makes the workers up to generation upTo close each connection after its next request. Zero undoes it.
func (c *Control) CloseConnections(ctx context.Context, generation, upTo int) error {
	_, err := c.call(ctx, generation, "/close", []byte(strconv.Itoa(upTo)))
	return err
}

// Outdate tells the workers up to generation upTo that they lack a guard, and may serve no further request.
func (c *Control) Outdate(ctx context.Context, generation, upTo int) error {
	_, err := c.call(ctx, generation, "/outdate", []byte(strconv.Itoa(upTo)))
	return err
}

// Shed makes the next requests, as many as count, the last on their connections.
func (c *Control) Shed(ctx context.Context, generation, count int) error {
	_, err := c.call(ctx, generation, "/shed", []byte(strconv.Itoa(count)))
	return err
}

// ShedMetHTTP2 reports whether some of those requests were on HTTP/2, where that closes nothing.
func (c *Control) ShedMetHTTP2(ctx context.Context, generation int) (bool, error) {
	answer, err := c.call(ctx, generation, "/http2", nil)
	return string(answer) == "true", err
}

// Restarted notes that NGINX counts from zero again.
func (c *Control) Restarted() { c.own.Store(0) }

// Traffic reads NGINX's counters, without the requests and the connection of this client.
func (c *Control) Traffic(ctx context.Context) (route.Traffic, error) {
	var t route.Traffic
	_, answer, err := c.once(ctx, "/status", nil)
	if err != nil {
		return t, err
	}
	_, err = fmt.Sscanf(string(answer), "Active connections: %d\nserver accepts handled requests\n %d %d %d\nReading: %d Writing: %d Waiting: %d",
		&t.Active, &t.Accepted, &t.Handled, &t.Requests, &t.Reading, &t.Writing, &t.Waiting)
	t.Requests -= min(t.Requests, c.own.Load())
	t.Active, t.Writing = max(t.Active-1, 0), max(t.Writing-1, 0)
	return t, err
}
