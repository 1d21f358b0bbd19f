//go:build linux

package nginx

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
)

// The script passes time in, so NGINX is only its interpreter.
func TestACrowdThatWaitsIsNotTakenForAFlood(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := FindRoot()
	must(err)
	layout := conf.Layout{Root: root, Work: t.TempDir()}
	must(Prepare(&layout))
	script, err := filepath.Abs("testdata/flows.lua")
	must(err)
	must(os.WriteFile(layout.In("test.conf"), fmt.Appendf(nil, `
		load_module %[1]s/usr/lib/nginx/modules/ndk_http_module.so; load_module %[1]s/usr/lib/nginx/modules/ngx_http_lua_module.so; events {}
		http { access_log off; lua_package_path "%[2]s;%[1]s/usr/share/lua/5.1/?.lua"; init_by_lua_file %[3]s; }`,
		root, layout.In(conf.LuaFolder, "?.lua"), script), 0o600))
	output, err := Program{Layout: layout}.command(t.Context(), layout.In("test.conf")).CombinedOutput()

	// The crowd of 3,000 waits 600 ms. The flood sends 50,000 more than can be served, and about half a second's are left waiting.
	var crowd, flood int
	if _, scanErr := fmt.Sscan(string(output), &crowd, &flood); err != nil || scanErr != nil || crowd != 0 || flood < 47_000 {
		t.Errorf("%v; the rejections of a crowd and of a flood: %s", err, output)
	}
}
