package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"tidegate.dev/tidegate/internal/cli/printable"
)

const (
	refreshEvery = time.Second
	readTimeout  = 15 * time.Second
	// summaryLines is the most that the fleets take from the rows.
	summaryLines = 5
)

// Watch shows the traffic on a terminal until the user quits or ctx ends. While read fails, the last report stays.
func Watch(ctx context.Context, terminal io.Writer, first *Report, view View, read func(context.Context) (*Report, error)) error {
	s := &screen{view: view, latest: first, shown: first.Arranged(view)}
	s.read = func(time.Time) tea.Msg {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		report, err := read(ctx)
		return reading{report, err}
	}
	_, err := tea.NewProgram(s, tea.WithContext(ctx), tea.WithOutput(terminal)).Run()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

type reading struct {
	report *Report
	err    error
}

type screen struct {
	read          func(time.Time) tea.Msg
	latest, shown *Report
	err           error

	view View
	// typing says that keys go to the filter.
	typing        bool
	first         int
	width, height int
}

func (s *screen) Init() tea.Cmd { return tea.Every(refreshEvery, s.read) }

func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	before, latest := s.view, s.latest
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = message.Width, message.Height
	case reading:
		s.err, next = message.err, s.Init()
		if s.err == nil {
			s.latest = message.report
		}
	case tea.PasteMsg:
		if s.typing {
			s.view.Filter += strings.TrimSpace(message.Content)
		}
	case tea.KeyPressMsg:
		next = s.press(message)
	}
	if s.view != before {
		s.first = 0
	}
	if s.view != before || s.latest != latest {
		s.shown = s.latest.Arranged(s.view)
	}
	s.first = max(min(s.first, len(s.shown.rows(s.view))-s.room()), 0)
	return s, next
}

func (s *screen) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c", name == "q" && !s.typing:
		return tea.Quit
	case name == "esc":
		s.typing, s.view.Filter = false, ""
	case s.typing && name == "enter":
		s.typing = false
	case s.typing && name == "backspace":
		letters := []rune(s.view.Filter)
		s.view.Filter = string(letters[:max(len(letters)-1, 0)])
	case s.typing && key.Text != "":
		s.view.Filter += key.Text
	case name == "/":
		s.typing = true
	case name == "tab":
		s.view.By = after(Groupings, s.view.By)
	case name == "s":
		s.view.Sort = after(Orders, s.view.Sort)
	default:
		rows := len(s.shown.rows(s.view))
		s.first += map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -s.room(), "pgdown": s.room(), "home": -rows, "end": rows}[name]
	}
	return nil
}

func after(words []string, word string) string {
	return words[(slices.Index(words, word)+1)%len(words)]
}

// room is the number of lines for rows, beside the summary, a gap, the heading and the last line.
func (s *screen) room() int { return max(s.height-len(s.shown.summary(summaryLines))-3, 1) }

func (s *screen) View() tea.View {
	all := s.shown.rows(s.view)
	rows := all[s.first:min(s.first+s.room(), len(all))]
	heading, lines := table(rows, s.view, len(s.shown.Fleets) > 1, s.width)
	for i := range rows {
		if r := &rows[i]; r.ErrorsPerSecond > 0.05*r.RequestsPerSecond {
			lines[i] = ansi.Style{}.ForegroundColor(ansi.Red).Styled(lines[i])
		} else if r.Ejected > 0 || r.RetriesPerSecond > 0 {
			lines[i] = ansi.Style{}.ForegroundColor(ansi.Yellow).Styled(lines[i])
		}
	}
	if len(lines) == 0 {
		lines = []string{s.shown.whyEmpty(s.view)}
	}
	lines = append(lines, make([]string, max(s.room()-len(lines), 0))...)
	lines = slices.Concat(s.shown.summary(summaryLines), []string{"", ansi.Style{}.Bold().Styled(heading)}, lines, []string{s.lastLine(len(rows), len(all))})
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], s.width, "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

func (s *screen) lastLine(shown, all int) string {
	switch {
	case s.typing:
		return printable.Text("Filter: " + s.view.Filter + "_  Enter keeps it, Esc clears it")
	case s.err != nil:
		return ansi.Style{}.ForegroundColor(ansi.Red).Styled(printable.Text("These figures are old: " + s.err.Error()))
	}
	line := fmt.Sprintf("q quit  Tab by %s  s sort: %s  / filter", s.view.By, s.view.Sort)
	if s.view.Filter != "" {
		line += ": " + s.view.Filter
	}
	if shown < all {
		line += fmt.Sprintf("  ↑↓ rows %d-%d of %d", s.first+1, s.first+shown, all)
	}
	return ansi.Style{}.Faint().Styled(printable.Text(line))
}
