//go:build linux

package agent

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Settings that NGINX rejects are replaced by the last fully valid ones. The operator sends those once it hears of the
// rejection. Until then, and if there are none, this file keeps the proxy serving.

// revertSettings reports that NGINX rejected the settings, and reverts to the running ones if those differ and are fully valid.
func (a *Agent) revertSettings(reason error) bool {
	d, running := a.desired, a.running.Load()
	if running == nil || running.plan.Settings == d.settings || running.plan.Settings.Whole == "" {
		return false
	}
	d.replaceSettings(running.plan.Settings, reason.Error())
	return true
}

func (d *desired) replaceSettings(with *route.Settings, reason string) {
	if closes(with) && !closes(d.settings) {
		reason += "; requests are rejected, because it may enforce access control"
	}
	d.settings, d.rejections[route.SettingsKey] = with, []route.Rejection{{Key: route.SettingsKey, Reason: reason}}
}

func closes(s *route.Settings) bool {
	return len(s.Server) > 0 && s.Server[0].Name == "return" && s.Server[0].Denies()
}

// pruneSettings leaves out the parts of the settings that NGINX rejects even without the units that are held back.
func (a *Agent) pruneSettings(ctx context.Context, heldBack map[string]bool, reason error) error {
	d, out := a.desired, map[int]bool{}
	var left []int
	without(d.settings, func(part int) bool { left, out[part] = append(left, part), true; return true })
	test := func() error {
		p := d.plan(heldBack)
		p.Settings = without(d.settings, func(part int) bool { return out[part] })
		return a.testPlan(ctx, p)
	}
	if err := test(); err != nil {
		return err
	}
	hold := func(batch []int, back bool) {
		for _, part := range batch {
			out[part] = back
		}
	}
	// A part may need one that comes after it.
	for tried := 0; len(left) != tried; {
		batch := left
		tried, left = len(batch), nil
		if err := bisect(batch, hold, test, func(part int, _ error) { left = append(left, part) }); err != nil {
			return err
		}
	}
	if len(left) == 0 {
		return reason // It has passed by itself, and the change is tried again.
	}
	d.replaceSettings(without(d.settings, func(part int) bool { return out[part] }), reason.Error())
	return nil
}

// without numbers the parts of the settings, and leaves out those that gone names. Where one may guard, 503 takes its place.
func without(whole *route.Settings, gone func(part int) bool) *route.Settings {
	s, parts, closed := *whole, 0, false
	next := func() bool { parts++; return gone(parts) }
	prune := func(list []route.Directive) (kept []route.Directive) {
		denies := route.Denials(list) != nil
		for _, d := range list {
			drop, dropAll := next(), d.Name != "location" || next()
			switch {
			case !drop:
				kept = append(kept, d)
			case d.Name == "ssl_ciphers":
				kept = append(kept, route.Line(d.Name, route.DefaultCiphers))
			case d.Name == "server", !d.Denies() && (!denies || !d.Assigns()):
			case dropAll:
				closed = true
			default:
				d.Block = []route.Directive{route.Unavailable()}
				kept = append(kept, d)
			}
		}
		return kept
	}
	s.Main, s.Events, s.HTTP, s.Stream = prune(s.Main), prune(s.Events), prune(s.HTTP), prune(s.Stream)
	s.Location, s.Server, s.LocationSnippet = prune(s.Location), prune(s.Server), prune(s.LocationSnippet)
	s.Listeners = slices.DeleteFunc(slices.Clone(s.Listeners), func(l route.Listener) bool { return (l.PodPort != 0 || l.Table != "") && next() })
	for _, text := range []*string{&s.DHParameters, (*string)(&s.TicketKey), &s.AuthCA, &s.Logs.Syslog, &s.Logs.Format, &s.Logs.StreamFormat} {
		if *text != "" && next() {
			*text = ""
		}
	}
	if s.Tuning != (route.Tuning{}) && next() {
		s.Tuning = route.Tuning{}
	}
	if s.Logs.SkipURLs != nil && next() {
		s.Logs.SkipURLs = nil
	}
	for _, list := range []*[]string{&s.BlockUserAgents, &s.BlockReferers} {
		if *list != nil && next() {
			*list, closed = nil, true
		}
	}
	if s.ModSecurity != nil && next() {
		s.ModSecurity, closed = nil, true
	}
	s.Whole = ""
	if closed {
		s.Server, s.Guards = slices.Insert(s.Server, 0, route.Unavailable()), "closed"
	}
	return &s
}

var takenPort = regexp.MustCompile(`bind\(\) to \S+:(\d+) failed`)

// leavePortOut removes the fleet's own servers from a port that NGINX cannot open, and reports whether there were any.
func (d *desired) leavePortOut(reason error) bool {
	match := takenPort.FindStringSubmatch(reason.Error())
	if match == nil {
		return false
	}
	listens := func(server route.Directive) bool {
		return slices.ContainsFunc(server.Block, func(d route.Directive) bool {
			return d.Name == "listen" && len(d.Args) > 0 && strings.HasSuffix(":"+d.Args[0], ":"+match[1])
		})
	}
	s := *d.settings
	s.HTTP, s.Stream = slices.DeleteFunc(slices.Clone(s.HTTP), listens), slices.DeleteFunc(slices.Clone(s.Stream), listens)
	s.Listeners = slices.DeleteFunc(slices.Clone(s.Listeners), func(l route.Listener) bool { return strconv.Itoa(l.PodPort) == match[1] })
	if len(s.HTTP)+len(s.Stream)+len(s.Listeners) == len(d.settings.HTTP)+len(d.settings.Stream)+len(d.settings.Listeners) {
		return false
	}
	s.Whole = ""
	d.replaceSettings(&s, reason.Error())
	return true
}
