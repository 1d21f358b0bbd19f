package repository

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"tidegate.dev/tidegate/test/programs"
)

var login = &authn.Basic{Username: "robot", Password: "a password"}

// enterSmallCheckout makes a repository with the real Makefile, scripts and chart. Its programs are tiny and its NGINX is
// only a list of packages, since the real ones take minutes to build for five platforms. "make dist-test" has those.
func enterSmallCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range strings.Fields(".gitignore Makefile go.mod go.sum LICENSE README.md CHANGELOG.md charts examples hack") {
		run(t, "cp", "-r", programs.Checkout(file), ".")
	}
	write(t, "docs/get-started/installing.md", "")
	for _, program := range []string{"tidegate", "tidegate-agent"} {
		write(t, "cmd/"+program+"/main.go", "package main\n\nimport \"github.com/cespare/xxhash/v2\"\n\nfunc main() { println(xxhash.Sum64(nil)) }\n")
	}
	write(t, "hack/rootfs", "#!/bin/sh\necho \"$TEST_ROOTFS\"\n")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	run(t, "git", "init")
	commit(t)
}

func commit(t *testing.T, tags ...string) {
	run(t, "git", "add", ".")
	run(t, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "A change")
	for _, tag := range tags {
		run(t, "git", "tag", tag)
	}
}

// offerNGINX sets the version of NGINX that Debian has.
func offerNGINX(t *testing.T, version string) {
	root := filepath.Join(t.TempDir(), "root")
	write(t, root+"/etc/os-release", "ID=debian\nVERSION_ID=\"13\"\n")
	write(t, root+"/var/lib/dpkg/status", "Package: nginx\nStatus: install ok installed\nArchitecture: all\nVersion: "+version+"\n\n")
	t.Setenv("TEST_ROOTFS", root)
}

// startRegistry returns the host of a registry that demands the login.
func startRegistry(t *testing.T) string {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("REGISTRY_USER", login.Username)
	t.Setenv("REGISTRY_PASSWORD", login.Password)
	return server.Listener.Addr().String()
}

func expectFailure(t *testing.T, want string, args ...string) {
	t.Helper()
	if output, err := exec.Command("make", args...).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
		t.Errorf("make %v: got %v, want a failure that says %q:\n%s", args, err, want, output)
	}
}

func TestReleaseAndRebuild(t *testing.T) {
	version := chartVersion(t)
	enterSmallCheckout(t)
	host, releases := startRegistry(t), startGitHub(t)
	t.Setenv("REGISTRY", host+"/Team")
	repository, err := name.NewRepository(host + "/team/tidegate")
	must(t, err)

	// release publishes, and checks that all it published belongs to one image, whose digest it returns.
	release := func(nginx string) v1.Hash {
		offerNGINX(t, nginx)
		run(t, "make", "release")
		index, err := remote.Get(repository.Tag(version), remote.WithAuth(login))
		must(t, err)
		for _, arch := range []string{"amd64", "arm64"} {
			_, err := remote.Image(repository.Tag(version), remote.WithAuth(login), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
			must(t, err)
		}
		image := `image: "` + repository.Digest(index.Digest.String()).String() + `"`
		chart := run(t, "helm", "template", "oci://"+host+"/team/charts/tidegate", "--version", version,
			"--plain-http", "--username", login.Username, "--password", login.Password)
		if !strings.Contains(chart, image) {
			t.Errorf("the published chart lacks %s", image)
		}
		checkFiles(t, releases.download("v"+version), version, image, nginx)
		return index.Digest
	}

	expectFailure(t, "has no tag v"+version, "release")
	commit(t, "v"+version)
	write(t, "stray", "")
	expectFailure(t, "the checkout has changes", "release")
	must(t, os.Remove("stray"))
	first := release("1.26.3-1")

	write(t, "cmd/tidegate/main.go", "unreleased work")
	commit(t)
	run(t, "make", "latest-release")
	if release("1.26.3-2") == first {
		t.Error("the rebuild has the old digest, so no pod would be replaced")
	}
	tags, err := remote.List(repository, remote.WithAuth(login))
	must(t, err)
	kept := slices.ContainsFunc(tags, func(tag string) bool {
		found, err := remote.Head(repository.Tag(tag), remote.WithAuth(login))
		return err == nil && found.Digest == first
	})
	if !kept {
		t.Errorf("none of the tags %v keeps the first build", tags)
	}
}

func checkFiles(t *testing.T, files map[string][]byte, version, image, nginx string) {
	t.Helper()
	prefix, dir := "tidegate-"+version, t.TempDir()
	want := map[string][]string{"install.yaml": {image}, "SHA256SUMS": {"install.yaml", "kustomize/kustomization.yaml"}, prefix + ".tgz": nil}
	for _, platform := range []string{"-linux-amd64", "-linux-arm64", "-darwin-amd64", "-darwin-arm64", "-windows-amd64"} {
		packages := []string{"pkg:golang/github.com/cespare/xxhash/v2@"}
		if strings.HasPrefix(platform, "-linux") {
			packages = append(packages, "pkg:deb/debian/nginx@"+nginx)
		}
		want[prefix+platform+".spdx.json"], want[prefix+platform+".tar.gz"] = packages, nil
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(files))); diff != "" {
		t.Fatalf("the release's files (-want +got):\n%s", diff)
	}
	for file, content := range files {
		write(t, filepath.Join(dir, file), string(content))
		for _, text := range want[file] {
			if !strings.Contains(string(content), text) {
				t.Errorf("%s lacks %s", file, text)
			}
		}
	}
	// The archive's copies of the chart, install.yaml and the base take the place of the downloaded ones for the second check.
	const check = `cd "$1" && sha256sum --check --ignore-missing SHA256SUMS && rm install.yaml *.tgz &&
		tar --strip-components=1 -xf "$2" && sha256sum --check SHA256SUMS`
	run(t, "sh", "-c", check, "sh", dir, prefix+"-linux-arm64.tar.gz")
}

func TestLatestReleaseIsTheHighestVersion(t *testing.T) {
	enterSmallCheckout(t)
	expectFailure(t, "no release yet", "latest-release")
	for _, tag := range []string{"v0.10.0", "v0.9.1", "v1.0.0-rc.1"} {
		commit(t, tag)
	}
	run(t, "make", "latest-release")
	if got := run(t, "git", "tag", "--points-at", "HEAD"); got != "v0.10.0\n" {
		t.Errorf("checked out %s", got)
	}
}
