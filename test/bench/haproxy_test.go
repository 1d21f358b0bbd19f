//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// haproxyConfig has the routes, headers, request id and TLS settings of the others, and the tuning that costs it least.
// A 1 MB response takes about 500 µs by default, 440 with a tune.bufsize of 64 KiB, 170 when it is spliced, and 125 through
// pipes of 1 MiB. A larger tune.bufsize makes small responses dearer by a tenth or more, so that stays as it is.
// `http-reuse always` lets a connection's first request use the pool too, as NGINX does.
const haproxyConfig = `
global
	nbthread 1
	maxconn 2000
	{tuning}
	ssl-default-bind-options no-tls-tickets
defaults
	mode http
	timeout connect 5s
	timeout client 60s
	timeout server 60s
	http-reuse always
	{splicing}
frontend all
	bind {address}:{http} backlog 4096
	bind {address}:{https} backlog 4096 ssl crt {certificate} alpn h2,http/1.1
	http-request set-header X-Request-ID %[uuid] unless { req.hdr(x-request-id) -m found }
	http-request set-header X-Original-Forwarded-For %[req.fhdr(x-forwarded-for)] if { req.hdr(x-forwarded-for) -m found }
	http-request set-header X-Original-Forwarded-Host %[req.fhdr(x-forwarded-host)] if { req.hdr(x-forwarded-host) -m found }
	http-request set-header X-Real-IP %[src]
	http-request set-header X-Forwarded-For %[src]
	http-request set-header X-Forwarded-Host %[req.hdr(host)]
	http-request set-header X-Forwarded-Port %[dst_port]
	http-request set-header X-Forwarded-Proto %[ssl_fc,iif(https,http)]
	http-request set-header X-Forwarded-Scheme %[ssl_fc,iif(https,http)]
	http-request set-header X-Scheme %[ssl_fc,iif(https,http)]
	http-request del-header Proxy
	use_backend %[path,map_beg({paths})] if { req.hdr(host) -m str {pathsHost} }
	use_backend %[req.hdr(host),host_only,map_str({hosts})]
backend web
	balance roundrobin
	server web {backend}
	server other {other}
backend annotated
	http-request deny deny_status 404 unless { path_reg -i ^/api(/|$) }
	http-request deny unless { src 192.0.2.0/24 198.51.100.0/24 127.0.0.0/8 }
	http-request set-var(txn.origin) req.hdr(origin) if { req.hdr(origin) -m str -i {origin} }
	http-request replace-path (?i)^/api(/|$)(.*) /\2
	http-response set-header Access-Control-Allow-Origin %[var(txn.origin)] if { var(txn.origin) -m found }
	http-response set-header Access-Control-Allow-Credentials true
	http-response set-header Access-Control-Allow-Methods "GET, PUT, POST, DELETE, PATCH, OPTIONS"
	http-response set-header Access-Control-Allow-Headers DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization
	http-response set-header Access-Control-Max-Age 1728000
	balance roundrobin
	server web {backend} weight 9
	server next {other} weight 1
`

// startHAProxy has one thread, no log and no metrics. Hosts and paths are maps, which it keeps as trees.
func startHAProxy(t *testing.T, address string, hosts int, splices bool, secret *corev1.Secret) proxy {
	folder := t.TempDir()
	var hostMap, pathMap strings.Builder
	fmt.Fprintln(&hostMap, annotatedHost, "annotated")
	for i := range hosts {
		fmt.Fprintln(&hostMap, hostName(i), "web")
	}
	for i := range manyPaths {
		fmt.Fprintln(&pathMap, pathName(i), "web")
	}
	tuning, splicing := "tune.pipesize 1048576", "option splice-response"
	if !splices {
		tuning, splicing = "tune.bufsize 65536", ""
	}
	config := strings.NewReplacer(
		"{tuning}", tuning, "{splicing}", splicing,
		"{address}", address, "{http}", httpPort, "{https}", httpsPort, "{backend}", fmt.Sprint(backendAddress, ":", backendPort),
		"{other}", fmt.Sprint(otherBackendAddress, ":", backendPort),
		"{certificate}", write(t, folder, "pem", string(secret.Data[corev1.TLSCertKey])+string(secret.Data[corev1.TLSPrivateKeyKey])),
		"{hosts}", write(t, folder, "hosts", hostMap.String()), "{paths}", write(t, folder, "paths", pathMap.String()),
		"{pathsHost}", pathsHost, "{origin}", origin,
	).Replace(haproxyConfig)
	words := slices.Concat(proxyCore, []string{"haproxy", "-db", "-f", write(t, folder, "haproxy.cfg", config)})
	return proxy{start(t, words...), address}.awaitHost(hostName(hosts - 1))
}
