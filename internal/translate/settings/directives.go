package settings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/snippet"
)

// capacity gives a worker's connections and open files, each of which has a default that follows the other.
func (c *Config) capacity() (connections, files int) {
	connections, files = c.Int("max-worker-connections"), c.Int("max-worker-open-files")
	if connections == 0 {
		connections = cmp.Or(files, 65536) * 3 / 4
	}
	// A connection may hold a temporary file besides its socket.
	return connections, cmp.Or(files, 2*connections)
}

func (c *Config) main() []route.Directive {
	_, files := c.capacity()
	directives := []route.Directive{route.Line("worker_rlimit_nofile", strconv.Itoa(files))}
	if c.Bool("enable-aio-write") {
		// NGINX's own pool has 32 threads for each worker, which is sized for a machine and not for a pod.
		directives = append(directives, route.Line("thread_pool", "default", "threads=4"))
	}
	if c.Has("worker-cpu-affinity") {
		directives = append(directives, route.Line("worker_cpu_affinity", strings.Fields(c.String("worker-cpu-affinity"))...))
	}
	if c.Has("worker-shutdown-timeout") {
		directives = append(directives, route.Line("worker_shutdown_timeout", c.String("worker-shutdown-timeout")))
	}
	return directives
}

func (c *Config) events() []route.Directive {
	connections, _ := c.capacity()
	directives := []route.Directive{
		route.Line("worker_connections", strconv.Itoa(connections)),
		route.Line("multi_accept", c.OnOff("enable-multi-accept")),
	}
	for _, cidr := range c.CIDRs("debug-connections") {
		directives = append(directives, route.Line("debug_connection", cidr.String()))
	}
	return directives
}

func (c *Config) http() []route.Directive {
	directives := []route.Directive{
		route.Line("map_hash_bucket_size", c.Digits("map-hash-bucket-size")),
		route.Line("server_names_hash_bucket_size", c.Digits("server-name-hash-bucket-size")),
		route.Line("server_names_hash_max_size", c.Digits("server-name-hash-max-size")),
		route.Line("proxy_headers_hash_bucket_size", c.Digits("proxy-headers-hash-bucket-size")),
		route.Line("proxy_headers_hash_max_size", c.Digits("proxy-headers-hash-max-size")),
		route.Line("variables_hash_bucket_size", c.Digits("variables-hash-bucket-size")),
		route.Line("variables_hash_max_size", c.Digits("variables-hash-max-size")),
		route.Line("types_hash_max_size", "2048"),
		route.Line("reset_timedout_connection", "on"),
		route.Line("keepalive_timeout", c.Digits("keep-alive")+"s"),
		route.Line("keepalive_requests", c.Digits("keep-alive-requests")),
		route.Line("client_header_timeout", c.Digits("client-header-timeout")+"s"),
		route.Line("client_body_timeout", c.Digits("client-body-timeout")+"s"),
		route.Line("client_header_buffer_size", c.Size("client-header-buffer-size").String()),
		route.Line("large_client_header_buffers", strings.Fields(c.String("large-client-header-buffers"))...),
		route.Line("underscores_in_headers", c.OnOff("enable-underscores-in-headers")),
		route.Line("ignore_invalid_headers", c.OnOff("ignore-invalid-headers")),
		route.Line("http2", c.OnOff("use-http2")),
		route.Line("http2_max_concurrent_streams", c.Digits("http2-max-concurrent-streams")),
		route.Line("limit_req_status", c.Digits("limit-req-status-code")),
		route.Line("limit_conn_status", c.Digits("limit-conn-status-code")),
		route.Line("fastcgi_buffer_size", snippet.DefaultBuffer.String()),
		route.Line("fastcgi_buffers", "4", snippet.DefaultBuffer.String()),
		route.Line("default_type", c.String("default-type")),
		route.Line("server_tokens", c.OnOff("server-tokens")),
	}
	if c.Bool("enable-aio-write") {
		directives = append(directives, route.Line("aio", "threads"), route.Line("aio_write", "on"))
	}
	if c.Int("grpc-buffer-size-kb") > 0 {
		directives = append(directives, route.Line("grpc_buffer_size", c.Digits("grpc-buffer-size-kb")+"k"))
	}
	if c.Bool("allow-backend-server-header") {
		directives = append(directives, route.Line("proxy_pass_header", "Server"))
	} else if !c.Bool("server-tokens") {
		directives = append(directives, route.Line("more_clear_headers", "Server"))
	}
	for _, name := range c.List("hide-headers") {
		directives = append(directives, route.Line("proxy_hide_header", name))
	}
	return slices.Concat(directives, c.tls(), c.compression())
}

func (c *Config) tls() []route.Directive {
	directives := []route.Directive{
		route.Line("ssl_protocols", strings.Fields(c.String("ssl-protocols"))...),
		route.Line("ssl_ciphers", strings.Join(strings.Fields(c.String("ssl-ciphers")), ":")),
		route.Line("ssl_prefer_server_ciphers", "on"),
		route.Line("ssl_ecdh_curve", c.String("ssl-ecdh-curve")),
		route.Line("ssl_buffer_size", c.Size("ssl-buffer-size").String()),
		route.Line("ssl_early_data", c.OnOff("ssl-early-data")),
		route.Line("ssl_session_tickets", c.OnOff("ssl-session-tickets")),
		route.Line("ssl_session_timeout", c.String("ssl-session-timeout")),
	}
	if c.Bool("ssl-session-cache") {
		directives = append(directives, route.Line("ssl_session_cache", "shared:SSL:"+c.Size("ssl-session-cache-size").String()))
	}
	return directives
}

func (c *Config) compression() []route.Directive {
	var directives []route.Directive
	if c.Bool("use-gzip") {
		directives = append(directives,
			route.Line("gzip", "on"),
			route.Line("gzip_comp_level", c.Digits("gzip-level")),
			route.Line("gzip_min_length", c.Digits("gzip-min-length")),
			route.Line("gzip_types", strings.Fields(c.String("gzip-types"))...),
			route.Line("gzip_proxied", "any"),
			route.Line("gzip_vary", "on"))
	}
	if c.Has("gzip-disable") {
		directives = append(directives, route.Line("gzip_disable", c.String("gzip-disable")))
	}
	if c.Bool("enable-brotli") {
		directives = append(directives,
			route.Line("brotli", "on"),
			route.Line("brotli_comp_level", c.Digits("brotli-level")),
			route.Line("brotli_min_length", c.Digits("brotli-min-length")),
			route.Line("brotli_types", strings.Fields(c.String("brotli-types"))...))
	}
	return directives
}
