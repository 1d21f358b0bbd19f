package nginx

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// ErrFull means that the shared dictionary has no room for a record. The records that were there are whole.
var ErrFull = errors.New("the shared dictionary is full")

// Control talks to control.lua. Each call is repeated until a worker that it is meant for responds or the context ends, so
// it rides out a reload or a worker's restart. It is safe for concurrent use.
type Control struct {
	client http.Client
	// own counts the requests that are not traffic.
	own atomic.Uint64
	// spent is the workers' CPU time on those requests, in microseconds.
	spent atomic.Int64
}

// NewControl does no I/O.
func NewControl(socket string) *Control {
	return &Control{client: http.Client{Transport: &http.Transport{
		DisableCompression: true,
		MaxConnsPerHost:    1, // Traffic has to know how many of NGINX's are ours.
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
}

func (c *Control) once(ctx context.Context, target string, body []byte) (*http.Response, []byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://control"+target, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	c.own.Add(1)
	spent, _ := strconv.ParseInt(response.Header.Get("X-CPU-Microseconds"), 10, 64) // Only a command's response has it.
	c.spent.Add(spent)
	text, err := io.ReadAll(response.Body)
	return response, text, err
}

func (c *Control) call(ctx context.Context, command string, body []byte) ([]byte, error) {
	for pause := 2 * time.Millisecond; ; pause = min(pause+time.Millisecond, 50*time.Millisecond) {
		response, text, err := c.once(ctx, command, body)
		switch {
		case err != nil:
		case response.StatusCode == http.StatusOK:
			return text, nil
		case response.StatusCode == http.StatusInsufficientStorage:
			return nil, ErrFull
		case response.StatusCode == http.StatusConflict:
			err = errors.New("only workers with a different configuration are responding")
			c.client.CloseIdleConnections()
		default:
			return nil, fmt.Errorf("NGINX responded to %s with status %d", command, response.StatusCode)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%w)", context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

// Await returns once a worker of the generation responds.
func (c *Control) Await(ctx context.Context, generation int) error {
	_, err := c.call(ctx, "/ping?generation="+strconv.Itoa(generation), nil)
	return err
}

// batchBytes bounds how long one batch holds up a worker: about a millisecond.
const batchBytes = 256 << 10

// Apply sends changes to the records, in order. The dictionary is known by its size.
func (c *Control) Apply(ctx context.Context, dictionary int, changes *Changes) error {
	for rest := changes.lines.Bytes(); len(rest) > 0; {
		from := min(batchBytes, len(rest)-1)
		end := from + bytes.IndexByte(rest[from:], '\n') + 1
		if _, err := c.call(ctx, "/records?dictionary="+strconv.Itoa(dictionary), rest[:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

// CloseConnections makes each request from now on the last on its connection.
func (c *Control) CloseConnections(ctx context.Context) error {
	_, err := c.call(ctx, "/close", nil)
	return err
}

// Outdate tells the workers up to a generation that they lack a guard, and may serve no further request.
func (c *Control) Outdate(ctx context.Context, upTo int) error {
	_, err := c.call(ctx, "/outdate", []byte(strconv.Itoa(upTo)))
	return err
}

// Shed makes the next requests, as many as count, the last on their connections.
func (c *Control) Shed(ctx context.Context, count int) error {
	_, err := c.call(ctx, "/shed", []byte(strconv.Itoa(count)))
	return err
}

// regexesPerCall holds a worker up for a few milliseconds.
const regexesPerCall = 100

// CheckRegexes has PCRE compile each pattern, and gives its complaints by pattern.
func (c *Control) CheckRegexes(ctx context.Context, patterns []string) (map[string]string, error) {
	complaints := map[string]string{}
	for batch := range slices.Chunk(patterns, regexesPerCall) {
		response, err := c.call(ctx, "/regexes", encode(batch))
		if err == nil {
			err = json.Unmarshal(response, &complaints)
		}
		if err != nil {
			return nil, err
		}
	}
	return complaints, nil
}

// Restarted notes that NGINX counts from zero again.
func (c *Control) Restarted() { c.own.Store(0) }

// Spent returns the CPU time that workers have spent on this client's commands.
func (c *Control) Spent() time.Duration { return time.Duration(c.spent.Load()) * time.Microsecond }

// Traffic reads NGINX's counters, without the requests and the connection of this client.
func (c *Control) Traffic(ctx context.Context) (route.Traffic, error) {
	var t route.Traffic
	response, text, err := c.once(ctx, "/status", nil)
	if err != nil {
		return t, err
	}
	_, err = fmt.Sscanf(response.Header.Get("X-Backlog")+"\n"+response.Header.Get("X-Slots")+"\n"+string(text),
		"%d %d\n%d %d\nActive connections: %d\nserver accepts handled requests\n %d %d %d\nReading: %d Writing: %d Waiting: %d",
		&t.Queued, &t.Refused, &t.Slots, &t.SlotLimit, &t.Active, &t.Accepted, &t.Handled, &t.Requests, &t.Reading, &t.Writing, &t.Waiting)
	t.Requests -= min(t.Requests, c.own.Load())
	t.Active, t.Writing = max(t.Active-1, 0), max(t.Writing-1, 0)
	return t, err
}
