// Package printable keeps users' text from acting on a terminal: a control character in it is printed as an escape.
package printable

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Text spells out, as Go does, all that does not show as itself: control characters, the marks that turn the direction
// of writing, and the line separators that would end a comment in YAML. A byte that is not UTF-8 becomes U+FFFD.
func Text(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Lines gathers a report.
type Lines struct{ out strings.Builder }

// Addf adds exactly one line, whatever its arguments hold.
func (l *Lines) Addf(format string, args ...any) {
	l.out.WriteString(Text(strings.TrimRight(fmt.Sprintf(format, args...), " ")))
	l.out.WriteByte('\n')
}

// Gap adds an empty line, unless the report has not begun or already ends in one.
func (l *Lines) Gap() {
	if l.out.Len() > 0 && !strings.HasSuffix(l.out.String(), "\n\n") {
		l.out.WriteByte('\n')
	}
}

// Print writes the report.
func (l *Lines) Print(w io.Writer) error {
	_, err := io.WriteString(w, l.out.String())
	return err
}
