package snippet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/value"
)

func read(text string, context snippet.Context, fleet bool) ([]route.Directive, *value.Problem) {
	directives, invalid := snippet.Parse(text)
	if invalid != nil {
		return nil, invalid
	}
	scope := snippet.Scope{Variables: value.Variables{}, Fleet: fleet}
	snippet.Define(scope.Variables, directives)
	snippet.DefineLocations(scope.Variables, directives)
	directives, _, invalid = scope.Check(directives, context)
	return directives, invalid
}

func TestSyntax(t *testing.T) {
	block := func(name string, args []string, body ...route.Directive) route.Directive {
		return route.Directive{Name: name, Args: args, IsBlock: true, Block: body}
	}
	for text, want := range map[string]route.Directive{
		"# why\r\nadd_header X a#b; # so":   route.Line("add_header", "X", "a#b"),
		`return 200 'a;"{b}" \'c\'\n\d\\';`: route.Line("return", "200", "a;\"{b}\" 'c'\n\\d\\"),
		`set $a ${host}x;`:                  route.Line("set", "$a", "${host}x"),
		`if ($a = "") {}`:                   block("if", []string{"$a", "=", ""}),
		`if ( $a ){break;}`:                 block("if", []string{"$a"}, route.Line("break")),
		`if ($a ~* (x|y)) {}`:               block("if", []string{"$a", "~*", "(x|y)"}),
		`if ($a ~ "(x)") {}`:                block("if", []string{"$a", "~", "(x)"}),
	} {
		got, invalid := snippet.Parse(text)
		if diff := cmp.Diff([]route.Directive{want}, got, cmpopts.EquateEmpty()); diff != "" || invalid != nil {
			t.Errorf("%s: %v\n%s", text, invalid, diff)
		}
	}
}

var refused = map[string]string{
	`add_header X 1`:                                     `does not end in ";"`,
	"add_header X 1\nadd_header Y 2;":                    "wrong arguments",
	"break;\n} server { listen 81;":                      `line 2: unexpected "}"`,
	`if ($host) { return 403;`:                           `"}" is missing`,
	`return 200 "a;`:                                     "not closed",
	`content_by_lua_block { ngx.say("}") }`:              `"content_by_lua_block" would run code`,
	`"set_by_lua" $a 'return 1';`:                        `"set_by_lua" would run code`,
	`load_module x.so;`:                                  `"load_module" would run code`,
	`location /k { root /; }`:                            `"root" would access`,
	`include /etc/passwd;`:                               `"include" would access`,
	`access_log /tmp/x;`:                                 "would access",
	`if (-f /etc/passwd) { return 200; }`:                "not a test of a variable",
	`location /a { proxy_pass http://unix:/c:/; }`:       "not an http or https URL",
	`location /a { proxy_pass http://127.0.0.1:10254; }`: "loopback",
	`location /a { grpc_pass grpc://web; }`:              `"grpc://web" could reach`,
	`location /a { proxy_cache tg_auth; }`:               "not a cache that the fleet defines",
	`auth_request /_tidegate/auth;`:                      "not a location of a server snippet",
	`location /a { mirror /b; }`:                         "not a location of a server snippet",
	`error_log /tmp/x;`:                                  "would access",
	`access_log /dev/stdout tg_spans;`:                   "not a log format",
	`proxy_ssl_trusted_certificate /etc/passwd;`:         "would access",
	`modsecurity_rules_file /etc/passwd;`:                "would access",
	`modsecurity_rules 'SecAction "id:1,exec:/x"';`:      "would access",
	`set $remote_addr 10.0.0.1;`:                         "cannot be set",
	`auth_basic Staff;`:                                  "a password file in the proxy",
	`proxy_buffers 64 2m;`:                               "more than 64m",
	`listen 81;`:                                         `"listen" is not on the list`,
	`set $TG_users /etc/passwd;`:                         "cannot be set",
	`return 200 ${tg_users};`:                            "not a known variable",
	`if ($uri ~ "(?<tg_users>.*)") { break; }`:           "name of the built-in variable",
	`rewrite (?P<http_host>.*) /;`:                       "name of the built-in variable",
	`rewrite (a /;`:                                      "not a regular expression",
	`limit_conn tg_connections 1;`:                       "own zones",
	`error_page 403 = @plain;`:                           "not a location",
	`add_header X "a\r\nSet-Cookie: b";`:                 "line break",
	`return 302 "/a\nSet-Cookie: b";`:                    "line break",
	`client_body_buffer_size 0;`:                         "above zero",
	`expires 1h; expires 2h;`:                            "twice",
	`if ($host) { proxy_set_header A b; }`:               "not allowed in this context",
	strings.Repeat("location /a {", 9):                   "more than 8 deep",
	strings.Repeat("break;", snippet.MaxSize/6+1):        "larger than 64 KiB",
	"return 200 " + strings.Repeat("a", 4001) + ";":      "longer than 4000",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		if _, invalid := read(text, snippet.Server, false); invalid == nil || !strings.Contains(invalid.Reason, want) {
			t.Errorf("%s: got %v, want %q", value.Quote(text), invalid, want)
		}
	}
	for _, text := range []string{
		`map $host $a { include /etc/passwd; }`, `map $host $tg_log { default 0; }`, `server { listen unix:/x; }`,
		`upstream a { server 127.0.0.1:10254; }`, `upstream a { server $arg_to; }`, `proxy_cache_path /x keys_zone=tg_auth:1m;`,
	} {
		if _, invalid := read(text, snippet.HTTP, true); invalid == nil {
			t.Errorf("the fleet may write %s", text)
		}
	}
}

// The proxy has to know whether multi_accept is on, and learns it only from enable-multi-accept.
func TestNoSnippetTurnsMultiAcceptOn(t *testing.T) {
	for text, want := range map[string]string{
		`multi_accept on;`:            `"multi_accept" is not on the list`,
		`events { multi_accept on; }`: `"events" is not on the list`,
	} {
		for _, context := range []snippet.Context{snippet.Main, snippet.HTTP, snippet.Stream, snippet.Server, snippet.Location} {
			if _, invalid := read(text, context, true); invalid == nil || !strings.Contains(invalid.Reason, want) {
				t.Errorf("%s in context %v: got %v, want %q", text, context, invalid, want)
			}
		}
	}
}

func TestRegexesAreBoundedAndLocationsKeptApart(t *testing.T) {
	got, invalid := read(`location ~* ^/(a+)+$ { error_page 403 = @close; } location @close { rewrite ^ /x; }`, snippet.Server, false)
	if invalid != nil {
		t.Fatal(invalid)
	}
	args := slices.Concat(got[0].Args, got[0].Block[0].Args, got[1].Args, got[1].Block[0].Args)
	want := []string{"~*", value.Bounded("^/(a+)+$"), "403", "=", "@snippet_close", "@snippet_close", value.Bounded("^"), "/x"}
	if !slices.Equal(args, want) {
		t.Errorf("got %q", args)
	}
}

func TestOnlyPlainHeadersBecomeData(t *testing.T) {
	for text, want := range map[string]bool{
		`more_set_headers "A: b" "C:"; add_header D $host always; more_clear_input_headers E;`: true,
		`more_set_headers -s 404 "A: b";`:                        false,
		`more_clear_headers "X-*";`:                              false,
		`proxy_set_header Host a;`:                               false,
		`proxy_set_header A $1;`:                                 false,
		`proxy_set_header X-A ""; proxy_set_header B $http_x_a;`: false,
		`proxy_set_header Authorization $http_authorization;`:    false,
		`add_header A b; expires 1h;`:                            false,
	} {
		directives, invalid := read(text, snippet.Location, false)
		if invalid != nil || (snippet.AsHeaders(directives, nil) != nil) != want {
			t.Errorf("%s: want %v (%v)", text, want, invalid)
		}
	}
}

func TestGrowthIsBounded(t *testing.T) {
	for text, allowed := range map[string]bool{
		strings.Repeat(`rewrite ^/(a(b|c))/(.*)$ /$3/$1 last;`, 200):           true,
		strings.Repeat(`rewrite ^/(.*)$ https://$host/$1/$1 permanent;`, 200):  true,
		strings.Repeat(`if ($arg_a) { set $test "${test}A"; }`, 200):           true,
		`set $a $request_uri; set_escape_uri $a; return 302 /in?to=$a;`:        true,
		`rewrite ^/(.*) /index.php?p=$1&$args last; location /a { deny all; }`: true,
		strings.Repeat(`set $a $a$a;`, 2):                                      false,
		strings.Repeat(`if ($a ~ (.*)) { set $a $1$1; }`, 2):                   false,
		strings.Repeat(`if ($a ~ (?<b>.*)) { set $a $b$b; }`, 2):               false,
		strings.Repeat(`rewrite ((.*)) $1$2;`, 2):                              false,
		strings.Repeat(`rewrite (?=(.*))(.*) $1$2;`, 2):                        false,
		strings.Repeat(`rewrite ^ /?$args;`, 2):                                false,
		strings.Repeat(`set_encode_hex $a;`, 2):                                false,
		strings.Repeat(`add_header A $request$request;`, 2049):                 false,
		`location / { rewrite (.*) $1$1 last; }`:                               false,
	} {
		directives, invalid := read(`set $a 1;`+text, snippet.Server, false)
		if invalid != nil {
			t.Fatalf("%s: %v", value.Quote(text), invalid)
		}
		if invalid := snippet.CheckGrowth(directives); (invalid == nil) != allowed {
			t.Errorf("%s: got %v", value.Quote(text), invalid)
		}
	}
}

func TestALuaSnippetIsToldWhatTakesItsPlace(t *testing.T) {
	_, invalid := read(`access_by_lua_block { ngx.header["Set-Cookie"] = "_oauth2_proxy_1=" .. ngx.var.auth_cookie:match("(; .*)") }`, snippet.Location, false)
	if invalid == nil || !strings.Contains(invalid.Fix, "including split cookies") {
		t.Errorf("got %v", invalid)
	}
}

func FuzzSnippet(f *testing.F) {
	for text := range refused {
		f.Add(text[:min(len(text), 200)])
	}
	f.Add(`set $a 1; if ($a ~ (b)) { more_set_headers "A: $1"; } location = /x { return 200; } map $a $b { ~c d; }`)
	f.Add(`access_by_lua_block { x = "}" .. [=[ } ]=] -- }` + "\n" + `} location /a { denny all; }`)
	allowed := snippet.Allowed(false)
	var walk func(*testing.T, []route.Directive, int)
	walk = func(t *testing.T, directives []route.Directive, depth int) {
		for _, d := range directives {
			if !slices.Contains(allowed, d.Name) || depth > snippet.MaxDepth {
				t.Errorf("%v passed at depth %d", d, depth)
			}
			walk(t, d.Block, depth+1)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, context := range []snippet.Context{snippet.Server, snippet.Location} {
			directives, _ := read(text, context, false)
			walk(t, directives, 0)
			snippet.AsHeaders(directives, nil)
			_, _, _ = snippet.Unnest(directives)
			snippet.UsesPathGroups(directives)
			_ = snippet.CheckGrowth(directives)
		}
		_, _ = read(text, snippet.HTTP, true)
		denials := snippet.Denials(text)
		if fences, all := snippet.Fences(denials); denials != nil && fences == nil && !all {
			t.Errorf("%v deny nowhere", denials)
		}
	})
}
