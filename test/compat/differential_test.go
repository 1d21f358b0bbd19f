package compat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/test/compat/scenario"
	"tidegate.dev/tidegate/test/programs"
)

const (
	generatedSites = 90
	peerPort       = 8080
)

// plainServer has the snippets and the allowlist where ingress-nginx's template has them, among the directives that bear on them.
const plainServer = `server {
	listen 8080;
	server_name %s.example.com;
	set $proxy_upstream_name "-";
	%s
	location / {
		set $service_name web;
		set $proxy_upstream_name default-web-80;
		set $proxy_host $proxy_upstream_name;
		set $best_http_host $http_host;
		%s
		client_max_body_size 1m;
		proxy_set_header Host $best_http_host;
		proxy_set_header Connection "";
		proxy_set_header X-Request-ID $request_id;
		proxy_set_header X-Real-IP $remote_addr;
		proxy_set_header X-Forwarded-For $remote_addr;
		proxy_set_header X-Forwarded-Host $best_http_host;
		proxy_set_header X-Forwarded-Port 80;
		proxy_set_header X-Forwarded-Proto http;
		proxy_set_header X-Forwarded-Scheme http;
		proxy_set_header X-Scheme http;
		proxy_buffering off;
		proxy_http_version 1.1;
		proxy_cookie_domain off;
		proxy_cookie_path off;
		%s
		proxy_pass http://upstream_balancer;
		proxy_redirect off;
	}
}
`

const plainConfiguration = `load_module ROOT/usr/lib/nginx/modules/ndk_http_module.so;
load_module ROOT/usr/lib/nginx/modules/ngx_http_lua_module.so;
load_module ROOT/usr/lib/nginx/modules/ngx_http_headers_more_filter_module.so;
daemon off; user root root; pid nginx.pid;
events {}
http {
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
	lua_package_path "ROOT/usr/share/lua/5.1/?.lua";
	include ROOT/etc/nginx/mime.types;
	default_type text/html; root no-files; access_log off; log_not_found off;
	server_names_hash_max_size 4096; server_tokens off; more_clear_headers Server;
	port_in_redirect off; uninitialized_variable_warn off;
	rewrite_by_lua_block { ngx.ctx.backend = ngx.var.proxy_upstream_name }
	upstream upstream_balancer {
		server 0.0.0.1;
		balancer_by_lua_block {
			local is_beta = ngx.ctx.backend == "default-beta-80"
			require("ngx.balancer").set_current_peer(is_beta and "10.244.2.1" or "10.244.1.1", 10080)
		}
	}
	SERVERS
}
`

// plainNGINX returns a command that runs the bundled NGINX with some servers.
func plainNGINX(t *testing.T, servers string, args ...string) *exec.Cmd {
	t.Helper()
	root, folder := programs.Checkout("bin", "nginx"), t.TempDir()
	text := strings.NewReplacer("ROOT", root, "SERVERS", servers).Replace(plainConfiguration)
	must(t, os.WriteFile(filepath.Join(folder, "nginx.conf"), []byte(text), 0o600))
	words := append(append(nginx.Command(root), "-p", folder, "-e", "stderr", "-c", "nginx.conf"), args...)
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	return command
}

func TestSnippetsMeanWhatTheyMeanInNGINX(t *testing.T) {
	sandboxed(t, func() {
		seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
		random := rand.New(rand.NewPCG(seed, 0))
		reply := scenario.Reply{Status: 200, Body: "hello\n", Headers: tree{"X-Backend": "b", "Set-Cookie": "s=1; Path=/"}}
		missing := scenario.Reply{When: tree{"path": "~ missing"}, Status: 404, Body: "gone\n"}
		c := &scenario.Case{Config: tree{"allow-snippet-annotations": true, "annotations-risk-level": "Critical"}, Ingresses: []scenario.Ingress{{Name: "beta", Service: "beta"}}}
		for _, name := range []string{"web", "beta"} {
			c.Services = append(c.Services, scenario.Service{
				Name: name, Namespace: "default", Port: scenario.Ports{"http": 80}, Endpoints: 1, Replies: []scenario.Reply{missing, reply},
			})
		}
		var servers strings.Builder
		for len(c.Ingresses) <= generatedSites {
			name, server, path := fmt.Sprint("site", len(c.Ingresses)), fixtures+generate(random, "server"), generate(random, "path")
			annotations, list := tree{"server-snippet": server, "configuration-snippet": path}, ""
			if random.IntN(5) == 0 {
				annotations["allowlist-source-range"], list = "192.0.2.0/24", "allow 192.0.2.0/24; deny all;"
			}
			// What NGINX rejects, such as a directive that stands twice, runs nowhere today.
			if text := fmt.Sprintf(plainServer, name, server, list, path); plainNGINX(t, text, "-t", "-q").Run() == nil {
				servers.WriteString(text)
				c.Ingresses = append(c.Ingresses, scenario.Ingress{Name: name, Annotations: annotations})
			}
		}
		w := stage(t, c)
		peer := plainNGINX(t, servers.String())
		must(t, peer.Start())
		t.Cleanup(func() { _ = peer.Wait() })
		w.await(scenario.Request{URL: "http://site1.example.com/", Port: peerPort, Want: tree{"status": []any{100, 599}}})

		same := calledSame(t, w.manifests)
		if len(same) < generatedSites*2/3 {
			t.Errorf("check calls only %d of %d sites the same, so little is compared", len(same), generatedSites)
		}
		for _, in := range c.Ingresses[1:] {
			if same[in.Name] {
				w.compareWithPeer(in)
			}
		}
	})
}

func calledSame(t *testing.T, manifests string) map[string]bool {
	t.Helper()
	output, _ := exec.CommandContext(t.Context(), binary, "check", "-f", manifests, "-o", "json").Output() // It ends with 1 if any differs.
	var report struct {
		Ingresses []struct{ Name, Verdict string }
		NotLoaded string
	}
	if err := json.Unmarshal(output, &report); err != nil || report.NotLoaded != "" {
		t.Fatalf("check: %v %s", err, report.NotLoaded)
	}
	same := map[string]bool{}
	for _, in := range report.Ingresses {
		if in.Verdict == "same" {
			same[in.Name] = true
		}
	}
	return same
}

var deniesImages = regexp.MustCompile(`location ~ \\\.png\$ \{[^}]*(deny |allow 1|auth_request /)`)

func (w *world) compareWithPeer(in scenario.Ingress) {
	for _, target := range []string{"/", "/a?a=3", "/a/x?a=1", "/a/deep/y.png", "/b", "/c/missing?a=2", "/old/page?a=1&b=%20", "/stripped/z", "/x.PNG", "/a/%2F/q"} {
		for _, r := range []scenario.Request{
			{},
			{Headers: tree{"X-Mode": "beta", "Cookie": "c=1"}, Method: "POST", Body: new("text")},
			{Headers: tree{"Cookie": "c=1"}, Source: claim(w.t, "198.51.100.7")},
		} {
			r.URL = "http://" + in.Name + ".example.com" + target
			ours := comparable(w.ask(r, 0))
			r.Port = peerPort
			// Another spelling of a path that a location denies is refused on every host, as docs/migrate/differences.md says.
			if target == "/x.PNG" && ours["status"] == 400 && deniesImages.MatchString(fmt.Sprint(in.Annotations)) {
				continue
			}
			if diff := gocmp.Diff(comparable(w.ask(r, 0)), ours); diff != "" {
				w.t.Errorf("%s %s %v from %q (-NGINX +Tidegate):\n%s\nserver-snippet:\n%s\nconfiguration-snippet:\n%s\nallowlist: %v", r.Method, r.URL, r.Headers, r.Source, diff,
					strings.TrimPrefix(in.Annotations["server-snippet"].(string), fixtures), in.Annotations["configuration-snippet"], in.Annotations["allowlist-source-range"])
				return
			}
		}
	}
}

// comparable is an answer without what differs from one request to the next.
func comparable(answer tree) tree {
	without := func(headers any, names ...string) tree {
		rest := maps.Clone(tree(headers.(open)))
		for _, name := range names {
			delete(rest, name)
		}
		return rest
	}
	kept := tree{"status": answer["status"], "body": answer["body"], "headers": without(answer["headers"], "date")}
	if seen, ok := answer["seen"].(tree); ok {
		kept["seen"] = []any{seen["service"], seen["method"], seen["path"], seen["body"], without(seen["headers"], "x-request-id")}
	}
	return kept
}
