package printable_test

import (
	"testing"

	"tidegate.dev/tidegate/internal/cli/printable"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		`Zoë's "店" \d`: `Zoë's "店" \d`,
		"\x1b[2J\n":    `\x1b[2J\n`,
		"a\u202eb":     `a\u202eb`,
		"a\u2028b":     `a\u2028b`,
		"\x9b2J":       "\ufffd2J",
	} {
		if got := printable.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
