package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
)

// AnnotationPrefix is left out of an Ingress's Annotations.
const AnnotationPrefix = "nginx.ingress.kubernetes.io/"

// PortOffset is how much higher an endpoint listens than its Service, since the two usually differ in a cluster.
const PortOffset = 10000

// The labels of endpoints that do not simply answer. The others are numbered from 1.
const (
	Dead    = "dead"
	Stuck   = "stuck"
	Unready = "unready"
)

type tree = map[string]any

// Endpoint is one address behind a Service.
type Endpoint struct {
	Label, Address string
}

// ClusterIP is the address of the Service with that index, or what its external name resolves to.
func (c *Case) ClusterIP(service int) string { return fmt.Sprintf("10.96.0.%d", service+11) }

// Endpoints lists the addresses behind the Service with that index.
func (c *Case) Endpoints(service int) []Endpoint {
	s := c.Services[service]
	if s.ExternalName != "" {
		return nil
	}
	var labels []string
	for i := range s.Endpoints {
		labels = append(labels, strconv.Itoa(i+1))
	}
	labels = slices.Concat(labels,
		slices.Repeat([]string{Dead}, s.Dead), slices.Repeat([]string{Stuck}, s.Stuck), slices.Repeat([]string{Unready}, s.Unready))
	endpoints := make([]Endpoint, len(labels))
	for i, label := range labels {
		endpoints[i] = Endpoint{Label: label, Address: fmt.Sprintf("10.244.%d.%d", service+1, i+1)}
	}
	return endpoints
}

// WriteManifests writes all of the case's objects into folder, as one file that appears at once: its Ingresses,
// Services and EndpointSlices, its fleet if it has one, and a Secret for each of keys, which come from Issue.
func (c *Case) WriteManifests(folder string, keys Keys) error {
	var objects []tree
	for _, certificate := range c.Certificates {
		objects = append(objects, keys[certificate.Name].secret(certificate))
	}
	for i := range c.Services {
		objects = append(objects, c.serviceObjects(i)...)
	}
	for _, ingress := range c.Ingresses {
		objects = append(objects, ingress.object())
	}
	for _, short := range c.Objects {
		objects = append(objects, short.Manifest())
	}
	if len(c.Config)+len(c.Fleet) > 0 {
		spec := tree{"ingressClassName": "nginx"}
		if len(c.Config) > 0 {
			spec["config"] = texts("", c.Config)
		}
		maps.Copy(spec, c.Fleet)
		objects = append(objects, object("tidegate.dev/v1alpha1", "NginxIngressController", tree{"name": "nginx"}, tree{"spec": spec}))
	}
	var text bytes.Buffer
	for _, o := range objects {
		data, err := yaml.Marshal(o)
		if err != nil {
			return err
		}
		text.Write(data)
		text.WriteString("---\n")
	}
	text.WriteString(c.Manifests)
	draft := filepath.Join(folder, ".draft")
	if err := os.WriteFile(draft, text.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(folder, "case.yaml"))
}

func object(version, kind string, metadata, fields tree) tree {
	fields["apiVersion"], fields["kind"], fields["metadata"] = version, kind, metadata
	return fields
}

// quoted is text that YAML must not reshape: its block styles cannot hold every string.
func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
}

func created(day int) *yaml.Node {
	return quoted(time.Date(2025, time.January, day, 0, 0, 0, 0, time.UTC).Format(time.RFC3339))
}

func texts(prefix string, values tree) tree {
	out := tree{}
	for key, value := range values {
		out[prefix+key] = quoted(Text(value))
	}
	return out
}

func (c *Case) serviceObjects(index int) []tree {
	s := c.Services[index]
	spec, offset := tree{"type": "ClusterIP", "clusterIP": c.ClusterIP(index)}, PortOffset
	if s.ExternalName != "" {
		spec, offset = tree{"type": "ExternalName", "externalName": s.ExternalName}, 0
	} else if s.Headless {
		spec["clusterIP"] = "None"
	}
	var ports, slicePorts, endpoints []tree
	for _, name := range slices.Sorted(maps.Keys(s.Port)) {
		ports = append(ports, tree{"name": name, "protocol": "TCP", "port": s.Port[name], "targetPort": s.Port[name] + offset})
		if s.AppProtocol != "" {
			ports[len(ports)-1]["appProtocol"] = s.AppProtocol
		}
		slicePorts = append(slicePorts, tree{"name": name, "protocol": "TCP", "port": s.Port[name] + offset})
	}
	spec["ports"] = ports
	service := object("v1", "Service", tree{"name": s.Name, "namespace": s.Namespace}, tree{"spec": spec})
	if s.ExternalName != "" {
		return []tree{service}
	}
	for _, e := range c.Endpoints(index) {
		endpoints = append(endpoints, tree{"addresses": []string{e.Address}, "conditions": tree{"ready": e.Label != Unready}})
	}
	metadata := tree{"name": s.Name + "-x7k2p", "namespace": s.Namespace, "labels": tree{"kubernetes.io/service-name": s.Name}}
	return []tree{service, object("discovery.k8s.io/v1", "EndpointSlice", metadata,
		tree{"addressType": "IPv4", "endpoints": endpoints, "ports": slicePorts})}
}

func (i Ingress) object() tree {
	host := quoted(cmp.Or(i.Host, i.Name+".example.com"))
	spec := tree{"ingressClassName": "nginx", "rules": []tree{{"host": host, "http": tree{"paths": []tree{{
		"path":     quoted(cmp.Or(i.Path, "/")),
		"pathType": cmp.Or(i.PathType, "ImplementationSpecific"),
		"backend":  tree{"service": tree{"name": cmp.Or(i.Service, "web"), "port": tree{"number": cmp.Or(i.Port, 80)}}},
	}}}}}}
	if i.TLS != "" {
		spec["tls"] = []tree{{"hosts": []any{host}, "secretName": i.TLS}}
	}
	metadata := tree{"name": i.Name, "namespace": cmp.Or(i.Namespace, "default"), "annotations": texts(AnnotationPrefix, i.Annotations)}
	if i.Day > 0 {
		metadata["creationTimestamp"] = created(i.Day)
	}
	return object("networking.k8s.io/v1", "Ingress", metadata, tree{"spec": spec})
}
