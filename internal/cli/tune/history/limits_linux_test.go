package history_test

import (
	"io"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/tune/history"
	"tidegate.dev/tidegate/test/capped"
)

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		name  string
		input io.Reader
		want  string
	}{
		{"size", capped.Endless('1'), "larger than 64 MiB"},
		{"cells", io.LimitReader(capped.Endless(','), 30<<20), "more than 5 million cells"},
		{"columns", strings.NewReader(strings.Repeat("1,", 3000)), "line 1 has more than 2000 cells"},
	} {
		capped.Refuses(t, c.name, c.want, func() error {
			_, err := history.FromCSV(c.input, history.CSVOptions{})
			return err
		})
	}
}
