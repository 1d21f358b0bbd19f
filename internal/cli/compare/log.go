package compare

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// Why a line of a log gives no request.
const (
	unsafeMethod = "the method is not GET, HEAD or OPTIONS"
	notARequest  = "the line is not a request in NGINX's combined format or in JSON"
	noHost       = "the log line has no host, and its upstream belongs to no Ingress; give a host with --host"
	overLimit    = "the log has more distinct requests than --limit"
)

// maxLineBytes is far above NGINX's limit on a request's line and headers.
const maxLineBytes = 1 << 20

// Log says how to read an access log.
type Log struct {
	Name string
	// Host is for the lines that have none, which in ingress-nginx's default format is all of them.
	Host string
	// Ingresses, if there is no Host, gives the Ingresses in which such a line's upstream is looked up. It is called at
	// most once.
	Ingresses func() (*manifest.Set, error)
	// Limit is the most different requests to take.
	Limit int

	upstreams map[string][]rule
}

type rule struct{ host, path, ingress string }

// entry is what a line says.
type entry struct {
	method, target, host, scheme, upstream string
}

// Read makes a request of each different entry.
func (l *Log) Read(r io.Reader) (*Plan, error) {
	plan := newPlan()
	text := bufio.NewReader(manifest.Text(r))
	read := eachLine
	if start, _ := text.Peek(64); jsonArray.Match(start) {
		read = eachItem
	}
	number := 0
	err := read(text, func(line string) error {
		number++
		// A carriage return ends a line too. NGINX escapes those that a request holds.
		for part := range strings.SplitSeq(line, "\r") {
			part = strings.TrimSpace(part)
			if part == "" {
				continue
			}
			if err := l.take(plan, parseLine(part)); err != nil {
				return fmt.Errorf("entry %d has no host; give one with --host, or supply the Ingresses so that it can be looked up: %w", number, err)
			}
		}
		return nil
	})
	if errors.Is(err, bufio.ErrTooLong) {
		err = fmt.Errorf("entry %d is longer than %d MiB, so this is not an access log", number+1, maxLineBytes>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Name, err)
	}
	return plan, nil
}

// jsonArray starts a log as a log service exports it.
var jsonArray = regexp.MustCompile(`^\s*\[\s*\{`)

func eachItem(r io.Reader, take func(string) error) error {
	allowance := &io.LimitedReader{R: r, N: maxLineBytes}
	decoder := json.NewDecoder(allowance)
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var item json.RawMessage
		var line bytes.Buffer
		if err = decoder.Decode(&item); err == nil {
			allowance.N = maxLineBytes
			err = errors.Join(json.Compact(&line, item), take(line.String()))
		}
	}
	if allowance.N == 0 {
		return bufio.ErrTooLong
	}
	return err
}

func eachLine(r io.Reader, take func(string) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		if err := take(lines.Text()); err != nil {
			return err
		}
	}
	return lines.Err()
}

var validHost = regexp.MustCompile(`^[-\w.:\[\]]+$`)

func (l *Log) take(plan *Plan, e entry) error {
	if absolute, err := url.Parse(e.target); err == nil && absolute.IsAbs() {
		e.scheme, e.host, e.target = absolute.Scheme, absolute.Host, absolute.RequestURI()
	}
	request := Request{Method: e.method, Host: cmp.Or(e.host, l.Host), Target: e.target}
	switch {
	case e.method == "" || !strings.HasPrefix(e.target, "/") || strings.ContainsFunc(e.target, func(r rune) bool { return r <= ' ' }):
		plan.Skipped[notARequest]++
		return nil
	case !isSafe(e.method):
		plan.Skipped[unsafeMethod]++
		return nil
	case request.Host == "":
		found, err := l.lookUp(e)
		if err != nil {
			return err
		}
		request.Host, request.Ingress = found.host, found.ingress
	}
	if !validHost.MatchString(request.Host) {
		plan.Skipped[noHost]++
		return nil
	}
	for _, request.Scheme = range schemes {
		switch {
		case slices.Contains(schemes, e.scheme) && e.scheme != request.Scheme, plan.has(request):
		case len(plan.Requests) >= l.Limit:
			plan.Skipped[overLimit]++
		default:
			plan.add(request)
		}
	}
	return nil
}

// lookUp finds a rule that leads to a line's upstream, if possible one whose path fits.
func (l *Log) lookUp(e entry) (rule, error) {
	if l.upstreams == nil {
		set, err := l.Ingresses()
		if err != nil {
			return rule{}, err
		}
		l.upstreams = upstreamsOf(set)
	}
	rules := l.upstreams[e.upstream]
	if len(rules) == 0 {
		return rule{}, nil
	}
	return rules[max(0, slices.IndexFunc(rules, func(r rule) bool { return strings.HasPrefix(e.target, r.path) }))], nil
}

// upstreamsOf goes by ingress-nginx's name for a backend: NAMESPACE-SERVICE-PORT.
func upstreamsOf(set *manifest.Set) map[string][]rule {
	upstreams := map[string][]rule{}
	for _, object := range set.All(manifest.Ingress) {
		for _, r := range object.Value.(*networkingv1.Ingress).Spec.Rules {
			for _, path := range pathsOf(r) {
				if service := path.Backend.Service; service != nil {
					name := object.Namespace + "-" + service.Name + "-" + cmp.Or(service.Port.Name, strconv.Itoa(int(service.Port.Number)))
					upstreams[name] = append(upstreams[name], rule{hostFor(r.Host), path.Path, object.Namespace + "/" + object.Name})
				}
			}
		}
	}
	return upstreams
}

// combined finds the request in NGINX's combined format, and the upstream that ingress-nginx adds to it.
var combined = regexp.MustCompile(`"([A-Z]+) (\S+) HTTP/[\d.]+"(?:.*" \d+ [\d.]+ \[([^\]]*)\])?`)

// parseLine allows text before the entry, such as that of "kubectl logs --prefix --timestamps".
func parseLine(line string) entry {
	if start := strings.Index(line, "{"); start >= 0 {
		var fields map[string]any
		if json.Unmarshal([]byte(line[start:]), &fields) == nil {
			return parseJSON(fields)
		}
	}
	parts := combined.FindStringSubmatch(line)
	if parts == nil {
		return entry{}
	}
	// NGINX logs a quote, a backslash or a byte outside ASCII as \xHH.
	return entry{method: parts[1], target: strings.ReplaceAll(parts[2], `\x`, "%"), upstream: parts[3]}
}

// parseJSON goes by the names of NGINX's variables, and by those in ingress-nginx's example of a JSON format.
func parseJSON(fields map[string]any) entry {
	first := func(keys ...string) string {
		for _, key := range keys {
			if value, _ := fields[key].(string); value != "" && value != "-" {
				return value
			}
		}
		return ""
	}
	// Docker, Loki, Azure Monitor and Cloud Logging wrap the line, beside a host that is the node's.
	if wrapped := parseLine(first("log", "line", "message", "LogMessage", "textPayload")); wrapped.method != "" {
		return wrapped
	}
	e := entry{
		method: first("request_method", "method"), target: first("request_uri", "url"), scheme: first("scheme"),
		host: first("http_host", "host", "vhost"), upstream: first("proxy_upstream_name"),
	}
	if words := strings.Fields(first("request")); len(words) == 3 {
		e.method, e.target = words[0], words[1]
	}
	if e.target == "" {
		path, query, hasQuery := strings.Cut(first("uri", "path"), "?")
		if !hasQuery && !strings.Contains(path, "%") {
			path = escape(path) // $uri is decoded.
		}
		e.target = strings.TrimSuffix(path+"?"+cmp.Or(query, first("args", "query_string", "request_query")), "?")
	}
	return e
}
