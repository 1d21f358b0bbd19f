package live

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Keys and password files have a type of their own, but users also write tokens into headers, URLs and conditions. Those
// cannot be told from other text, so all literal text in such places is hidden. Variables stay, since they name no value.

const redacted = "[redacted]"

var (
	variable = regexp.MustCompile(`\$(\{\w+\}|\w+)`)
	// plain text cannot be a credential.
	plain = regexp.MustCompile(`^(?i:\W*|on|off|true|false|always|never|close|upgrade|keep-alive|https?|default|if_not_empty|v?\d{1,3})$`)
	// routingHeader says where a request goes or comes from.
	routingHeader = regexp.MustCompile(`^(?i:host|connection|upgrade|te|content-(length|type)|accept(-\w+)?|x-(forwarded-(for|host|port|proto|scheme|prefix)|real-ip|scheme|sent-from))$`)
	// A response's headers go to clients, so only those that are named like a credential are hidden.
	credential = regexp.MustCompile(`(?i)auth|cookie|credential|key|pass|secret|session|signature|token`)
	// routingVariable holds nothing that a client proves itself with. Those that start with tg_ are the proxy's own.
	routingVariable = regexp.MustCompile(`^\$\{?(tg_\w+|host|http_host|http_origin|http_upgrade|request_method|scheme|server_port|ssl_client_verify|status|uri|geoip2_\w+)\}?$`)
	ownVariable     = regexp.MustCompile(`^\$(tg_|literal_dollar$)`)
	urlUser         = regexp.MustCompile(`://[^/?#\s]*@`)
	// In a regex, "?" and "&" mean other things. namedParameter finds those that a name and "=" follow.
	namedParameter = regexp.MustCompile(`(?s)[?&][\w.%\[\]\\-]+=[^&]*`)
	parameter      = regexp.MustCompile(`[^&#]+`)
)

// hide replaces the literal parts of a value that may hold variables.
func hide(value string) string {
	var out strings.Builder
	from := 0
	for _, at := range append(variable.FindAllStringIndex(value, -1), []int{len(value), len(value)}) {
		out.WriteString(hideText(value[from:at[0]]) + value[at[0]:at[1]])
		from = at[1]
	}
	return out.String()
}

func hideText(text string) string {
	if plain.MatchString(text) {
		return text
	}
	return redacted
}

func hideParameter(text string) string {
	// A short name that waits for a variable stays too. A long one before "=" may be base64.
	if name, value, named := strings.Cut(text, "="); named && (strings.Trim(value, "=") != "" || len(name) <= 4) {
		return name + "=" + hide(value)
	}
	return hide(text)
}

// hideInURL is for text that is a URL or a path: it hides the user, the query's values and the fragment.
func hideInURL(text string) string {
	text = urlUser.ReplaceAllString(text, "://"+redacted+"@")
	at := strings.IndexAny(text, "?#") + 1
	if at == 0 {
		return text
	}
	return text[:at] + parameter.ReplaceAllStringFunc(text[at:], hideParameter)
}

// hideInAny is for text that may also be a regex.
func hideInAny(text string) string {
	if strings.Contains(text, "://") {
		return hideInURL(text)
	}
	return namedParameter.ReplaceAllStringFunc(text, hideParameter)
}

// RedactDirectives gives a copy with no secret.
func RedactDirectives(list []route.Directive) []route.Directive {
	list = slices.Clone(list)
	for i := range list {
		d := &list[i]
		d.Args = slices.Clone(d.Args)
		from := firstSecretArgument(*d)
		for at, arg := range d.Args {
			switch {
			case strings.HasPrefix(d.Name, "modsecurity_rules") && d.Name != "modsecurity_rules_file":
				d.Args[at] = redacted
			case at >= from:
				d.Args[at] = hide(arg)
			case strings.HasPrefix(d.Name, "more_set_") && (d.Name != "more_set_headers" || credential.MatchString(arg)):
				if name, value, found := strings.Cut(arg, ":"); found && !routingHeader.MatchString(name) {
					d.Args[at] = name + ": " + hide(strings.TrimSpace(value))
				}
			case d.Name == "return", d.Name == "rewrite" && at == 1, d.Name == "error_page", d.Name == "try_files":
				d.Args[at] = hideInURL(arg)
			default:
				d.Args[at] = hideInAny(arg)
			}
		}
		if d.IsLookup() && d.Name != "geoip2" && len(d.Args) > 0 {
			d.Block = redactLookup(*d)
		} else {
			d.Block = RedactDirectives(d.Block)
		}
	}
	return list
}

// firstSecretArgument is past the end if a directive has none.
func firstSecretArgument(d route.Directive) int {
	first := ""
	if len(d.Args) > 0 {
		first = d.Args[0]
	}
	switch {
	case d.Name == "proxy_set_body", strings.HasPrefix(d.Name, "secure_link"):
		return 0
	case d.Name == "proxy_set_header" && !routingHeader.MatchString(first), d.Name == "grpc_set_header" && !routingHeader.MatchString(first),
		d.Name == "add_header" && credential.MatchString(first), d.Name == "add_trailer" && credential.MatchString(first),
		d.Name == "fastcgi_param", d.Name == "sub_filter",
		d.Name == "return" && !strings.HasPrefix(first, "3"),
		!d.IsBlock && (d.Assigns() || d.Name == "auth_request_set") && !ownVariable.MatchString(first):
		return 1
	case d.Name == "if" && !routingVariable.MatchString(first):
		return 2
	}
	return len(d.Args)
}

// redactLookup hides the keys of a map that may be compared with a credential, and the values of one that is not the proxy's own.
func redactLookup(lookup route.Directive) []route.Directive {
	own := ownVariable.MatchString(lookup.Args[len(lookup.Args)-1])
	entries := slices.Clone(lookup.Block)
	for i := range entries {
		entry := &entries[i]
		if lookup.Name == "map" && !own && !routingVariable.MatchString(lookup.Args[0]) {
			entry.Name = hideText(entry.Name)
		}
		entry.Args = slices.Clone(entry.Args)
		for at, arg := range entry.Args {
			if own {
				entry.Args[at] = hideInAny(arg)
			} else {
				entry.Args[at] = hide(arg)
			}
		}
	}
	return entries
}

// RedactHost takes the secrets out of a host that nothing else uses. It goes by types, so a new field of a known type is covered.
func RedactHost(h *route.Host) { redact(reflect.ValueOf(h).Elem()) }

func redact(v reflect.Value) {
	if !v.CanInterface() || v.IsZero() {
		return
	}
	switch value := v.Addr().Interface().(type) {
	case *route.Secret:
		*value = redacted
	case *route.GuardIDs:
		*value = nil // They are digests of the guards, against which a short token could be guessed.
	case *[]route.Directive:
		*value = RedactDirectives(*value)
		return
	case *route.ModSecurity:
		value.Rules = hideText(value.Rules)
	case *route.Header:
		hideTemplate(value.Value, !routingHeader.MatchString(string(value.Name)))
	case *route.ResponseHeader:
		hideTemplate(value.Value, credential.MatchString(string(value.Name)))
	case *route.Edits:
		hideEdits(value.Request, func(name string) bool { return !routingHeader.MatchString(name) })
		hideEdits(value.Response, credential.MatchString)
	case *route.Condition:
		if value.On != route.OnMethod && value.On != route.OnPort {
			value.Value, value.Pattern = hideText(value.Value), hideText(value.Pattern)
		}
	case *route.Fence:
		if value.WithQuery {
			value.Pattern = redacted
		}
	case *route.Template:
		hideInURLs(*value)
	case *string:
		*value = hideInAny(*value)
	}
	switch v.Kind() {
	case reflect.Pointer:
		redact(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			redact(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			redact(v.Field(i))
		}
	default:
	}
}

func hideTemplate(template route.Template, secret bool) {
	for i := 0; secret && i < len(template); i++ {
		template[i].Text = hideText(template[i].Text)
	}
}

// hideInURLs covers a URL whose user or query goes on after a variable.
func hideInURLs(template route.Template) {
	userEnds := slices.IndexFunc(template, func(p route.Part) bool { return strings.Contains(p.Text, "@") })
	if userEnds > 0 {
		hideTemplate(template[:userEnds+1], true)
	}
	if query := slices.IndexFunc(template, func(p route.Part) bool { return strings.ContainsAny(p.Text, "?#") }); query >= 0 {
		template[query].Text = hideInURL(template[query].Text)
		hideTemplate(template[query+1:], true)
	}
}

func hideEdits(edits []route.HeaderEdit, isSecret func(name string) bool) {
	for i := range edits {
		if isSecret(string(edits[i].Name)) {
			edits[i].Value = hideText(edits[i].Value)
		}
	}
}
