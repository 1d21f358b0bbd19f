package top

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/route"
)

func sample() *Report {
	traffic := live.Traffic{Coverage: live.Coverage{Fleet: "public", Pods: 2, Unreachable: []string{"pod \x1b[2J did not respond in time"}}, Seconds: 10, Demand: new(0.7)}
	for i := range 40 {
		figures := live.Figures{PerSecond: live.Counts[float64]{Requests: float64(100 - i), Errors: float64(i % 3)}}
		figures.Latency.Observe(int64(10 * i))
		name := fmt.Sprintf("a-name-that-is-too-long-for-a-narrow-screen-店-%02d", i)
		traffic.Routes = append(traffic.Routes, live.RouteTraffic{Host: fmt.Sprintf("h%d.test", i/2), Source: route.Ref{Kind: "Ingress", Namespace: "shop", Name: name}, Figures: figures})
		traffic.Endpoints = append(traffic.Endpoints, live.EndpointTraffic{Backend: "shop/web/80", Pod: name + "\a", Address: "192.0.2.1:80", Figures: figures})
	}
	return NewReport([]live.Traffic{traffic}, "")
}

func open(width, height int) *screen {
	view := View{By: byRoute, Sort: Orders[0]}
	s := &screen{view: view, latest: sample(), shown: sample().Arranged(view)}
	s.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return s
}

func (s *screen) lines() []string { return strings.Split(ansi.Strip(s.View().Content), "\n") }

func (s *screen) typeText(text string) {
	for _, letter := range text {
		s.Update(tea.KeyPressMsg{Code: letter, Text: string(letter)})
	}
}

func TestEveryViewFitsEveryScreen(t *testing.T) {
	for width := 20; width <= 200; width += 9 {
		s := open(width, 20)
		for range Groupings {
			if content := s.View().Content; strings.Contains(content, "\a") || strings.Contains(content, "\x1b[2J") {
				t.Fatalf("a name acts on the terminal: %q", content)
			}
			lines := s.lines()
			for _, line := range lines {
				if ansi.StringWidth(line) > width {
					t.Errorf("at %d columns: %q", width, line)
				}
			}
			if len(lines) != 20 || !strings.Contains(lines[3], "REQ/S↓") || strings.Fields(lines[4])[0] == strings.Fields(lines[5])[0] && width >= 40 {
				t.Errorf("at %d columns:\n%s", width, strings.Join(lines, "\n"))
			}
			s.Update(tea.KeyPressMsg{Code: tea.KeyTab})
		}
	}
}

func TestKeys(t *testing.T) {
	s := open(150, 20)
	expect := func(line int, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if lines := s.lines(); !strings.Contains(lines[line], part) {
				t.Fatalf("line %d lacks %q:\n%s", line, part, strings.Join(lines, "\n"))
			}
		}
	}
	expect(0, "public: 2 pods, demand 0.7 pods, 3220 req/s, 1.2% 5xx")
	expect(4, "-00 ", " 100 ")
	s.Update(tea.KeyPressMsg{Code: tea.KeyEnd})
	expect(19, "rows 26-40 of 40")
	s.typeText("ss")
	expect(3, "P99↓")
	expect(19, "sort: latency", "rows 1-15")
	s.typeText("/h3.q")
	expect(4, "No row matches")
	s.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	s.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	expect(4, "-07 ")
	s.Update(tea.KeyPressMsg{Code: tea.KeyTab})
	expect(4, "h3.test", " 187 ")
	s.Update(reading{err: errors.New("no route to host")})
	expect(4, "h3.test")
	expect(19, "These figures are old: no route to host")
	if _, command := s.Update(tea.KeyPressMsg{Code: 'q', Text: "q"}); command() != tea.Quit() {
		t.Error("q does not quit")
	}
}
