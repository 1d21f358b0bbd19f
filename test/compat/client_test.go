package compat

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// answerWait is how long a request may take before its status is "timeout".
const answerWait = 15 * time.Second

var urlParts = regexp.MustCompile(`(?s)^(https?)://(([^/:]*)[^/]*)(.*)$`)

// ask sends a request on a new connection, and describes what came.
func (w *world) ask(r scenario.Request, turn int) tree {
	answer := tree{"status": "closed", "service": nil, "headers": open{}, "body": nil, "seen": nil, "tls": nil, "seconds": nil}
	time.Sleep(seconds(r.Pause))
	began := time.Now()
	err := w.exchange(r, turn, answer)
	answer["total_seconds"] = time.Since(began).Seconds()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		answer["status"] = "timeout"
	} else if err != nil {
		answer["error"] = err.Error()
	}
	return answer
}

// connect opens a connection for a request, with TLS if its URL says so.
func (w *world) connect(r scenario.Request) (net.Conn, error) {
	url := urlParts.FindStringSubmatch(r.URL)
	port := strconv.Itoa(cmp.Or(r.Port, map[string]int{"http": 80, "https": 443}[url[1]]))
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(cmp.Or(r.Source, scenario.DefaultSource))}, Timeout: answerWait}
	conn, err := dialer.DialContext(w.t.Context(), "tcp", net.JoinHostPort(proxyAddress, port))
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(answerWait))
	if r.ProxyProtocol != "" {
		_, _ = fmt.Fprintf(conn, "PROXY TCP4 %s %s 40000 %s\r\n", r.ProxyProtocol, proxyAddress, port)
	}
	if url[1] == "http" {
		return conn, nil
	}
	secure := tls.Client(conn, w.clientTLS(r, url[3]))
	if err := secure.HandshakeContext(w.t.Context()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return secure, nil
}

func (w *world) exchange(r scenario.Request, turn int, answer tree) error {
	began := time.Now()
	r.URL = strings.ReplaceAll(scenario.Text(r.URL), "{n}", strconv.Itoa(turn))
	conn, err := w.connect(r)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	send := sendHTTP1
	if secure, ok := conn.(*tls.Conn); ok {
		answer["tls"] = w.describeTLS(secure.ConnectionState())
		if secure.ConnectionState().NegotiatedProtocol == "h2" {
			send = sendHTTP2
		}
	} else if slices.Contains(r.ALPN, "h2") {
		send = sendHTTP2
	}
	status, headers, body, err := send(conn, w.encode(r, turn))
	if err != nil {
		return err
	}
	buffered := bufio.NewReader(body)
	_, _ = buffered.Peek(1)
	answer["seconds"] = math.Round(time.Since(began).Seconds()*100) / 100
	data, err := io.ReadAll(buffered)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if number, err := strconv.Atoi(headers.Get(echoHeader)); err == nil {
		answer["seen"], answer["service"] = w.calls[number], w.calls[number]["service"]
		headers.Del(echoHeader)
	}
	answer["status"], answer["headers"], answer["body"] = status, folded(headers), string(data)
	if w.jars[r.Cookies] == nil {
		w.jars[r.Cookies] = map[string]string{}
	}
	for _, cookie := range headers.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(cookie, ";")
		name, _, _ := strings.Cut(pair, "=")
		w.jars[r.Cookies][name] = pair
	}
	return nil
}

// encode gives the bytes of an HTTP/1 request. Its target goes out exactly as written.
func (w *world) encode(r scenario.Request, turn int) []byte {
	url := urlParts.FindStringSubmatch(r.URL)
	headers, body := tree{"Host": url[2], "User-Agent": "replay", "Accept": "*/*"}, ""
	if r.Body != nil {
		body = scenario.Text(*r.Body)
		headers["Content-Length"] = len(body)
	}
	if r.Chunked {
		headers["Content-Length"], headers["Transfer-Encoding"] = nil, "chunked"
		body = fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)
	}
	if r.BasicAuth != "" {
		headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(r.BasicAuth))
	}
	w.mu.Lock()
	if jar := w.jars[r.Cookies]; r.Cookies != "" && len(jar) > 0 {
		headers["Cookie"] = strings.Join(slices.Sorted(maps.Values(jar)), "; ")
	}
	w.mu.Unlock()
	if r.WebSocket {
		maps.Copy(headers, tree{
			"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": 13,
			"Sec-WebSocket-Key": base64.StdEncoding.EncodeToString([]byte("sixteen byte key")),
		})
	}
	maps.Copy(headers, r.Headers)
	start := head(cmp.Or(r.Method, http.MethodGet)+" "+url[4]+" "+cmp.Or(r.Protocol, "HTTP/1.1"), headers)
	return append(bytes.ReplaceAll(start, []byte("{n}"), []byte(strconv.Itoa(turn))), body...)
}

// sendHTTP1 does without net/http's client, which would hide Connection and Transfer-Encoding.
func sendHTTP1(conn net.Conn, message []byte) (int, http.Header, io.Reader, error) {
	_, _ = conn.Write(message) // A refusal may come before the body is through.
	in := bufio.NewReader(conn)
	text := textproto.NewReader(in)
	line, err := text.ReadLine()
	if err != nil {
		return 0, nil, nil, err
	}
	var version string
	var status int
	if _, err := fmt.Sscanf(line, "HTTP/%s %d", &version, &status); err != nil {
		return 0, nil, nil, fmt.Errorf("status line %q: %w", line, err)
	}
	headers, err := text.ReadMIMEHeader()
	var body io.Reader = in
	switch size, sizeErr := strconv.ParseInt(headers.Get("Content-Length"), 10, 64); {
	case status == http.StatusSwitchingProtocols:
		body, err = http.NoBody, errors.Join(err, bounce(conn, in))
	case status == http.StatusNoContent || status == http.StatusNotModified || bytes.HasPrefix(message, []byte("HEAD ")):
		body = http.NoBody
	case headers.Get("Transfer-Encoding") == "chunked":
		body = httputil.NewChunkedReader(in)
	case sizeErr == nil:
		body = &exactly{LimitedReader: io.LimitedReader{R: in, N: size}}
	}
	return status, http.Header(headers), body, err
}

// exactly is a body that must not end before its Content-Length.
type exactly struct{ io.LimitedReader }

func (e *exactly) Read(into []byte) (int, error) {
	n, err := e.LimitedReader.Read(into)
	if errors.Is(err, io.EOF) && e.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// bounce sends a WebSocket frame, and expects it back.
func bounce(out io.Writer, in io.Reader) error {
	_, _ = io.WriteString(out, frame)
	back := make([]byte, len(frame))
	if _, err := io.ReadFull(in, back); err != nil || string(back) != frame {
		return errors.Join(err, fmt.Errorf("the frame came back as %q", back))
	}
	return nil
}

func sendHTTP2(conn net.Conn, message []byte) (int, http.Header, io.Reader, error) {
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(message)))
	if err != nil {
		return 0, nil, nil, err
	}
	request.URL.Scheme, request.URL.Host = "https", request.Host
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	transport := &http.Transport{ForceAttemptHTTP2: true, DisableCompression: true, DialTLSContext: dial, DialContext: dial}
	if _, secure := conn.(*tls.Conn); !secure {
		request.URL.Scheme, transport.Protocols = "http", new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, nil, err
	}
	return response.StatusCode, response.Header, response.Body, nil
}
