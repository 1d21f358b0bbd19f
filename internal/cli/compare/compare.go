// Package compare sends the same requests to two controllers, and tells real differences in their responses from the
// backends' own noise.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

const (
	// rounds is how often a request goes to both sides before a difference counts. A backend that picks one of two
	// responses at random is mistaken for a difference in 2 of 4^rounds requests.
	rounds = 6
	// inFlight keeps slow backends from holding up the rest.
	inFlight = 8
)

// Options say how to compare.
type Options struct {
	Old, New Address
	// Rate is the most requests a second that each side gets.
	Rate    float64
	Timeout time.Duration
	// Header is added to each request.
	Header http.Header
	// IgnoreHeaders are not compared.
	IgnoreHeaders []string
	// Progress hears how many requests are done.
	Progress func(done, total int)
}

// Plan is the requests to send, and how many were left out for each reason.
type Plan struct {
	Requests []Request
	Skipped  map[string]int

	seen map[string]bool
}

func newPlan() *Plan { return &Plan{Skipped: map[string]int{}, seen: map[string]bool{}} }

func (p *Plan) has(r Request) bool { return p.seen[r.key()] }

func (r Request) key() string { return r.String() + " " + r.Origin + "\n" + r.headerLines }

func (p *Plan) add(r Request) {
	if !p.has(r) {
		p.seen[r.key()] = true
		p.Requests = append(p.Requests, r)
	}
}

type comparison struct {
	old, new *side
	ignored  map[string]bool

	mutex  sync.Mutex
	report *Report
}

// Run sends the plan's requests.
func Run(ctx context.Context, plan *Plan, options Options) (*Report, error) {
	header := http.Header{"User-Agent": {"tidegate-compare"}, "Accept": {"*/*"}, "Accept-Encoding": {"gzip"}, "X-Request-Id": {"tidegate-compare"}}
	maps.Copy(header, options.Header)
	newSide := func(address Address) *side {
		return &side{address: address, limit: rate.NewLimiter(rate.Limit(options.Rate), 1), timeout: options.Timeout, header: header}
	}
	c := &comparison{old: newSide(options.Old), new: newSide(options.New), ignored: map[string]bool{}}
	c.report = &Report{Differences: []Difference{}, Noise: map[string]int{}, Skipped: map[string]int{}}
	maps.Copy(c.report.Skipped, plan.Skipped)
	for _, name := range options.IgnoreHeaders {
		c.ignored["header "+http.CanonicalHeaderKey(name)] = true
	}
	requests, err := c.sendable(ctx, plan.Requests)
	if err != nil {
		return nil, err
	}

	found := make([][]Difference, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	done := 0
	for i, request := range requests {
		group.Go(func() (err error) {
			found[i], err = c.compareRequest(ctx, request)
			c.mutex.Lock()
			defer c.mutex.Unlock()
			done++
			options.Progress(done, len(requests))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if c.report.Summary.Unanswered == len(requests) {
		return nil, errors.New("neither address responded to any request; check which port is HTTP and which is HTTPS, and whether they expect the PROXY protocol")
	}
	for _, differences := range found {
		c.report.Differences = append(c.report.Differences, differences...)
	}
	return c.report, nil
}

// sendable leaves out the requests that cannot go to both sides. A side with no open port is an error.
func (c *comparison) sendable(ctx context.Context, requests []Request) ([]Request, error) {
	closed := map[string]int{}
	for _, s := range []*side{c.old, c.new} {
		var errs []error
		for scheme, address := range s.address {
			if connection, err := (&net.Dialer{Timeout: s.timeout}).DialContext(ctx, "tcp", address); err != nil {
				errs = append(errs, err)
				closed[scheme]++
			} else {
				connection.Close()
			}
		}
		if len(errs) == len(s.address) {
			return nil, errors.Join(errs...)
		}
	}
	var kept []Request
	for _, r := range requests {
		switch {
		case !isSafe(r.Method):
			c.report.Skipped[unsafeMethod]++
		case c.old.address[r.Scheme] == "" || c.new.address[r.Scheme] == "":
			c.report.Skipped["one of the addresses has no port for "+r.Scheme]++
		case closed[r.Scheme] == 2:
			c.report.Skipped["neither address listens for "+r.Scheme]++
		default:
			kept = append(kept, r)
		}
	}
	if len(kept) == 0 {
		reasons := slices.Sorted(maps.Keys(c.report.Skipped))
		return nil, fmt.Errorf("there is no request to send: %s", cmp.Or(strings.Join(reasons, "; "), "the input has no Ingress, HTTPRoute or access log entry"))
	}
	return kept, nil
}

// compareRequest sends a request to both sides, again and again for as long as something looks different.
func (c *comparison) compareRequest(ctx context.Context, request Request) ([]Difference, error) {
	var before, after []observation
	var differences []Difference
	var noisy []string
	for round := 0; round == 0 || len(differences) > 0 && round < rounds; round++ {
		oldResponse, err := c.old.send(ctx, request)
		if err != nil {
			return nil, err
		}
		newResponse, err := c.new.send(ctx, request)
		if err != nil {
			return nil, err
		}
		before = append(before, oldResponse)
		after = append(after, newResponse)
		differences, noisy = c.judge(request, before, after)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, field := range noisy {
		c.report.Noise[field]++
	}
	switch {
	case len(differences) > 0:
		c.report.Summary.Different++
	case strings.HasPrefix(before[0][fieldStatus], noResponse) && strings.HasPrefix(after[0][fieldStatus], noResponse):
		c.report.Summary.Unanswered++
	default:
		c.report.Summary.Same++
	}
	return differences, nil
}

// judge calls a field different if the two sides never gave the same value. Where both sides keep changing it, only
// its outline is compared.
func (c *comparison) judge(request Request, before, after []observation) (differences []Difference, noisy []string) {
	fields := observation{}
	for _, a := range slices.Concat(before, after) {
		maps.Copy(fields, a)
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if c.ignored[field] {
			continue
		}
		same := func(value string) string { return value }
		olds, news := distinct(before, field, same), distinct(after, field, same)
		varies := len(olds) > 1 || len(news) > 1
		if len(olds) > 1 && len(news) > 1 && field != fieldStatus && field != fieldCertificate {
			outline := func(value string) string { return outline(field, value) }
			olds, news = distinct(before, field, outline), distinct(after, field, outline)
		}
		if !slices.ContainsFunc(olds, func(value string) bool { return slices.Contains(news, value) }) {
			differences = append(differences, Difference{request, field, strings.Join(olds, " or "), strings.Join(news, " or ")})
		} else if varies {
			noisy = append(noisy, field)
		}
	}
	if slices.ContainsFunc(differences, func(d Difference) bool { return d.Field == fieldStatus }) {
		// Another status brings other headers, which would only bury it.
		differences = slices.DeleteFunc(differences, func(d Difference) bool { return strings.HasPrefix(d.Field, "header ") })
	}
	return differences, noisy
}

func distinct(responses []observation, field string, view func(string) string) []string {
	var values []string
	for _, a := range responses {
		values = append(values, view(a[field]))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

var queryValue = regexp.MustCompile(`([?&][^=&]*=)[^&]*`)

// outline keeps what should hold of a value that changes: that it is there, and for a redirect all but the values in
// its query, such as a login's state.
func outline(field, value string) string {
	if field == fieldRedirect || value == "" {
		return queryValue.ReplaceAllString(value, "$1…")
	}
	return "(a value that changes)"
}
