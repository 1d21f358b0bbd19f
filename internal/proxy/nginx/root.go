// Package nginx owns the running NGINX: its root file system and processes, the Lua that it runs, and the records
// that this Lua reads. Package conf writes its configuration.
package nginx

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
)

const program = "usr/sbin/nginx"

//go:embed lua/*.lua
var luaFiles embed.FS

//go:embed streams.js
var streamScript []byte

// FindRoot returns the root file system of Debian's NGINX: $TIDEGATE_NGINX_ROOT, else the folder "nginx" beside this
// program, else "/" if the program is the image's.
func FindRoot() (string, error) {
	root := os.Getenv("TIDEGATE_NGINX_ROOT")
	if root == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		root = filepath.Join(filepath.Dir(self), "nginx")
		if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) && filepath.Dir(self) == "/usr/bin" {
			root = "/"
		}
	}
	if _, err := os.Stat(filepath.Join(root, program)); err != nil {
		return "", fmt.Errorf("no NGINX in %s; run `make build`, or set TIDEGATE_NGINX_ROOT to the nginx folder of a release: %w", root, err)
	}
	return filepath.Abs(root)
}

// platform returns Debian's folder of libraries, and the loader in it.
func platform() (libraries, loader string) {
	if runtime.GOARCH == "arm64" {
		return "usr/lib/aarch64-linux-gnu", "ld-linux-aarch64.so.1"
	}
	return "usr/lib/x86_64-linux-gnu", "ld-linux-x86-64.so.2"
}

// Command is the start of a command line that runs NGINX. The root's own loader lets Debian's build run on any Linux.
func Command(root string) []string {
	if root == "/" {
		return []string{"/" + program}
	}
	libraries, loader := platform()
	libraries = filepath.Join(root, libraries)
	return []string{filepath.Join(libraries, loader), "--library-path", libraries, filepath.Join(root, program)}
}

// Prepare completes a layout from its Root, and writes the scripts into its Work folder.
func Prepare(layout *conf.Layout) error {
	libraries, _ := platform()
	layout.Libraries = filepath.Join(layout.Root, libraries)
	defaults, err := os.ReadFile(filepath.Join(layout.Root, "etc/nginx/modsecurity.conf"))
	if err != nil {
		return err
	}
	layout.ModSecurityDefaults = string(defaults)
	lua, err := fs.Sub(luaFiles, "lua")
	if err != nil {
		return err
	}
	return errors.Join(os.CopyFS(layout.In(conf.LuaFolder, "tidegate"), lua), os.WriteFile(layout.In(conf.StreamScript), streamScript, 0o600))
}
