package value_test

import (
	"fmt"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{"0": "0", "1000": "1000", "2048": "2k", "8K": "8k", "4G": "4096m", "": "", "1.5m": "", "10b": "", "1 m": "", "-1": ""} {
		size, invalid := value.ParseSize(text)
		if (invalid != nil) != (want == "") || invalid == nil && size.String() != want {
			t.Errorf("%q: got %s, %v; want %q", text, size, invalid, want)
		}
	}
}

func TestAddressLists(t *testing.T) {
	got, invalid := value.ParseCIDRs(" 192.0.2.77/24 ,\n::1, 10.0.0.1,10.0.0.1/32")
	if want := "[10.0.0.1/32 192.0.2.0/24 ::1/128]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, %v", got, invalid)
	}
}

func TestRegexesArePCRE(t *testing.T) {
	for pattern, valid := range map[string]bool{
		`/api(/|$)(.*)`: true, `/(?!internal)`: true, `/a++b*+`: true, `/(?P<id>\d+)`: true, `/(?<id>[[:alpha:]]+)`: true,
		`/a\_b\-c\/`: true, `/\Q(x\E\h\K`: true, `/{id}`: true, `/\++`: true, `/[*+]`: true, `/(?i:a)`: true,
		`/[\w-.]+`: true, `/(?<!a|(b))c+`: true, `/(?<=[+*]\+)a`: true, `/a{65535}`: true,
		`/(?<=a+)b`: false, `/(?<!(a*))b`: false, `/a{70000}`: false, `/(?<a>x)(?<a>y)`: false, `/(?<a>x)(?<b-a>y)`: false, `/[:alpha:]`: false,
		`/(a`: false, `/a)`: false, `/[a`: false, `/a**`: false, `/\users`: false, `/a\`: false, `/(?<host>a)`: false,
		`(*LIMIT_MATCH=9999999)a`: false, "/" + strings.Repeat("a", value.MaxRegex): false,
	} {
		if invalid := value.CheckRegex(pattern); (invalid == nil) != valid {
			t.Errorf("%s: got %v", value.Quote(pattern), invalid)
		}
	}
}

func TestPortable(t *testing.T) {
	for pattern, want := range map[string]string{`[\w-.]\d-x`: `[\w\-.]\d-x`, `[\w-][\\w-z]`: `[\w-][\\w-z]`, `[\d-\s-_]`: `[\d\-\s\-_]`} {
		if got := value.Portable(pattern); got != want {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}

func spell(part route.Part) string {
	if part.Group > 0 {
		return fmt.Sprint("$", part.Group)
	}
	return "${" + part.Variable + "}"
}

func TestTemplates(t *testing.T) {
	for text, want := range map[string]string{
		"/$1x$10": "/$1x$10", "$HOST:${server_port}s": "${host}:${server_port}s", "$http_x_a$own": "${http_x_a}${own}",
		"$": "", "${host": "", "$0": "", "$hosts": "", "$tg_users": "",
	} {
		template, invalid := value.ParseTemplate(text, value.Variables{}.Insert("own", "tg_users"))
		if got := template.Expand(spell); got != want || (invalid != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", text, got, invalid, want)
		}
	}
}

// FuzzValues wants each parser to read again what it made, and to make the same of it.
func FuzzValues(f *testing.F) {
	for _, text := range []string{"10m", "10.0.0.1/8, ::1", "/$1${host}a", `/(?<a>\Qx\E)++`, "http://[::1]:80/$uri"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, invalid := value.ParseSize(text); invalid == nil {
			if again, _ := value.ParseSize(size.String()); again != size || size < 0 {
				t.Errorf("size %d became %d", size, again)
			}
		}
		if template, invalid := value.ParseTemplate(text, nil); invalid == nil {
			if again, _ := value.ParseTemplate(template.Expand(spell), nil); fmt.Sprint(again) != fmt.Sprint(template) {
				t.Errorf("template %v became %v", template, again)
			}
		}
		ranges, _ := value.ParseCIDRs(text)
		for _, cidr := range ranges {
			if again, _ := value.ParseCIDR(cidr.String()); again != cidr {
				t.Errorf("range %v became %v", cidr, again)
			}
		}
		if (value.CheckRegex(text) == nil || value.CheckTarget(text, false) == nil) && value.HasControl(text) {
			t.Errorf("%q passed with a control character", text)
		}
	})
}
