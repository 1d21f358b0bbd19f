//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/pki/pkitest"
)

const (
	manyHosts, manyPaths = 5000, 1000
	annotatedHost        = "annotated.test"
	pathsHost            = "paths.test"
	origin               = "https://app.example.org"
)

func pathName(i int) string { return fmt.Sprintf("/team-%d/api", i) }

// proxy is one of those that are compared.
type proxy struct {
	*process
	address string
}

func (p proxy) awaitHost(host string) proxy {
	client := clientFor(p.address, false)
	until(p.t, p.address+" serves "+host, func() bool { return get(client, httpPort, host, "/") != "" })
	return p
}

// startStatic is the baseline: one fixed proxy_pass, with Tidegate's headers, request id, buffers and TLS settings.
func startStatic(t *testing.T, address string, secret *corev1.Secret) proxy {
	folder := t.TempDir()
	return proxy{startNGINX(t, proxyCore, fmt.Sprintf(`
		map $http_x_request_id $req_id { "" $request_id; default $http_x_request_id; }
		map $http_upgrade $connection_upgrade { "" ""; default upgrade; }
		upstream backend { server %s:%d; server %[8]s:%[2]d; keepalive 320; keepalive_requests 10000; }
		server {
			listen %[3]s:%[4]s backlog=4096; listen %[3]s:%[5]s ssl backlog=4096; http2 on;
			ssl_certificate %[6]s; ssl_certificate_key %[7]s;
			ssl_session_cache shared:SSL:10m; ssl_session_tickets off; ssl_buffer_size 4k;
			location / {
				proxy_set_header Host $http_host;
				proxy_set_header Upgrade $http_upgrade;
				proxy_set_header Connection $connection_upgrade;
				proxy_set_header X-Request-ID $req_id;
				proxy_set_header X-Real-IP $remote_addr;
				proxy_set_header X-Forwarded-For $remote_addr;
				proxy_set_header X-Forwarded-Host $http_host;
				proxy_set_header X-Forwarded-Port $server_port;
				proxy_set_header X-Forwarded-Proto $scheme;
				proxy_set_header X-Forwarded-Scheme $scheme;
				proxy_set_header X-Scheme $scheme;
				proxy_set_header X-Original-Forwarded-For $http_x_forwarded_for;
				proxy_set_header X-Original-Forwarded-Host $http_x_forwarded_host;
				proxy_set_header Proxy "";
				proxy_http_version 1.1; proxy_buffering off; proxy_buffer_size 32k; proxy_buffers 4 32k;
				proxy_pass http://backend;
			}
		}`, backendAddress, backendPort, address, httpPort, httpsPort,
		write(t, folder, "crt", string(secret.Data[corev1.TLSCertKey])), write(t, folder, "key", string(secret.Data[corev1.TLSPrivateKeyKey])),
		otherBackendAddress,
	)), address}.awaitHost(hostName(0))
}

const fleetWithoutAccessLog = `
apiVersion: tidegate.dev/v1alpha1
kind: NginxIngressController
metadata: {name: nginx}
spec: {config: {disable-access-log: "true"}}
`

// writeHosts gives each host a Service of its own, and each hundred a file.
func writeHosts(t *testing.T, folder string, from, to int) {
	write(t, folder, "fleet.yaml", fleetWithoutAccessLog)
	for batch := from; batch < to; batch += 100 {
		var objects []any
		for i := batch; i < min(batch+100, to); i++ {
			name := fmt.Sprint("web-", i)
			objects = append(objects, service(name), endpoints(name, backendAddress), ingress(hostName(i), name, root))
		}
		write(t, folder, fmt.Sprint(batch, ".yaml"), manifest(t, objects...))
	}
}

func serve(t *testing.T, core []string, address, folder string) proxy {
	return proxy{start(t, slices.Concat(core, []string{
		"tidegate", "serve", "-f", folder, "--address", address, "--http-port", httpPort, "--https-port", httpsPort, "--status-port", statusPort,
	})...), address}
}

// startTidegate serves that many plain hosts, the annotated one and the one with many paths. Request metrics are on,
// and the Services of the first host and of those two have two endpoints, whose health is followed.
func startTidegate(t *testing.T, address string, hosts int, ca pkitest.CA) (proxy, *corev1.Secret) {
	folder := t.TempDir()
	writeHosts(t, folder, 1, hosts)
	var paths []string
	for i := range manyPaths {
		paths = append(paths, pathName(i))
	}
	first, api := ingress(hostName(0), "web", root), []string{"/api(/|$)(.*)"}
	secret := secured(t, ca, first)
	canary := ingress(annotatedHost, "next", api, "canary", "true", "canary-weight", "10")
	canary.Name = "canary"
	write(t, folder, "first.yaml", manifest(t,
		service("web"), endpoints("web", backendAddress, otherBackendAddress), service("next"), endpoints("next", backendAddress, otherBackendAddress),
		first, secret, ingress(pathsHost, "web", paths), canary,
		ingress(annotatedHost, "web", api, "use-regex", "true", "rewrite-target", "/$2",
			"enable-cors", "true", "cors-allow-origin", origin, "allowlist-source-range", "192.0.2.0/24,198.51.100.0/24,127.0.0.0/8")))
	return serve(t, proxyCore, address, folder).awaitHost(hostName(hosts - 1)), secret
}

// startTraefik has the same routes, with fastProxy, no metrics, and a collector that runs an eighth as often as usual.
func startTraefik(t *testing.T, address string, hosts int, secret *corev1.Secret) proxy {
	folder := t.TempDir()
	var routers strings.Builder
	for i := range hosts {
		fmt.Fprintf(&routers, "    host-%d: {rule: 'Host(`%s`)', service: web, entryPoints: [http]}\n", i, hostName(i))
	}
	for i := range manyPaths {
		if hosts > 1 { // They would slow its plain host down, so they go with the many hosts.
			fmt.Fprintf(&routers, "    path-%d: {rule: 'Host(`%s`) && PathPrefix(`%s`)', service: web, entryPoints: [http]}\n", i, pathsHost, pathName(i))
		}
	}
	routes := write(t, folder, "routes.yaml", fmt.Sprintf(`
tls: {certificates: [{certFile: %s, keyFile: %s}]}
http:
  serversTransports: {pool: {maxIdleConnsPerHost: 320}}
  services:
    web: {loadBalancer: {serversTransport: pool, servers: [{url: "http://%s:%d"}, {url: "http://%[9]s:%[4]d"}]}}
    next: {loadBalancer: {serversTransport: pool, servers: [{url: "http://%[3]s:%[4]d"}, {url: "http://%[9]s:%[4]d"}]}}
    split: {weighted: {services: [{name: web, weight: 9}, {name: next, weight: 1}]}}
  middlewares:
    allow: {ipAllowList: {sourceRange: [192.0.2.0/24, 198.51.100.0/24, 127.0.0.0/8]}}
    cors: {headers: {accessControlAllowOriginList: ["%[5]s"], accessControlAllowCredentials: true}}
    rewrite: {replacePathRegex: {regex: "^/api(/|$)(.*)", replacement: "/$2"}}
  routers:
    secure: {rule: 'Host("%s")', service: web, entryPoints: [https], tls: {}}
    annotated: {rule: 'Host("%s") && PathRegexp("(?i)^/api(/|$)")', service: split, middlewares: [cors, allow, rewrite], entryPoints: [http]}
%s`, write(t, folder, "crt", string(secret.Data[corev1.TLSCertKey])), write(t, folder, "key", string(secret.Data[corev1.TLSPrivateKeyKey])),
		backendAddress, backendPort, origin, hostName(0), annotatedHost, &routers, otherBackendAddress))
	return proxy{start(t, slices.Concat(proxyCore, []string{
		"env", "GOGC=800", "traefik", "--experimental.fastproxy=true", "--providers.file.filename=" + routes,
		"--global.checknewversion=false", "--global.sendanonymoususage=false",
		"--entrypoints.http.address=" + address + ":" + httpPort, "--entrypoints.https.address=" + address + ":" + httpsPort,
	})...), address}.awaitHost(hostName(hosts - 1))
}
