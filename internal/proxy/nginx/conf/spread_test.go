package conf

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzStreamName(f *testing.F) {
	label := strings.Repeat("a", 63)
	for _, seed := range []string{"shop/db/5432", "a.B/c_2f%41/", label + "/" + label + "/" + label + "/udp", "80.a_2.tidegate.", "+80.a.tidegate"} {
		f.Add(seed, uint16(5432))
	}
	labels := regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)+tidegate$`)
	f.Fuzz(func(t *testing.T, text string, port uint16) {
		name := StreamName(text, int(port))
		if backend, got, ok := ParseStreamName(name + "."); !ok || backend != text || got != int(port) || !labels.MatchString(name) {
			t.Errorf("%q became %q, and then %q, %d, %v", text, name, backend, got, ok)
		}
		if _, _, ok := ParseStreamName(text); ok && !strings.Contains(text, streamDomain) {
			t.Errorf("%q is taken for a name of ours", text)
		}
	})
}
