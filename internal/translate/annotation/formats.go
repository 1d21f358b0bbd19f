package annotation

import (
	"strings"

	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// The characters that ingress-nginx allows besides letters and digits. They decide whether it accepts a value.
const (
	plainChars = "-._~/:"
	urlChars   = plainChars + ",?&="
	regexChars = plainChars + `^$[](){}*+?|&=\`
)

var (
	word = table.Chars("text", plainChars+" ")
	path = table.Chars("path", plainChars+"$")
	// anyURL is what could stand in a URL before ingress-nginx validated annotations.
	anyURL      = table.Chars("URL", urlChars+"$%#+@!*()[]{}|^")
	literalURL  = table.Chars("URL", urlChars)
	variableURL = table.Chars("URL with variables", urlChars+"$ ")
	variables   = table.Chars("text with variables", "-_${} ")
	serverName  = table.Format{Name: "host", Check: func(text string) *value.Problem {
		return table.Chars("", regexChars).Check(strings.TrimSpace(text))
	}}
)
