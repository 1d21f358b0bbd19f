package load

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// maxResponse bounds what is read from a pod, which faces the internet. A report takes some 350 bytes.
const maxResponse = 4 << 10

// Client talks to the agents of one fleet, over connections that it keeps.
type Client struct {
	http http.Client
}

// NewClient returns a Client that presents and verifies certificates as config says.
func NewClient(config *tls.Config) *Client {
	return &Client{http: http.Client{
		Transport: &http.Transport{
			TLSClientConfig: config, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 30 * time.Second,
			MaxIdleConnsPerHost: 3, // A report, an order and an alarm can be under way at once.
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Report asks the agent at address (host:port) for its load.
func (c *Client) Report(ctx context.Context, address string) (Report, error) {
	body, err := c.call(ctx, http.MethodGet, "https://"+address+"/load")
	if err != nil {
		return Report{}, err
	}
	var report Report
	if err := json.Unmarshal(body, &report); err != nil {
		return Report{}, fmt.Errorf("load report of %s: %w", address, err)
	}
	return report, nil
}

// Shed tells the agent at address to close that many keep-alive connections.
func (c *Client) Shed(ctx context.Context, address string, connections int) error {
	_, err := c.call(ctx, http.MethodPost, "https://"+address+"/shed?connections="+strconv.Itoa(connections))
	return err
}

// Close closes the connections that the Client keeps.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) call(ctx context.Context, method, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, url, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %q", method, url, response.Status, bytes.TrimSpace(body))
	}
	return body, nil
}
