package compare

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Request is sent to both sides.
type Request struct {
	Method string `json:"method"`
	Scheme string `json:"scheme"`
	Host   string `json:"host"`
	// Target is the path and query, as they are sent.
	Target string `json:"target"`
	// Ingress is the "namespace/name" that the request was made from, if any.
	Ingress string `json:"ingress,omitempty"`
	// Route is the same for a route.
	Route string `json:"route,omitempty"`
	// Origin, if set, is sent as that header.
	Origin string `json:"origin,omitempty"`
	// Headers names those that are sent to meet a route's match. Their values may be tokens, so only headerLines has them.
	Headers     string `json:"headers,omitempty"`
	headerLines string
}

// String gives the method and the URL.
func (r Request) String() string { return r.Method + " " + r.Scheme + "://" + r.Host + r.Target }

// isSafe reports whether a method is one that changes nothing.
func isSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// The parts of a response, besides "header NAME".
const (
	fieldStatus      = "status"
	fieldRedirect    = "redirect"
	fieldCertificate = "certificate"
	noResponse       = "no response"
)

// observation holds the parts of a response that are compared.
type observation map[string]string

// incidental headers describe the moment, the connection or the body, which for an error page is the proxy's own.
var incidental = []string{"Date", "Age", "Server", "Connection", "Keep-Alive", "Content-Length"}

// side sends requests to one address, whatever host they name. It follows no redirect and uses no proxy.
type side struct {
	address Address
	limit   *rate.Limiter
	timeout time.Duration
	header  http.Header
}

func (s *side) send(ctx context.Context, r Request) (observation, error) {
	if err := s.limit.Wait(ctx); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	request := (&http.Request{Method: r.Method, Host: r.Host, Header: s.header.Clone(), URL: &url.URL{Scheme: r.Scheme, Host: r.Host}}).WithContext(limited)
	if strings.HasPrefix(r.Target, "//") { // As Opaque it would be taken for a host.
		request.URL.RawPath, request.URL.RawQuery, _ = strings.Cut(r.Target, "?")
		request.URL.Path, _ = url.PathUnescape(request.URL.RawPath)
	} else {
		request.URL.Opaque = r.Target
	}
	for line := range strings.Lines(r.headerLines) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		request.Header.Set(name, value)
	}
	if r.Origin != "" {
		request.Header.Set("Origin", r.Origin)
		request.Header.Set("Access-Control-Request-Method", http.MethodGet)
	}
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, s.address[r.Scheme])
		},
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // Certificates are compared, not trusted.
		// A connection for each request reaches all of a controller's pods.
		DisableKeepAlives: true, DisableCompression: true,
	}
	response, err := transport.RoundTrip(request)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return observation{fieldStatus: noResponse + " in time"}, nil
	case err != nil:
		return observation{fieldStatus: noResponse}, nil
	}
	defer response.Body.Close()
	return describe(response), nil
}

func describe(response *http.Response) observation {
	a := observation{fieldStatus: strconv.Itoa(response.StatusCode)}
	if response.TLS != nil {
		a[fieldCertificate] = describeCertificate(response.TLS.PeerCertificates[0], response.Request.URL.Hostname())
	}
	for name, values := range response.Header {
		switch {
		case slices.Contains(incidental, name):
		case name == "Location":
			a[fieldRedirect] = absolute(values[0], response.Request)
		case name == "Set-Cookie":
			for i, value := range values {
				values[i] = cookieValue.ReplaceAllString(value, "$1$2…")
			}
			slices.Sort(values)
			fallthrough
		default:
			a["header "+name] = strings.Join(values, ", ")
		}
	}
	return a
}

// cookieValue finds what is new in each cookie: its value and its date.
var cookieValue = regexp.MustCompile(`(?i)^([^=]*=)[^;]*|(; *expires=)[^;]*`)

// absolute spells a Location as the client will use it.
func absolute(location string, request *http.Request) string {
	if strings.HasPrefix(location, "/") && !strings.HasPrefix(location, "//") {
		return request.URL.Scheme + "://" + request.Host + location
	}
	return location
}

func describeCertificate(certificate *x509.Certificate, host string) string {
	if bytes.Equal(certificate.RawIssuer, certificate.RawSubject) && certificate.VerifyHostname(host) != nil {
		return "self-signed, for another name" // Each pod makes its own.
	}
	sum := sha256.Sum256(certificate.Raw)
	return fmt.Sprintf("%s, until %s, SHA-256 %x…", certificate.Subject, certificate.NotAfter.Format(time.DateOnly), sum[:8])
}
