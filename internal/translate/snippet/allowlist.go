package snippet

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/value"
)

// Context is a place in NGINX's configuration.
type Context uint

// The places where a snippet can go.
const (
	Main Context = 1 << iota
	HTTP
	Server
	// Location is that of a path, which has a proxy_pass already.
	Location
	Stream
	ownLocation
	serverIf
	locationIf
	limitExcept
	streamServer
	upstream

	anyLocation = Location | ownLocation
	anyHTTP     = HTTP | Server | anyLocation
	scripted    = Server | anyLocation | serverIf | locationIf
	anyStream   = Stream | streamServer
)

const many = 1 << 10

// rule says where a directive may stand, and with how many arguments.
type rule struct {
	where       Context
	least, most int
	// repeats is for a directive that may stand several times in a block.
	repeats bool
	// fleetOnly is for a directive that reaches beyond one host.
	fleetOnly bool
}

var allowlist = byName(map[string]rule{
	`more_set_headers more_clear_headers more_set_input_headers more_clear_input_headers`: {
		where: anyHTTP | locationIf, least: 1, most: many, repeats: true},
	`add_header add_trailer`: {where: anyHTTP | locationIf, least: 2, most: 3, repeats: true},
	`error_page`:             {where: anyHTTP | locationIf, least: 2, most: many, repeats: true},
	`expires`:                {where: anyHTTP | locationIf, least: 1, most: 2},
	`charset gzip brotli limit_rate limit_rate_after override_charset sendfile source_charset`: {
		where: anyHTTP | locationIf, least: 1, most: 1},
	`rewrite_log uninitialized_variable_warn`: {where: HTTP | scripted, least: 1, most: 1},
	`access_log`: {where: anyHTTP | locationIf | limitExcept | anyStream, least: 1, most: many, repeats: true},
	`error_log`:  {where: Main | anyHTTP | anyStream, least: 1, most: 2, repeats: true},
	`proxy_set_header grpc_set_header sub_filter auth_request_set`: {where: anyHTTP, least: 2, most: 2, repeats: true},
	`fastcgi_param`: {where: anyHTTP, least: 2, most: 3, repeats: true},
	`proxy_hide_header proxy_pass_header grpc_hide_header grpc_pass_header fastcgi_hide_header fastcgi_pass_header
	 mirror modsecurity_rules modsecurity_rules_file`: {where: anyHTTP, least: 1, most: 1, repeats: true},
	`proxy_redirect proxy_cookie_domain proxy_cookie_path`: {where: anyHTTP, least: 1, most: 2, repeats: true},
	`limit_conn`: {where: anyHTTP | anyStream, least: 2, most: 2, repeats: true},
	`proxy_cookie_flags proxy_ignore_headers grpc_ignore_headers fastcgi_ignore_headers limit_req proxy_cache_bypass
	 proxy_no_cache gzip_disable proxy_cache_valid proxy_cache_use_stale proxy_cache_methods`: {
		where: anyHTTP, least: 1, most: many, repeats: true},
	`absolute_redirect auth_request autoindex brotli_comp_level brotli_min_length chunked_transfer_encoding
	 client_body_buffer_size client_body_in_single_buffer client_body_timeout client_max_body_size default_type etag
	 fastcgi_buffer_size fastcgi_buffering fastcgi_busy_buffers_size fastcgi_connect_timeout fastcgi_index
	 fastcgi_intercept_errors fastcgi_keep_conn fastcgi_read_timeout fastcgi_request_buffering fastcgi_send_timeout
	 grpc_buffer_size grpc_connect_timeout grpc_intercept_errors grpc_next_upstream_timeout grpc_next_upstream_tries
	 grpc_read_timeout grpc_send_timeout grpc_socket_keepalive grpc_ssl_ciphers grpc_ssl_name grpc_ssl_server_name
	 grpc_ssl_session_reuse grpc_ssl_trusted_certificate grpc_ssl_verify grpc_ssl_verify_depth gunzip gzip_comp_level
	 gzip_http_version gzip_min_length gzip_vary http2_chunk_size http2_push_preload if_modified_since limit_req_dry_run
	 limit_req_log_level limit_req_status lingering_close lingering_time lingering_timeout log_not_found max_ranges
	 mirror_request_body modsecurity modsecurity_transaction_id msie_padding port_in_redirect postpone_output
	 proxy_buffering proxy_busy_buffers_size proxy_cache proxy_cache_background_update proxy_cache_convert_head
	 proxy_cache_key proxy_cache_lock proxy_cache_lock_age proxy_cache_lock_timeout proxy_cache_min_uses
	 proxy_cache_revalidate proxy_force_ranges proxy_headers_hash_bucket_size proxy_headers_hash_max_size
	 proxy_http_version proxy_ignore_client_abort proxy_intercept_errors proxy_limit_rate proxy_max_temp_file_size
	 proxy_method proxy_pass_request_body proxy_pass_request_headers proxy_read_timeout proxy_request_buffering
	 proxy_send_timeout proxy_set_body proxy_temp_file_write_size real_ip_header real_ip_recursive recursive_error_pages
	 reset_timedout_connection satisfy secure_link secure_link_md5 send_timeout server_name_in_redirect server_tokens
	 sub_filter_last_modified sub_filter_once tcp_nopush`: {where: anyHTTP, least: 1, most: 1},
	`limit_conn_dry_run limit_conn_log_level proxy_buffer_size proxy_connect_timeout proxy_next_upstream_timeout
	 proxy_next_upstream_tries proxy_socket_keepalive proxy_ssl_ciphers proxy_ssl_name proxy_ssl_server_name
	 proxy_ssl_session_reuse proxy_ssl_trusted_certificate proxy_ssl_verify proxy_ssl_verify_depth tcp_nodelay`: {
		where: anyHTTP | anyStream, least: 1, most: 1},
	`limit_conn_status`:                          {where: anyHTTP, least: 1, most: 1},
	`keepalive_requests keepalive_time`:          {where: anyHTTP | upstream, least: 1, most: 1},
	`keepalive_timeout`:                          {where: anyHTTP | upstream, least: 1, most: 2},
	`valid_referers`:                             {where: Server | anyLocation, least: 1, most: many, repeats: true},
	`try_files`:                                  {where: Server | anyLocation, least: 2, most: many},
	`proxy_buffers fastcgi_buffers gzip_buffers`: {where: anyHTTP, least: 1, most: 2},
	`brotli_types charset_types fastcgi_next_upstream grpc_next_upstream grpc_ssl_protocols gzip_proxied gzip_types
	 sub_filter_types`: {where: anyHTTP, least: 1, most: many},
	`proxy_next_upstream proxy_ssl_protocols`: {where: anyHTTP | anyStream, least: 1, most: many},
	`client_header_buffer_size client_header_timeout http2 http2_body_preread_size http2_idle_timeout
	 http2_max_concurrent_streams http2_max_field_size http2_max_header_size http2_max_requests http2_recv_timeout
	 ignore_invalid_headers merge_slashes ssl_buffer_size ssl_stapling ssl_stapling_verify underscores_in_headers`: {
		where: HTTP | Server, least: 1, most: 1},
	`ssl_ciphers ssl_ecdh_curve ssl_prefer_server_ciphers ssl_session_tickets ssl_session_timeout ssl_verify_client
	 ssl_verify_depth`: {where: HTTP | Server | anyStream, least: 1, most: 1},
	`large_client_header_buffers`: {where: HTTP | Server, least: 2, most: 2},
	`ssl_protocols`:               {where: HTTP | Server | anyStream, least: 1, most: many},
	`set_real_ip_from`:            {where: anyHTTP | anyStream, least: 1, most: 1, repeats: true},
	`allow deny`:                  {where: anyHTTP | limitExcept | anyStream, least: 1, most: 1, repeats: true},

	`if`:      {where: Server | anyLocation, least: 1, most: 3, repeats: true},
	`set`:     {where: scripted | streamServer, least: 2, most: 2, repeats: true},
	`return`:  {where: scripted | streamServer, least: 1, most: 2, repeats: true},
	`rewrite`: {where: scripted, least: 2, most: 3, repeats: true},
	`break`:   {where: scripted, repeats: true},
	`set_escape_uri set_unescape_uri set_encode_base64 set_decode_base64 set_md5 set_sha1 set_if_empty
	 set_encode_hex set_secure_random_alphanum set_secure_random_lcalpha`: {
		where: HTTP | scripted, least: 1, most: 2, repeats: true},
	`location`:     {where: Server | anyLocation, least: 1, most: 2, repeats: true},
	`limit_except`: {where: anyLocation, least: 1, most: many},
	`internal`:     {where: anyLocation},
	`proxy_pass`:   {where: ownLocation | locationIf | limitExcept | streamServer, least: 1, most: 1},
	`grpc_pass`:    {where: ownLocation | locationIf, least: 1, most: 1},
	`auth_basic`:   {where: anyHTTP | limitExcept, least: 1, most: 1},

	`map split_clients`:               {where: HTTP | Stream, least: 2, most: 2, repeats: true, fleetOnly: true},
	`geo`:                             {where: HTTP | Stream, least: 1, most: 2, repeats: true, fleetOnly: true},
	`geoip2`:                          {where: HTTP, least: 1, most: 1, repeats: true, fleetOnly: true},
	`limit_req_zone proxy_cache_path`: {where: HTTP, least: 2, most: many, repeats: true, fleetOnly: true},
	`limit_conn_zone log_format`:      {where: HTTP | Stream, least: 2, most: many, repeats: true, fleetOnly: true},
	`map_hash_max_size`:               {where: HTTP | Stream, least: 1, most: 1, fleetOnly: true},
	`types_hash_max_size`:             {where: anyHTTP, least: 1, most: 1, fleetOnly: true},
	`server`:                          {where: HTTP | Stream | upstream, most: many, repeats: true, fleetOnly: true},
	`upstream`:                        {where: HTTP | Stream, least: 1, most: 1, repeats: true, fleetOnly: true},
	`hash ip_hash keepalive least_conn random zone`:            {where: upstream, most: 2, fleetOnly: true},
	`listen server_name`:                                       {where: Server | streamServer, least: 1, most: many, repeats: true, fleetOnly: true},
	`proxy_timeout proxy_protocol proxy_responses ssl_preread`: {where: anyStream, least: 1, most: 1, fleetOnly: true},
	`timer_resolution worker_priority worker_rlimit_nofile worker_shutdown_timeout`: {
		where: Main, least: 1, most: 1, fleetOnly: true},
})

func byName(groups map[string]rule) map[string]rule {
	rules := map[string]rule{}
	for names, r := range groups {
		for name := range strings.FieldsSeq(names) {
			rules[name] = r
		}
	}
	return rules
}

// Allowed lists, in order, the directives of any snippet, or those that only the fleet's may hold.
func Allowed(fleetOnly bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(allowlist)), func(name string) bool {
		return allowlist[name].fleetOnly != fleetOnly
	})
}

// luaHabits are what people commonly do in Lua, and what takes its place.
var luaHabits = []struct {
	sign *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile(`auth_cookie`), "remove it and its auth_request_set lines: every cookie of the auth service already reaches the client, including split cookies"},
	{regexp.MustCompile(`proxy_(alternative_)?upstream_name`), "choose the backend with `if` and `set $proxy_upstream_name`, or with a canary"},
	{regexp.MustCompile(`ngx\.req\.(set|clear)_header`), "write more_set_input_headers or proxy_set_header"},
	{regexp.MustCompile(`ngx\.header\b`), "write more_set_headers, or proxy_cookie_flags for a cookie's attributes"},
	{regexp.MustCompile(`ngx\.(exit|redirect|say|print)\b`), "write `if` and `return`"},
}

func notAllowed(name string, args ...string) *value.Problem {
	why, fix := "is not on the list of allowed directives", "remove it"
	switch {
	case strings.Contains(name, "lua") || strings.HasPrefix(name, "perl") || strings.HasPrefix(name, "js_") || name == "load_module":
		why = "would run code in the proxy"
		for _, habit := range slices.Backward(luaHabits) {
			if slices.ContainsFunc(args, habit.sign.MatchString) {
				fix = habit.fix
			}
		}
	case slices.Contains([]string{"root", "alias", "include", "proxy_store"}, name) ||
		strings.HasSuffix(name, "_file") || strings.HasSuffix(name, "_path") || strings.Contains(name, "certificate"):
		why = "would access the proxy's files"
	case strings.HasSuffix(name, "_pass"):
		why, fix = "could reach the proxy's own sockets", "use a rule with a Service, and backend-protocol"
	}
	return rejection("the directive "+value.Quote(name)+" "+why, fix)
}
