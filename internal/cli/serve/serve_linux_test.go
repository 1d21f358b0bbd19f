package serve_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/cli/serve"
	_ "tidegate.dev/tidegate/test/programs"
)

// patience is below the period of the rescan, so a change that is seen in time was seen through its event.
const patience = 8 * time.Second

var started = regexp.MustCompile(`serving (class|Gateway) `)

type messages struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (m *messages) Write(p []byte) (int, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.text.Write(p)
}

func (m *messages) String() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.text.String()
}

type server struct {
	testing.TB
	options  serve.Options
	messages *messages
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// backend returns the manifests of a Service that answers with its own name.
func backend(t testing.TB, name, answer string) string {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
	t.Cleanup(app.Close)
	return service(name, app.Listener.Addr().(*net.TCPAddr).Port)
}

func service(name string, port int) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
  addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}
`, name, port)
}

func ingress(name, service string, annotations ...string) string {
	return fmt.Sprintf(`---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %[1]s
  annotations: {%[3]s}
spec:
  rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %[2]s, port: {number: 80}}}}]}}]
`, name, service, strings.Join(annotations, ", "))
}

func options(t testing.TB, paths ...string) serve.Options {
	o := serve.Options{Paths: paths, Address: "127.0.0.1", AccessLog: io.Discard, Messages: io.Discard}
	for _, port := range []*int{&o.HTTPPort, &o.HTTPSPort, &o.StatusPort} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return o
}

// start serves paths, and the Services a and b from standard input.
func start(t testing.TB, paths ...string) *server {
	return startWith(t, options(t, append(paths, "-")...))
}

func startWith(t testing.TB, o serve.Options) *server {
	s := &server{TB: t, options: o, messages: &messages{}}
	s.options.Messages, s.options.Stdin = s.messages, strings.NewReader(backend(t, "a", "a")+backend(t, "b", "b"))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- serve.Run(ctx, s.options) }()
	t.Cleanup(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	s.await("the start", time.Minute, func() bool { return len(done) > 0 || started.MatchString(s.messages.String()) })
	return s
}

func (s *server) await(what string, limit time.Duration, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s; the messages:\n%s", what, s.messages)
		}
	}
}

// get returns the backend's answer, or else the status.
func (s *server) get(name string) string {
	request, _ := http.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/", s.options.HTTPPort), nil)
	request.Host, request.Close = name+".test", true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode == http.StatusOK {
		return string(body)
	}
	return fmt.Sprint(response.StatusCode)
}

func (s *server) answers(name, want string) {
	s.Helper()
	s.await(name+" to answer "+want, patience, func() bool { return s.get(name) == want })
}

func (s *server) says(want string) {
	s.Helper()
	s.await(fmt.Sprintf("the message %q", want), patience, func() bool { return strings.Contains(s.messages.String(), want) })
}

func TestFollowsAFolder(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	shop := filepath.Join(folder, "shop.yaml")
	write(t, shop, ingress("shop", "a"))
	s := start(t, folder)
	s.answers("shop", "a")

	write(t, shop, ingress("shop", "b"))
	s.answers("shop", "b")

	write(t, filepath.Join(folder, ".draft"), ingress("shop", "a"))
	must(t, os.Rename(filepath.Join(folder, ".draft"), shop))
	s.answers("shop", "a")

	must(t, os.Rename(shop, shop+"~")) // As Vim saves.
	write(t, shop, ingress("shop", "b"))
	s.answers("shop", "b")

	deep := filepath.Join(folder, "team", "new", "blog.yml")
	write(t, deep, ingress("blog", "c")+backend(t, "c", "first"))
	s.answers("blog", "first")
	write(t, deep, ingress("blog", "c")+backend(t, "c", "second"))
	s.answers("blog", "second")

	must(t, os.Rename(filepath.Join(folder, "team"), filepath.Join(folder, "other")))
	write(t, filepath.Join(folder, "other", "new", "blog.yml"), ingress("blog", "a"))
	s.answers("blog", "a")
	must(t, os.RemoveAll(filepath.Join(folder, "other")))
	s.answers("blog", "404")

	later := filepath.Join(folder, "z.yaml")
	write(t, later, ingress("shop", "a"))
	s.answers("shop", "a")
	s.says("z.yaml:2: Ingress default/shop is also at " + shop)
	must(t, os.Remove(later))
	s.answers("shop", "b")
}

func TestFollowsLinks(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	swap := func(target, link string) {
		must(t, os.Symlink(target, link+"_tmp"))
		must(t, os.Rename(link+"_tmp", link))
	}
	mount := func(name, version, service string) {
		write(t, filepath.Join(top, name, ".."+version, "app.yaml"), ingress(name, service))
		swap(".."+version, filepath.Join(top, name, "..data"))
	}
	checkOut := func(version, service string) {
		write(t, filepath.Join(top, version, "app.yaml"), ingress("git", service))
		swap(version, filepath.Join(top, "current"))
	}
	for _, name := range []string{"folder", "file"} {
		mount(name, "1", "a")
		must(t, os.Symlink("..data/app.yaml", filepath.Join(top, name, "app.yaml")))
	}
	checkOut("1", "a")
	s := start(t, filepath.Join(top, "folder"), filepath.Join(top, "file", "app.yaml"), filepath.Join(top, "current"))
	for i, service := range []string{"b", "a"} {
		for _, name := range []string{"folder", "file"} {
			mount(name, fmt.Sprint(i+2), service)
			s.answers(name, service)
		}
		checkOut(fmt.Sprint(i+2), service)
		s.answers("git", service)
	}
}

func TestABrokenFileKeepsItsLastGoodContent(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	shop := filepath.Join(folder, "shop.yaml")
	write(t, shop, ingress("shop", "a"))
	write(t, filepath.Join(folder, "half.yaml"), ingress("half", "a")+ingress("bad", "a", "x: true"))
	s := start(t, folder)
	s.answers("half", "a")
	s.says("half.yaml:14: Ingress default/bad: metadata.annotations[x]")

	write(t, shop, ingress("shop", "b")+"---\nkind: a: b\n")
	s.says("shop.yaml:10: not valid YAML")
	write(t, filepath.Join(folder, "blog.yaml"), ingress("blog", "b"))
	s.answers("blog", "b")
	if got := s.get("shop"); got != "a" {
		t.Errorf("the broken file's host answers %s", got)
	}

	write(t, shop, ingress("shop", "b", "nginx.ingress.kubernetes.io/proxy-read-timeout: 60s"))
	s.answers("shop", "b")
	s.says("shop.yaml:6: Ingress default/shop: metadata.annotations[nginx.ingress.kubernetes.io/proxy-read-timeout]")
	s.says(`"60"`)
}

func TestTheFleetChoosesTheClass(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	write(t, filepath.Join(folder, "apps.yaml"),
		ingress("none", "a")+ingress("nginx", "a", "kubernetes.io/ingress.class: nginx")+ingress("public", "a", "kubernetes.io/ingress.class: public"))
	s := start(t, folder)
	s.answers("nginx", "a")
	s.answers("public", "404")
	s.says(`not serving 1 of the Ingresses: of class "public"`)

	const resource = "{apiVersion: tidegate.dev/v1alpha1, kind: NginxIngressController, metadata: {name: public}, spec: {%s}}"
	fleet := filepath.Join(folder, "fleet.yaml")
	write(t, fleet, fmt.Sprintf(resource, ""))
	s.answers("public", "a")
	s.answers("nginx", "404")

	write(t, fleet, fmt.Sprintf(resource, "ingressClassName: nginx, scaling: {threshold: fast}"))
	s.says("fleet.yaml: the last valid version of this file is still being served")
	s.answers("public", "a")
	s.answers("none", "a")

	write(t, fleet, fmt.Sprintf(resource, "namespaceSelector: {matchLabels: {edge: open}}"))
	s.answers("none", "404")
	write(t, filepath.Join(folder, "namespace.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {edge: open}}}")
	s.answers("none", "a")
}

func TestDoesNotStart(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	for want, change := range map[string]func(*serve.Options){
		"absent: cannot be read":     func(o *serve.Options) { o.Paths = []string{"absent"} },
		"choose another --http-port": func(o *serve.Options) { o.HTTPPort = taken.Addr().(*net.TCPAddr).Port },
		"is not an IP address":       func(o *serve.Options) { o.Address = "localhost" },
		`no fleet named "edge"`:      func(o *serve.Options) { o.Fleet = "edge" },
	} {
		o := options(t, t.TempDir())
		change(&o)
		if err := serve.Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkChangeAmong5000 times one change from the save to the first answer that shows it.
func BenchmarkChangeAmong5000(b *testing.B) {
	for _, files := range []int{1, 5000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			folder, service := b.TempDir(), backend(b, "NAME", "a")
			texts := make([][]string, files)
			for i := range 5000 {
				name := fmt.Sprint("app-", i)
				texts[i%files] = append(texts[i%files], ingress(name, name), strings.ReplaceAll(service, "NAME", name))
			}
			save := func(i int) { write(b, filepath.Join(folder, fmt.Sprint(i, ".yaml")), strings.Join(texts[i], "")) }
			for i := range files {
				save(i)
			}
			began := time.Now()
			s := start(b, folder)
			startup, next := time.Since(began), "b"
			for b.Loop() {
				texts[0][0] = ingress("app-0", next)
				save(0)
				s.answers("app-0", next)
				next = map[string]string{"a": "b", "b": "a"}[next]
			}
			b.ReportMetric(startup.Seconds(), "s/start")
		})
	}
}
