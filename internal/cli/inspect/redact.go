package inspect

import (
	"regexp"
	"strings"
)

const withheld = "[withheld]"

var (
	// plain values are switches and short numbers, with or without a unit.
	plain = regexp.MustCompile(`^(?i:|true|false|on|off|\d{1,5}(\.\d{1,3})?[a-z]{0,2})$`)
	// word is anything long enough to be a password or a token.
	word   = regexp.MustCompile(`[\pL\pN_+-]{6,}`)
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

	urlUser  = regexp.MustCompile(`://[^/\s]*@`)
	urlQuery = regexp.MustCompile(`\?[^\s"]+`)

	// ownLine is what Tidegate logs, as slog's text or JSON, or a crash of Go.
	ownLine = regexp.MustCompile(`^(time=\S+ level=|\{"time":"[^"]+","level":"[A-Z]+[-+\d]*","msg":|\d{4}/\d\d/\d\d [\d:]{8} [A-Z]+ |panic: |fatal error: |error: |goroutine \d+|\t\S+\.go:\d+)`)
	// nginxLine is an entry of NGINX's error log, whose end describes the request.
	nginxLine = regexp.MustCompile(`^\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]+\] `)
)

// redactor takes out what users wrote freely, since a snippet, a header or a URL may hold a credential.
type redactor struct {
	// words are those of all values that have been withheld, which messages may repeat.
	words map[string]bool
}

// value returns a setting's value if it is plain.
func (r *redactor) value(text string) string {
	if plain.MatchString(text) {
		return text
	}
	for _, w := range word.FindAllString(text, -1) {
		r.words[w] = true
	}
	return withheld
}

func (r *redactor) values(settings map[string]string) {
	for key, text := range settings {
		settings[key] = r.value(text)
	}
}

// withholdAll is for maps that no message repeats.
func withholdAll(settings map[string]string) {
	for key, text := range settings {
		if !plain.MatchString(text) {
			settings[key] = withheld
		}
	}
}

// message cleans a problem or an event, which may quote a value that has since been changed.
func (r *redactor) message(text string) string {
	return r.text(quoted.ReplaceAllStringFunc(text, func(q string) string {
		if plain.MatchString(q[1 : len(q)-1]) {
			return q
		}
		return withheld
	}))
}

func (r *redactor) text(text string) string {
	text = urlUser.ReplaceAllString(text, "://"+withheld+"@")
	text = urlQuery.ReplaceAllString(text, "?"+withheld)
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if r.words[w] {
			return withheld
		}
		return w
	})
}

// log keeps the lines that are known not to be the access log, whose format is the user's and may show any header.
func (r *redactor) log(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case nginxLine.MatchString(line):
			line, _, _ = strings.Cut(line, ", client: ")
			kept.WriteString(r.message(line) + "\n")
		case ownLine.MatchString(line):
			kept.WriteString(r.text(line) + "\n")
		}
	}
	return kept.String()
}
