// Package snippet turns the NGINX configuration that users write into a tree, and holds the tree against an allowlist.
// Nothing of a snippet reaches NGINX but that tree.
package snippet

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// The limits of a snippet.
const (
	MaxSize  = 64 << 10
	MaxDepth = 8
	// maxWord leaves room for quoting in NGINX's buffer of 4096 bytes.
	maxWord = 4000
)

// Parse reads NGINX's syntax. A Lua block, which no allowlist has, becomes a name and one argument.
func Parse(text string) ([]route.Directive, *value.Problem) {
	if invalid := checkText(text); invalid != nil {
		return nil, invalid
	}
	p := parser{text: text}
	return p.block(0)
}

func checkText(text string) *value.Problem {
	switch {
	case len(text) > MaxSize:
		return rejection("it is larger than 64 KiB", "shorten it")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return rejection("it is not plain text", "write it in UTF-8")
	}
	return nil
}

func rejection(reason, fix string) *value.Problem {
	return &value.Problem{Reason: reason, Fix: fix, Upstream: value.Passes}
}

type parser struct {
	text string
	at   int
}

func (p *parser) fail(reason string) *value.Problem {
	return rejection(fmt.Sprintf("line %d: %s", strings.Count(p.text[:p.at], "\n")+1, reason), "correct the snippet")
}

func (p *parser) block(depth int) ([]route.Directive, *value.Problem) {
	if depth > MaxDepth {
		return nil, p.fail("blocks are nested more than 8 deep")
	}
	var directives []route.Directive
	for {
		words, end, invalid := p.statement()
		switch {
		case invalid != nil:
			return nil, invalid
		case len(words) == 0 && (end == '}' && depth > 0 || end == 0 && depth == 0):
			return directives, nil
		case len(words) == 0 && end == 0:
			return nil, p.fail(`a "}" is missing`)
		case len(words) == 0:
			return nil, p.fail(fmt.Sprintf(`unexpected "%c"`, end))
		case end == 0 || end == '}':
			return nil, p.fail(value.Quote(words[0]) + ` does not end in ";"`)
		}
		d := route.Directive{Name: words[0], Args: words[1:], IsBlock: end == '{'}
		if d.IsBlock && strings.HasSuffix(d.Name, "_lua_block") {
			start := p.at
			if !p.skipLua() {
				return nil, notAllowed(d.Name)
			}
			d.Args = []string{p.text[start:p.at]}
			directives = append(directives, d)
			continue
		}
		if d.Name == "if" {
			d.Args = unbracket(d.Args)
			if d.Args == nil {
				return nil, p.fail(`the condition of "if" needs round brackets`)
			}
		}
		if d.IsBlock {
			if d.Block, invalid = p.block(depth + 1); invalid != nil {
				return nil, invalid
			}
		}
		directives = append(directives, d)
	}
}

// luaToken finds a brace, or what can hide one: the start of a long string or comment, a comment, or a string.
var luaToken = regexp.MustCompile(`[{}]|(?:--)?\[(=*)\[|--.*|"(?:\\(?s:.)|[^"\\])*"|'(?:\\(?s:.)|[^'\\])*'`)

// skipLua goes past the brace that ends a Lua block, and reports whether there is one.
func (p *parser) skipLua() bool {
	for depth := 1; depth > 0; {
		rest := p.text[p.at:]
		at := luaToken.FindStringSubmatchIndex(rest)
		if at == nil {
			return false
		}
		p.at += at[1]
		switch token := rest[at[0]:at[1]]; {
		case token == "{":
			depth++
		case token == "}":
			depth--
		case at[2] >= 0:
			inside, _, closed := strings.Cut(p.text[p.at:], "]"+rest[at[2]:at[3]]+"]")
			p.at += len(inside)
			if !closed {
				return false
			}
		}
	}
	return true
}

// unbracket returns nil for a condition that is not in brackets.
func unbracket(args []string) []string {
	if len(args) == 0 || !strings.HasPrefix(args[0], "(") || !strings.HasSuffix(args[len(args)-1], ")") {
		return nil
	}
	args[0] = args[0][1:]
	if args[0] == "" {
		args = args[1:]
	}
	last := len(args) - 1
	if args[last] = strings.TrimSuffix(args[last], ")"); args[last] == "" {
		args = args[:last]
	}
	return args
}

const space = " \t\r\n"

// statement reads words up to ";", "{", "}" or the end, which it returns as zero.
func (p *parser) statement() (words []string, end byte, invalid *value.Problem) {
	for p.at < len(p.text) {
		switch c := p.text[p.at]; {
		case strings.IndexByte(space, c) >= 0:
			p.at++
		case c == '#':
			line, _, _ := strings.Cut(p.text[p.at:], "\n")
			p.at += len(line)
		case c == ';' || c == '{' || c == '}':
			p.at++
			return words, c, nil
		default:
			word, invalid := p.word()
			if invalid != nil {
				return nil, 0, invalid
			}
			if len(word) > maxWord {
				return nil, 0, p.fail("an argument is longer than 4000 bytes")
			}
			words = append(words, word)
		}
	}
	return words, 0, nil
}

var unescape = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\t`, "\t", `\r`, "\r", `\n`, "\n")

func (p *parser) word() (string, *value.Problem) {
	ends, quoted := space+";{", p.text[p.at] == '"' || p.text[p.at] == '\''
	if quoted {
		ends = p.text[p.at : p.at+1]
		p.at++
	}
	start := p.at
	for p.at < len(p.text) && strings.IndexByte(ends, p.text[p.at]) < 0 {
		if p.text[p.at] == '\\' || strings.HasPrefix(p.text[p.at:], "${") {
			p.at++
		}
		p.at = min(p.at+1, len(p.text))
	}
	word := unescape.Replace(p.text[start:p.at])
	if !quoted {
		return word, nil
	}
	if p.at == len(p.text) {
		return "", p.fail("a quote is not closed")
	}
	p.at++
	if p.at < len(p.text) && strings.IndexByte(space+";{)", p.text[p.at]) < 0 {
		return "", p.fail("a space is missing after a quote")
	}
	return word, nil
}
