package conf

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// Output is a configuration.
type Output struct {
	Text []byte
	// Files go into FilesFolder. A name follows from the content.
	Files map[string][]byte
	// Variables are the route's variables that the text reads, and that the router therefore has to set.
	Variables map[string]bool
}

type renderer struct {
	Layout
	plan      *Plan
	settings  *route.Settings
	files     map[string][]byte
	upstreams map[string]directive
	// maps define a variable for each URL of a snippet's proxy_pass, and for each header that can be edited.
	maps map[string]directive
	// defaults are the fleet's values for every location.
	defaults directives
}

// Render writes the configuration for a plan.
func Render(layout Layout, plan *Plan) (Output, error) {
	return render(layout, plan, func(list directives) directives { return list })
}

// Show gives the text that Render does, but for what redact takes out of its directives.
func Show(layout Layout, plan *Plan, redact func([]route.Directive) []route.Directive) ([]byte, error) {
	output, err := render(layout, plan, redact)
	return output.Text, err
}

func render(layout Layout, plan *Plan, edit func(directives) directives) (Output, error) {
	if err := screenPlan(plan); err != nil {
		return Output{}, err
	}
	r := &renderer{Layout: layout, plan: plan, settings: plan.Settings, files: map[string][]byte{}, upstreams: map[string]directive{}, maps: map[string]directive{}}
	s := plan.Settings
	r.defaults = slices.Concat(tuning(&s.Tuning), retry(&s.Retry), directives{
		bodyLimit(s.MaxBody), line("proxy_redirect", "off"), line("proxy_cookie_domain", "off"), line("proxy_cookie_path", "off"),
	}, s.Location)
	body := append(r.main(), r.http())
	if stream := r.stream(); stream != nil {
		body = append(body, block("stream", nil, stream...))
	}
	body = r.inPlace(body)
	read := variablesRead(body)
	var text bytes.Buffer
	write(&text, 0, edit(append(r.modules(body), body...)))
	return Output{Text: text.Bytes(), Files: r.files, Variables: read}, nil
}

func screenPlan(plan *Plan) error {
	s := plan.Settings
	lists := []directives{s.Main, s.Events, s.HTTP, s.Stream, s.Server, s.Location, s.LocationSnippet}
	for _, servers := range []map[string]*plannedServer{plan.shared, plan.own} {
		for _, server := range servers {
			lists = append(lists, server.Snippet)
			for _, p := range server.profiles {
				lists = append(lists, p.Snippet, cmp.Or(p.Auth, &ownAuth{}).Directives)
			}
		}
	}
	return screen(lists...)
}

// file returns the path at which NGINX will find content.
func (r *renderer) file(content string) string {
	name := digest(content)
	r.files[name] = []byte(content)
	return r.In(FilesFolder, name)
}

// modules loads the others only when they are used. A module that is loaded later filters responses earlier, so a
// route's own headers, which Lua sets, replace the fleet's.
func (r *renderer) modules(body directives) directives {
	names := words("ndk_http_module", "ngx_http_lua_module", "ngx_http_headers_more_filter_module")
	for _, module := range [][2]string{
		{"set_", "ngx_http_set_misc_module"}, {"brotli", "ngx_http_brotli_filter_module"},
		{"modsecurity", "ngx_http_modsecurity_module"}, {"geoip2", "ngx_http_geoip2_module"}, {"stream", "ngx_stream_module"},
		{"js_import", "ngx_stream_js_module"},
	} {
		if contains(body, func(d directive) bool { return strings.HasPrefix(d.Name, module[0]) && d.Name != "set_real_ip_from" }) {
			names = append(names, module[1])
		}
	}
	var list directives
	for _, name := range names {
		list = append(list, line("load_module", path.Join(r.Root, "usr/lib/nginx/modules", name+".so")))
	}
	return list
}

func (r *renderer) workers() int { return cmp.Or(r.settings.Workers, r.Workers, 1) }

func (r *renderer) main() directives {
	level := cmp.Or(r.settings.Logs.ErrorLevel, "notice")
	list := directives{
		line("daemon", "off"),
		line("pid", r.In("nginx.pid")),
		line("worker_processes", strconv.Itoa(r.workers())),
		line("pcre_jit", "on"),
		line("thread_pool", "tg_passwords", "threads=1"),
		line("error_log", "stderr", level),
	}
	if server := r.settings.Logs.Syslog; server != "" {
		list = append(list, line("error_log", "syslog:server="+server, level))
	}
	if r.AsRoot {
		list = append(list, line("user", "root", "root")) // Workers read what the agent wrote, so they run as it does.
	}
	main, events := r.capacity()
	return slices.Concat(list, main, directives{block("events", nil, events...)})
}

func (r *renderer) http() directive {
	servers := r.servers() // These come first, since they say which upstreams and zones are needed.
	own := directives{
		line("lua_package_path", r.In(LuaFolder, "?.lua")+";"+path.Join(r.Root, "usr/share/lua/5.1/?.lua")),
		line("lua_package_cpath", path.Join(r.Libraries, "lua/5.1/?.so")),
		line("lua_shared_dict", "tg_routes", strconv.Itoa(r.plan.DictionaryBytes)),
		line("lua_shared_dict", "tg_orders", "256k"),
		line("lua_shared_dict", "tg_rates", "16m"),    // 130,000 clients; the longest unseen make room.
		line("lua_shared_dict", "tg_passwords", "4m"), // 32,000 users.
		line("lua_regex_cache_max_entries", "65536"),
		line("lua_regex_match_limit", matchLimit),
		line("lua_transform_underscores_in_response_headers", "off"),
		line("lua_use_default_type", "off"),
		line(luaMark+"init_by_lua_block", fmt.Sprintf(`tidegate = require("tidegate.boot")(%q, %q)`, r.In(SettingsFile), r.In(SnapshotFile))),
		lua("init_worker", "start_worker"),
		lua("exit_worker", "end_worker"),
		lua("ssl_certificate", "certificate"),
		lua("header_filter", "leave"),
		lua("log", "finish"),
		line("ssl_certificate", r.In(CertificateFile)),
		line("ssl_certificate_key", r.In(CertificateFile)),
		line("root", r.In("no-files")),
		line("include", path.Join(r.Root, "etc/nginx/mime.types")), // A snippet's response for /robots.txt is plain text.
		line("request_pool_size", "12k"),                           // A proxied request's memory then comes from one malloc.
		line("port_in_redirect", "off"),
		line("uninitialized_variable_warn", "off"),
		line("proxy_cache_path", path.Join(r.Temp, "auth"), "levels=1:2", "keys_zone=tg_auth:10m", "max_size=128m", "inactive=30m", "use_temp_path=off"),
		line("limit_conn_zone", "$tg_client", "zone="+connectionsZone+":10m"),
	}
	for _, kind := range words("client_body", "proxy", "fastcgi", "scgi", "uwsgi") {
		own = append(own, line(kind+"_temp_path", path.Join(r.Temp, kind)))
	}
	if parameters := r.settings.DHParameters; parameters != "" {
		own = append(own, line("ssl_dhparam", r.file(parameters)))
	}
	if key := ticketKey(r.settings.TicketKey); key != "" {
		own = append(own, line("ssl_session_ticket_key", r.file(key)))
	}
	if r.settings.HSTS != "" {
		own = append(own, line("more_set_headers", "Strict-Transport-Security: $tg_hsts"))
	}
	fleets := withHashSizes(r.settings.HTTP, map[string]int{
		"server_names_hash_bucket_size": 512, "server_names_hash_max_size": 32768,
		"variables_hash_bucket_size": 256, "variables_hash_max_size": 2048,
		"proxy_headers_hash_bucket_size": 128, "proxy_headers_hash_max_size": 1024,
		"map_hash_bucket_size": 512,
	})
	fleets = r.adopt(layer(r.realIP(), cacheDefaults(fleets), fleets), "")
	users := asInOwnServer(slices.Concat(r.logFormats(), fleets, byName(r.maps)))
	servers = asInOwnServer(r.withSpans(servers))
	if contains(slices.Concat(users, servers), func(d directive) bool { return slices.Contains(append(d.Reads(), d.Defines()...), "tg_proxy_host") }) {
		users = append(users, mapping("$tg_proxy_host", "", "default", "$proxy_upstream_name"))
	}
	body := slices.Concat(own, users, r.variables(), r.accessLogs(), byName(r.upstreams), servers, r.private())
	return block("http", nil, r.loadRules(r.openDatabases(body))...)
}

// inPlace gives the standard output and the system's roots their paths.
func (r *renderer) inPlace(list directives) directives {
	places := map[string]string{route.StandardOutput: accessLogPipe, route.SystemRoots: path.Join(r.Root, route.SystemRoots)}
	return replace(list, func(d directive) bool {
		return len(d.Args) > 0 && places[d.Args[0]] != "" && (d.Name == "access_log" || strings.HasSuffix(d.Name, "_trusted_certificate"))
	}, func(d directive) directives {
		return directives{line(d.Name, append(words(places[d.Args[0]]), d.Args[1:]...)...)}
	})
}

func byName(all map[string]directive) (list directives) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, all[name])
	}
	return list
}

// cacheDefaults gives a key to the snippets that name none. NGINX's own would be the same for every host.
func cacheDefaults(fleets directives) directives {
	if !has(fleets, "proxy_cache_path") {
		return nil
	}
	return directives{line("proxy_cache_key", "$scheme$request_uri")}
}

// withHashSizes puts the sizes of hash tables first, where NGINX wants them, and raises any that a long name would not fit.
func withHashSizes(list directives, least map[string]int) directives {
	var rest, sizes directives
	for _, d := range list {
		if _, ok := least[d.Name]; ok && len(d.Args) == 1 {
			size, _ := strconv.Atoi(d.Args[0])
			least[d.Name] = max(least[d.Name], size)
		} else {
			rest = append(rest, d)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(least)) {
		sizes = append(sizes, line(name, strconv.Itoa(least[name])))
	}
	return append(sizes, rest...)
}

const privateServers = 2

// private servers listen on sockets in Work: one for the agent, and one that stands for a missing default backend.
func (r *renderer) private() directives {
	quiet := func(socket string, body ...directive) directive {
		return block("server", nil, append(directives{
			line("listen", "unix:"+r.In(socket)), line("access_log", "off"), lua("log", "ignore"), line("allow", "all"),
			line("auth_request", "off"), line("mirror", "off"), uninspected,
		}, body...)...)
	}
	return directives{
		quiet(ControlSocket,
			line("keepalive_timeout", "1h"),
			// Lua gets a body only if it fits the buffer, of which NGINX takes no more than the body needs.
			line("client_max_body_size", "64m"), line("client_body_buffer_size", "64m"),
			block("location", words("=", "/status"), line("stub_status"), lua("header_filter", "status")),
			block("location", words("/"), lua("content", "control")),
			block("location", words(declarations), declareVariables()...)),
		// tuning.lua finds the zone in this, the last server. No request gets as far as the limit.
		quiet(NotFoundSocket, line("client_max_body_size", "0"), line("limit_conn", connectionsZone, "1"), line("return", "404")),
	}
}

var variableName = regexp.MustCompile(`\$\{?(\w+)`)

func variablesRead(list directives) map[string]bool {
	read := map[string]bool{}
	for _, d := range list {
		if d.IsBlock && (isDeclarations(d) || slices.Contains(d.Args, "$tg_id")) {
			continue
		}
		for _, arg := range d.Args {
			for _, match := range variableName.FindAllStringSubmatch(arg, -1) {
				if name := strings.ToLower(match[1]); slices.Contains(routeVariables, name) || name == "request_id" {
					read[name] = true
				}
			}
		}
		maps.Copy(read, variablesRead(d.Block))
	}
	return read
}
