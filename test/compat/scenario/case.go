// Package scenario reads the compatibility cases, and makes the Kubernetes objects that each describes.
// test/compat/README.md gives the format.
package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// DefaultSource is the address that requests come from.
const DefaultSource = "192.0.2.100"

// Case is some Ingresses, the world around them, and the answers that requests must get.
type Case struct {
	// Name is the file's path, with slashes, from the folder given to LoadAll and without ".yaml".
	Name         string `yaml:"-"`
	About        string
	Config       map[string]any
	Fleet        map[string]any
	Services     []Service
	Certificates []Certificate
	Ingresses    []Ingress
	Objects      []Object
	Manifests    string
	// Directives must each hold for the configuration that NGINX has loaded.
	Directives []string
	Requests   []Request
}

// Service is a Kubernetes Service and the backends behind it.
type Service struct {
	Name, Namespace                 string
	Port                            Ports
	Endpoints, Dead, Stuck, Unready int
	ExternalName                    string `yaml:"external_name"`
	Headless                        bool
	AppProtocol                     string `yaml:"app_protocol"`
	Certificate                     string
	ClientCA                        string `yaml:"client_ca"`
	Replies                         []Reply
}

// Ports gives each port's number by its name.
type Ports map[string]int

// Reply is how a backend answers the requests that When holds for.
type Reply struct {
	When          map[string]any
	Status        int
	Headers       map[string]any
	Body          string
	Delay, Linger float64
	Drop          bool
}

// Certificate becomes a Secret of the same name.
type Certificate struct {
	Name, Namespace string
	Hosts, URIs     []string
	CA              bool
	// ConfigMap puts a CA into one, in place of the Secret.
	ConfigMap bool `yaml:"config_map"`
	Issuer    string
}

// Ingress is short for a manifest with one path. Its annotations lack their prefix.
type Ingress struct {
	Name, Namespace, Host, Path, Service string
	PathType                             string `yaml:"path_type"`
	// Day is that of its creation, where age matters.
	Port, Day   int
	TLS         string
	Annotations map[string]any
}

// Request is sent Repeat times, each on a new connection.
type Request struct {
	URL, Method, Protocol string
	Headers               map[string]any
	Body                  *string
	Chunked, WebSocket    bool
	BasicAuth             string `yaml:"basic_auth"`
	Cookies               string
	Source                string
	ProxyProtocol         string `yaml:"proxy_protocol"`
	ClientCertificate     string `yaml:"client_certificate"`
	SNI                   *string
	TLSVersion            string `yaml:"tls_version"`
	TLSSession            string `yaml:"tls_session"`
	Ciphers               string
	ALPN                  []string
	Port, Repeat          int
	Pause                 float64
	Parallel              bool
	// Stagger is the seconds between the starts of parallel requests.
	Stagger float64
	Want    map[string]any
}

// UnmarshalYAML takes a name alone too. It has the older form of the method, which keeps unknown keys an error.
func (s *Service) UnmarshalYAML(decode func(any) error) error {
	type plain Service
	*s = Service{Namespace: "default", Port: Ports{"http": 80}, Endpoints: 1}
	if decode(&s.Name) == nil {
		return nil
	}
	return decode((*plain)(s))
}

// UnmarshalYAML takes a number alone as the port "http".
func (p *Ports) UnmarshalYAML(decode func(any) error) error {
	var number int
	if decode(&number) == nil {
		*p = Ports{"http": number}
		return nil
	}
	*p = Ports{}
	return decode((*map[string]int)(p))
}

// DefaultReply is what a backend says when no other reply applies.
func DefaultReply() Reply { return Reply{Status: 200, Body: "hello\n"} }

// UnmarshalYAML fills in defaults.
func (r *Reply) UnmarshalYAML(decode func(any) error) error {
	type plain Reply
	*r = DefaultReply()
	return decode((*plain)(r))
}

// Label is what a request's Want calls the Service.
func (s Service) Label() string {
	if s.Namespace == "default" {
		return s.Name
	}
	return s.Namespace + "/" + s.Name
}

// Load reads one case. An unknown key is an error, so that a misspelling cannot pass for a check.
func Load(path string) (*Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c := &Case{Name: strings.TrimSuffix(filepath.Base(path), ".yaml")}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(c.Requests) == 0 || slices.ContainsFunc(c.Requests, func(r Request) bool { return len(r.Want) == 0 }) {
		return nil, errors.New(path + ": a case needs requests, and each must want something")
	}
	return c, nil
}

// LoadAll reads every case under a folder, in the order of their names.
func LoadAll(folder string) ([]*Case, error) {
	var all []*Case
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, err error) error {
		name, isCase := strings.CutSuffix(path, ".yaml")
		if err != nil || !isCase {
			return err
		}
		c, err := Load(filepath.Join(folder, path))
		if err == nil {
			c.Name = name
			all = append(all, c)
		}
		return err
	})
	return all, err
}

var filler = regexp.MustCompile(`\{(\d+) bytes\}`)

// Text spells a YAML scalar as HTTP or a ConfigMap would, and expands "{N bytes}".
func Text(value any) string {
	return filler.ReplaceAllStringFunc(fmt.Sprint(value), func(match string) string {
		size, _ := strconv.Atoi(filler.FindStringSubmatch(match)[1])
		return strings.Repeat("x", size)
	})
}
