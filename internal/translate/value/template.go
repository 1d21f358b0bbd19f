package value

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"tidegate.dev/tidegate/internal/route"
)

// builtIn are NGINX's own variables, but for those that tell of the pod's files.
var builtIn = sets.New(strings.Fields(`
	args binary_remote_addr body_bytes_sent bytes_sent connection connection_requests connection_time content_length
	content_type date_gmt date_local document_root document_uri fastcgi_path_info fastcgi_script_name gzip_ratio
	host hostname http2 https invalid_referer is_args limit_conn_status limit_rate limit_req_status msec
	nginx_version pid pipe proxy_add_x_forwarded_for proxy_host proxy_port proxy_protocol_addr proxy_protocol_port
	proxy_protocol_server_addr proxy_protocol_server_port query_string realip_remote_addr realip_remote_port
	remote_addr remote_port remote_user request request_body request_completion request_filename request_id
	request_length request_method request_time request_uri scheme secure_link secure_link_expires server_addr
	server_name server_port server_protocol ssl_alpn_protocol ssl_cipher ssl_ciphers ssl_client_cert
	ssl_client_escaped_cert ssl_client_fingerprint ssl_client_i_dn ssl_client_i_dn_legacy ssl_client_raw_cert
	ssl_client_s_dn ssl_client_s_dn_legacy ssl_client_serial ssl_client_v_end ssl_client_v_remain ssl_client_v_start
	ssl_client_verify ssl_curve ssl_curves ssl_early_data ssl_protocol ssl_server_name ssl_session_id
	ssl_session_reused status tcpinfo_rcv_space tcpinfo_rtt tcpinfo_rttvar tcpinfo_snd_cwnd time_iso8601 time_local
	upstream_addr upstream_bytes_received upstream_bytes_sent upstream_cache_status upstream_connect_time
	upstream_header_time upstream_response_length upstream_response_time upstream_status uri`)...)

// ofTheProxy are the variables that ingress-nginx adds, and Tidegate with it.
var ofTheProxy = sets.New(strings.Fields(`
	best_http_host connection_upgrade escaped_request_uri ingress_name literal_dollar location_path loggable namespace pass_access_scheme
	pass_port pass_server_port proxy_alternative_upstream_name proxy_upstream_name req_id route_kind service_name service_port`)...)

// subdomain is the first label under a wildcard host. It is not among the predefined, since snippets may set it too.
const subdomain = "subdomain"

var families = []string{
	"arg_", "cookie_", "http_", "proxy_protocol_tlv_", "sent_http_", "sent_trailer_", "upstream_cookie_",
	"upstream_http_", "upstream_trailer_",
}

// IsPredefined reports whether a variable, named in lower case, exists without any snippet.
func IsPredefined(name string) bool {
	return builtIn.Has(name) || ofTheProxy.Has(name) ||
		slices.ContainsFunc(families, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsReserved reports whether a variable or a zone, named in lower case, belongs to the proxy's own workings.
func IsReserved(name string) bool { return strings.HasPrefix(name, "tg_") }

// Variables are the names that snippets have defined, in lower case.
type Variables = sets.Set[string]

// Reference matches a variable, a group, or a "$" with neither after it.
var Reference = regexp.MustCompile(`\$(?:([1-9])|(\w+)|\{(\w+)\})?`)

// ParseTemplate reads text with $name, ${name} and $1 in it, as NGINX does.
func ParseTemplate(text string, defined Variables) (route.Template, *Problem) {
	var template route.Template
	done := 0
	for _, at := range Reference.FindAllStringIndex(text, -1) {
		if at[0] > done {
			template = append(template, route.Part{Text: text[done:at[0]]})
		}
		done = at[1]
		written := text[at[0]:done]
		name := strings.ToLower(strings.Trim(written, "${}"))
		switch {
		case name == "":
			return nil, Unusable(text, `has a "$" with no variable after it`, `remove it, or write it as %24 in a URL`)
		case len(written) == 2 && name >= "1" && name <= "9":
			template = append(template, route.Part{Group: int(name[0] - '0')})
		case IsReserved(name) || !IsPredefined(name) && !defined.Has(name) && name != subdomain:
			return nil, Unusable(written, "is not a known variable", "correct its name, or define it in a snippet of the fleet, of this object, or of an Ingress with the same namespace and host")
		case name == "proxy_host": // ingress-nginx gives every path's the name of its backend.
			template = append(template, route.Part{Variable: "proxy_upstream_name"})
		default:
			template = append(template, route.Part{Variable: name})
		}
	}
	if done < len(text) {
		template = append(template, route.Part{Text: text[done:]})
	}
	return template, nil
}

// Multiline matches the variables in which a client can put a line break, and which NGINX would copy into a header.
var Multiline = regexp.MustCompile(`(?i)\$\{?(uri|document_uri|request_filename|request_body|remote_user|fastcgi_script_name|` +
	`fastcgi_path_info|ssl_server_name|ssl_client_cert|ssl_client_raw_cert|proxy_protocol_tlv_\w+)\b\}?`)
