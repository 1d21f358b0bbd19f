//go:build linux

package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
	"tidegate.dev/tidegate/internal/proxy/telemetry"
)

// usersFolder holds the password files, which workers read for each request and so must outlast a reload.
const usersFolder = "users"

// freshFolder is a new temporary folder, or an emptied one inside a volume that a container before us may have used.
func freshFolder(volume string) (string, error) {
	if volume == "" {
		return os.MkdirTemp("", "tidegate-")
	}
	folder := filepath.Join(volume, "nginx")
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	return folder, os.MkdirAll(folder, 0o700)
}

func prepareLayout(options Options) (layout conf.Layout, remove func(), err error) {
	layout = conf.Layout{
		Root: options.Root, Address: options.Address, HTTPPort: options.HTTPPort, HTTPSPort: options.HTTPSPort,
		Workers: options.Workers, MilliCPU: options.MilliCPU, AsRoot: os.Geteuid() == 0,
		SpanFormat: telemetry.SpanFormat,
	}
	// Where one of these cannot be read, the zero value is right.
	addresses, _ := os.ReadFile("/proc/net/if_inet6")
	layout.IPv6 = len(addresses) > 0
	backlog, _ := os.ReadFile("/proc/sys/net/core/somaxconn")
	layout.Backlog, _ = strconv.Atoi(strings.TrimSpace(string(backlog)))
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	layout.OpenFiles = files.Max

	remove = func() {
		_ = os.RemoveAll(layout.Work) // They are temporary, and nothing else can be done about them.
		_ = os.RemoveAll(layout.Temp)
	}
	if layout.Work, err = freshFolder(options.WorkDir); err == nil {
		layout.Temp, err = freshFolder(options.TempDir)
	}
	if err == nil {
		err = errors.Join(
			os.Mkdir(layout.In(conf.FilesFolder), 0o700), os.Mkdir(layout.In(usersFolder), 0o700),
			os.Mkdir(layout.In(conf.StreamsFolder), 0o700), os.Mkdir(layout.In(streamKeysFolder), 0o700),
			nginx.Prepare(&layout), nginx.PreparePulses(layout), writeDefaultCertificate(layout.In(conf.CertificateFile)))
	}
	if err != nil {
		remove()
	}
	return layout, remove, err
}

// writeFiles adds those that the folder lacks.
func writeFiles(folder string, files map[string][]byte) error {
	for name, content := range files {
		if err := writeOnce(filepath.Join(folder, name), func() []byte { return content }); err != nil {
			return err
		}
	}
	return nil
}

// writeOnce is for a file whose name follows from its content, and which must therefore appear whole.
func writeOnce(path string, content func() []byte) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return writeWhole(path, content())
}

// writeWhole lets no reader see a part of the content.
func writeWhole(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// pruneFiles removes the files for which keep says no. What it cannot remove it meets again next time.
func pruneFiles(folder string, keep func(name string) bool) {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if !keep(file.Name()) {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
