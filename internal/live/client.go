package live

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

const (
	// maxResponse bounds what is read from a pod, which faces the internet. 50,000 busy routes take some 20 MiB.
	maxResponse = 64 << 20
	maxMessage  = 2 << 10
)

// Client is the Proxy behind a Handler.
type Client struct {
	// Transport makes the requests. It follows no redirect.
	Transport http.RoundTripper
	// URL is what comes before Prefix.
	URL string
}

// Traffic implements Source.
func (c Client) Traffic(ctx context.Context, q Query) ([]Traffic, error) {
	return Get[[]Traffic](ctx, c, "traffic", q)
}

// Inspect implements Source.
func (c Client) Inspect(ctx context.Context, q Query) ([]Inspection, error) {
	return Get[[]Inspection](ctx, c, "inspect", q)
}

// Config implements Source.
func (c Client) Config(ctx context.Context, q Query) (*Config, error) {
	config, err := Get[Config](ctx, c, "config", q)
	return &config, err
}

// Faults implements Proxy.
func (c Client) Faults(ctx context.Context, q Query) ([]Error, error) {
	return Get[[]Error](ctx, c, "faults", q)
}

// Get reads what Respond has written.
func Get[T any](ctx context.Context, c Client, name string, q Query) (result T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+Prefix+name+"?"+q.encode(), nil)
	if err != nil {
		return result, err
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return result, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(io.LimitReader(response.Body, maxMessage))
		return result, StatusError{response.StatusCode, string(bytes.TrimSpace(message))}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err == nil {
		err = json.Unmarshal(body, &result)
	}
	if err != nil {
		return result, fmt.Errorf("reading the response: %w", err)
	}
	return result, nil
}
