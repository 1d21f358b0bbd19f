package nginx

import (
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
)

func FuzzUsersFileKeepsEachUsersFirstHashFromNGINX(f *testing.F) {
	f.Add("# a:b\r\nann:$2y$05$hash:comment\r\nann:{PLAIN}second\nbob:{PLAIN}a:$2y$05$hash\n\rcat:x\n:x\nno colon\neve:")
	f.Fuzz(func(t *testing.T, users string) {
		want := map[string]string{}
		for user, hash := range route.Passwords(route.Secret(users)) {
			if _, seen := want[user]; !seen {
				want[user] = hash
			}
		}
		for line := range strings.Lines(string(UsersFile(route.Secret(users)))) {
			fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
			hash, known := want[fields[0]]
			if !known || len(fields) > 3 || !isQuick(fields[1]) || fields[len(fields)-1] != hash || strings.Contains(line, "\r") {
				t.Errorf("%q has the line %q", users, line)
			}
			delete(want, fields[0])
		}
		if len(want) > 0 {
			t.Errorf("%q loses %q", users, want)
		}
	})
}
