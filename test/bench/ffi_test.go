//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/test/programs"
)

func TestFFI(t *testing.T) {
	root, err := nginx.FindRoot()
	check(t, err)
	folder := t.TempDir()
	check(t, os.Symlink(programs.Checkout("internal", "proxy", "nginx", "lua"), folder+"/tidegate"))
	startNGINX(t, proxyCore, fmt.Sprintf(`lua_package_path "%s/?.lua;%s/usr/share/lua/5.1/?.lua"; lua_package_cpath "%s/lua/5.1/?.so"; lua_shared_dict tg_routes 1m;
		server { listen %s:%s; location = /ready { return 200; } location / { set $tg_id ""; content_by_lua_file %s; } }`,
		folder, root, filepath.Dir(nginx.Command(root)[0]), agentAddress, httpPort, programs.Checkout("test", "bench", "ffi.lua")), "ndk_http_module", "ngx_http_lua_module")
	client := clientFor(agentAddress, true)
	until(t, "NGINX is ready", func() bool { return get(client, httpPort, "a.test", "/ready") != "" })
	request, err := http.NewRequest(http.MethodGet, "http://a.test:"+httpPort+"/", nil)
	check(t, err)
	for _, name := range []string{"Accept", "Accept-Language", "Cookie", "Referer", "Sec-Fetch-Mode"} {
		request.Header.Set(name, "a value of the usual length, more or less")
	}
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s, %v", response.Status, err)
	}
	rows := [][]string{{"ns for", "with the FFI", "without", "ratio"}}
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "|"))
	}
	report(t, "ffi", rows)
}
