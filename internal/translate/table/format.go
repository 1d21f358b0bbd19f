package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/translate/value"
)

// Format is a kind of value. Check sees the text as written, since white space decides some of ingress-nginx's verdicts.
type Format struct {
	Name  string
	Check func(text string) *value.Problem
}

// Formats that both tables use.
var (
	Bool = Format{"true or false", func(text string) *value.Problem {
		if _, err := strconv.ParseBool(text); err != nil {
			return value.Invalid(text, "is not true or false", `write "true" or "false"`)
		}
		return nil
	}}
	Int = Format{"number", func(text string) *value.Problem {
		_, invalid := value.ParseInt(text)
		return invalid
	}}
	Count   = AtLeast(0)
	Seconds = seconds(0)
	Timeout = seconds(1)
	Age     = seconds(math.MinInt32)
	Size    = Format{"size", func(text string) *value.Problem {
		_, invalid := value.ParseSize(text)
		return invalid
	}}
	Buffer = Size.And(func(text string) *value.Problem {
		if size, _ := value.ParseSize(text); size == 0 {
			return value.Unusable(text, "is not a size above zero", `write a size such as "8k"`)
		}
		return nil
	})
	CIDRs = Format{"addresses and ranges", func(text string) *value.Problem {
		_, invalid := value.ParseCIDRs(text)
		return invalid
	}}
	OnOff = OneOf("on", "off")
	// Text is anything on one line.
	Text = Format{"text", func(text string) *value.Problem {
		if value.HasControl(strings.TrimSpace(text)) {
			return value.Unusable(text, "has a line break or a control character", "write it on one line")
		}
		return nil
	}}
	// Later accepts any text, which the feature that reads it then checks.
	Later     = Format{"text", func(string) *value.Problem { return nil }}
	Snippet   = Later.Named("snippet")
	Reference = Chars("namespace/name", "-._~/: ")
	Headers   = Chars("header names", "-_, ")
	Method    = OneOf("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE").Named("HTTP method")
	Ciphers   = Chars("OpenSSL cipher list", "!:+-_@=")
	Codes     = Pattern("statuses from 400 to 599", `^ *[45]\d\d *(, *[45]\d\d *)*,? *$`, "404,503")
	Retries   = Pattern("conditions of proxy_next_upstream",
		`^(?:(?:error|timeout|invalid_header|http_(?:50[0234]|40[34]|429)|non_idempotent|off)(?: |$))+$`, "error timeout http_502")
	CacheTimes = Pattern("statuses and a time", `^ *(?:(?:[1-5]\d\d +)*(?:\d+(?:ms|[smhdwMy]) *)+(?:, *|$))+$`, "200 202 10m, 401 5m")
)

// Named gives the format another name in the reference.
func (f Format) Named(name string) Format { return Format{name, f.Check} }

// And adds a check for the values that pass.
func (f Format) And(check func(text string) *value.Problem) Format {
	return Format{f.Name, func(text string) *value.Problem {
		if invalid := f.Check(text); invalid != nil {
			return invalid
		}
		return check(text)
	}}
}

// OrAsBefore also accepts the values of wider, which ingress-nginx took until it began to validate them.
func (f Format) OrAsBefore(wider Format) Format {
	return Format{f.Name, func(text string) *value.Problem {
		if f.Check(text) == nil {
			return nil
		}
		if invalid := wider.Check(text); invalid != nil {
			return invalid
		}
		return &value.Problem{
			Reason:   value.Quote(text) + " works here, but ingress-nginx has rejected or ignored such values since v1.12",
			Fix:      "keep it if you want it to take effect",
			Upstream: value.UsedToAccept,
		}
	}}
}

// AtLeast is a whole number with a lower bound.
func AtLeast(least int) Format {
	return Int.And(func(text string) *value.Problem {
		if number, _ := value.ParseInt(text); number < least {
			return value.Unusable(text, "is too small", fmt.Sprintf("write %d or more", least))
		}
		return nil
	})
}

// Between is a whole number in a range that ingress-nginx checks too.
func Between(least, most int) Format {
	name := fmt.Sprintf("%d to %d", least, most)
	return Int.Named(name).And(func(text string) *value.Problem {
		if number, _ := value.ParseInt(text); number < least || number > most {
			return value.Invalid(text, "is out of range", "write a number from "+name)
		}
		return nil
	})
}

func seconds(least int) Format {
	number := AtLeast(least)
	return Format{"seconds", func(text string) *value.Problem {
		if span, err := time.ParseDuration(strings.TrimSpace(text)); err == nil && span >= time.Second {
			return value.Invalid(text, "is not a number of seconds", fmt.Sprintf(`write "%d"`, span/time.Second))
		}
		return number.Check(text)
	}}
}

// OneOf is one of some words.
func OneOf(words ...string) Format { return oneOf(words, func(a, b string) bool { return a == b }) }

// AnyCaseOf is one of some words, in either case.
func AnyCaseOf(words ...string) Format { return oneOf(words, strings.EqualFold) }

func oneOf(words []string, equal func(a, b string) bool) Format {
	name := strings.Join(words, ", ")
	return Format{name, func(text string) *value.Problem {
		if !slices.ContainsFunc(words, func(word string) bool { return equal(word, strings.TrimSpace(text)) }) {
			return value.Invalid(text, "is not a known value", "write one of: "+name)
		}
		return nil
	}}
}

// Chars is made of ASCII letters, digits and the given others.
func Chars(name, others string) Format {
	fix := "use only letters, digits and `" + strings.ReplaceAll(others, "\n", "") + "`"
	return Format{name, func(text string) *value.Problem {
		for _, r := range text {
			if (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune(others, r) {
				return value.Invalid(text, fmt.Sprintf("has the character %q", r), fix)
			}
		}
		return nil
	}}
}

// Pattern matches a regular expression.
func Pattern(name, expression, example string) Format {
	pattern := regexp.MustCompile(expression)
	return Format{name, func(text string) *value.Problem {
		if !pattern.MatchString(text) {
			return value.Invalid(text, "is not in the expected format for "+name, fmt.Sprintf("write it like %q", example))
		}
		return nil
	}}
}

// Pair finds the problem in a value that must be "off", or a text and its replacement.
func Pair(text string) *value.Problem {
	if words := strings.Fields(text); len(words) != 2 && strings.TrimSpace(text) != "off" {
		return value.Unusable(text, "is not two words", "write the value that the backend sends, a space, and its replacement")
	}
	return nil
}
