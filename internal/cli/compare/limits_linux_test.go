package compare

import (
	"io"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/capped"
)

func TestLimits(t *testing.T) {
	for name, start := range map[string]string{"line": "a\n", "item": `[{}, {"a": "`} {
		capped.Refuses(t, name, "entry 2 is longer than 1 MiB", func() error {
			_, err := (&Log{Limit: 10}).Read(io.MultiReader(strings.NewReader(start), capped.Endless('a')))
			return err
		})
	}
}
