package conf

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

type (
	directive  = route.Directive
	directives = []route.Directive
)

// luaMark starts the name of a directive whose one argument is our own Lua. screen lets no user's name hold it.
const luaMark = "\x00"

var line = route.Line

func block(name string, args []string, body ...directive) directive {
	return directive{Name: name, Args: args, IsBlock: true, Block: body}
}

func words(args ...string) []string { return args }

// lua calls an entry point of boot.lua. The arguments are ours: flags, numbers and digests.
func lua(phase, entry string, args ...any) directive {
	spelled := make([]string, len(args))
	for i, arg := range args {
		if spelled[i] = fmt.Sprintf("%#v", arg); arg == "" {
			spelled[i] = "nil"
		}
	}
	return line(luaMark+phase+"_by_lua_block", fmt.Sprintf("tidegate.%s(%s)", entry, strings.Join(spelled, ", ")))
}

// spell writes a template as NGINX reads it.
func spell(t route.Template) string {
	var text strings.Builder
	for _, part := range t {
		switch {
		case part.Variable != "":
			text.WriteString("${" + part.Variable + "}")
		case part.Group != 0:
			text.WriteString("$" + strconv.Itoa(part.Group))
		default:
			text.WriteString(strings.ReplaceAll(part.Text, "$", "${literal_dollar}"))
		}
	}
	return text.String()
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:@=$*+-]+$`)
	escapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
)

// quote is the one way in which any text becomes a word of the configuration.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return `"` + escapes.Replace(word) + `"`
}

// mapKey keeps a user's key from being read as one of a map's own words.
func mapKey(key string) string {
	if slices.Contains(words("default", "hostnames", "include", "volatile"), key) || strings.HasPrefix(key, luaMark) {
		return `\` + key
	}
	return key
}

func write(out *bytes.Buffer, depth int, list directives) {
	indent := strings.Repeat("  ", depth)
	for _, d := range list {
		out.WriteString(indent)
		if name, ok := strings.CutPrefix(d.Name, luaMark); ok {
			fmt.Fprintf(out, "%s { %s }\n", name, d.Args[0])
			continue
		}
		out.WriteString(quote(d.Name))
		condition := d.Name == "if" && d.IsBlock
		if condition {
			out.WriteString(" (")
		}
		for _, arg := range d.Args {
			out.WriteString(" " + quote(arg))
		}
		if condition {
			out.WriteString(" )")
		}
		if !d.IsBlock {
			out.WriteString(";\n")
			continue
		}
		out.WriteString(" {\n")
		write(out, depth+1, d.Block)
		out.WriteString(indent + "}\n")
	}
}

var runsCode = regexp.MustCompile(`\x00|^(include|load_module|env|user|ssl_engine|ssl_conf_command|modsecurity_rules_.*|lua_.*|.*_by_lua.*)$`)

// screen is the second line behind the translator's allowlist: whatever the feed says, it runs no code here.
func screen(lists ...directives) error {
	for _, list := range lists {
		for _, d := range list {
			if runsCode.MatchString(d.Name) {
				return fmt.Errorf("directive %q is not allowed", d.Name)
			}
			if d.IsLookup() {
				// Its keys are text, but for one.
				if slices.ContainsFunc(d.Block, func(key directive) bool {
					return key.IsBlock || key.Name == "include" || strings.Contains(key.Name, luaMark)
				}) {
					return fmt.Errorf("directive %q may hold only keys and values", d.Name)
				}
			} else if err := screen(d.Block); err != nil {
				return err
			}
		}
	}
	return nil
}

// contains looks at every directive of a tree.
func contains(list directives, match func(directive) bool) bool {
	return slices.ContainsFunc(list, func(d directive) bool { return match(d) || !d.IsLookup() && contains(d.Block, match) })
}

// has looks only at the list itself.
func has(list directives, name string) bool {
	return slices.ContainsFunc(list, func(d directive) bool { return d.Name == name })
}

// setting is what a directive sets, so that a later one can replace it; empty for those that add up.
func setting(d directive) string {
	switch d.Name {
	case "proxy_set_header", "grpc_set_header", "fastcgi_param":
		if len(d.Args) > 1 && (d.Name == "fastcgi_param" || d.Args[1] != "" && route.HeaderName(d.Args[0]).IsSingle()) {
			return d.Name + " " + strings.ToLower(d.Args[0])
		}
	// A snippet's auth_basic or auth_request must not take the place of the route's. NGINX rejects the duplicate directive.
	case "add_header", "add_trailer", "proxy_hide_header", "grpc_hide_header", "proxy_pass_header", "proxy_cookie_flags", "sub_filter", "proxy_ssl_conf_command",
		"error_page", "allow", "deny", "limit_req", "limit_conn", "auth_basic", "auth_request", "auth_request_set", "mirror", "proxy_cache_valid",
		"set", "if", "rewrite", "return", "break", "modsecurity_rules", "access_log", "error_log":
	default:
		if !strings.HasPrefix(d.Name, "more_") && !strings.HasPrefix(d.Name, "set_") && !d.IsBlock {
			return d.Name
		}
	}
	return ""
}

// layer joins lists, of which each replaces what the earlier ones set.
func layer(lists ...directives) directives {
	var all directives
	for _, list := range lists {
		replaced := map[string]bool{}
		for _, d := range list {
			replaced[setting(d)] = true
		}
		delete(replaced, "")
		all = append(slices.DeleteFunc(all, func(d directive) bool { return replaced[setting(d)] }), list...)
	}
	return all
}

// replace puts other directives in the place of each one of a tree that matches.
func replace(list directives, match func(directive) bool, with func(directive) directives) (replaced directives) {
	for _, d := range list {
		if match(d) {
			replaced = append(replaced, with(d)...)
			continue
		}
		if !d.IsLookup() {
			d.Block = replace(d.Block, match, with)
		}
		replaced = append(replaced, d)
	}
	return replaced
}
