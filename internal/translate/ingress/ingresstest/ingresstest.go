// Package ingresstest makes the objects that tests of translation need, and holds them as a cluster would.
package ingresstest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/object"
)

// Cluster is a translate.Source. Its keys are "namespace/name".
type Cluster struct {
	Ingresses  map[string]*networkingv1.Ingress
	Services   map[string]*corev1.Service
	Slices     map[string][]*discoveryv1.EndpointSlice
	Secrets    map[string]*corev1.Secret
	ConfigMaps map[string]*corev1.ConfigMap
	// Objects are those of Gateway API, and Labels those of each namespace.
	Objects map[object.Ref]*gatewayapi.Object
	Labels  map[string]map[string]string
	// Reads counts the look-ups.
	Reads int
}

// NewCluster makes an empty one.
func NewCluster() *Cluster {
	return &Cluster{
		Ingresses: map[string]*networkingv1.Ingress{},
		Services:  map[string]*corev1.Service{}, Slices: map[string][]*discoveryv1.EndpointSlice{},
		Secrets: map[string]*corev1.Secret{}, ConfigMaps: map[string]*corev1.ConfigMap{},
		Objects: map[object.Ref]*gatewayapi.Object{}, Labels: map[string]map[string]string{},
	}
}

func (c *Cluster) key(namespace, name string) string {
	c.Reads++
	return namespace + "/" + name
}

// Ingress is nil if there is none.
func (c *Cluster) Ingress(namespace, name string) *networkingv1.Ingress {
	return c.Ingresses[namespace+"/"+name]
}

// AllIngresses are in no order.
func (c *Cluster) AllIngresses() []*networkingv1.Ingress {
	return slices.Collect(maps.Values(c.Ingresses))
}

// GatewayObject is nil if there is none.
func (c *Cluster) GatewayObject(ref object.Ref) *gatewayapi.Object { return c.Objects[ref] }

// GatewayObjects are in no order.
func (c *Cluster) GatewayObjects(kind, namespace string) (found []*gatewayapi.Object) {
	for ref, obj := range c.Objects {
		if ref.Kind == kind && (namespace == "" || ref.Namespace == namespace) {
			found = append(found, obj)
		}
	}
	return found
}

// SetObject adds one of Gateway API that was created on the given day. Its spec is YAML, and its annotations are in pairs.
func (c *Cluster) SetObject(kind, key string, day int, spec string, annotations ...string) object.Ref {
	data, err := yaml.YAMLToJSON([]byte("spec: " + spec))
	if err != nil {
		panic(err)
	}
	obj, err := gatewayapi.KindNamed(kind).Decode(data)
	if err != nil {
		panic(err)
	}
	given := map[string]string{}
	for pair := range slices.Chunk(annotations, 2) {
		given[pair[0]] = pair[1]
	}
	obj.SetNamespace(meta(key).Namespace)
	obj.SetName(meta(key).Name)
	obj.SetAnnotations(given)
	obj.SetGeneration(int64(day))
	obj.SetCreationTimestamp(metav1.NewTime(time.Date(2025, 1, day, 0, 0, 0, 0, time.UTC)))
	c.Objects[obj.Ref()] = obj
	return obj.Ref()
}

// NamespaceLabels knows every namespace.
func (c *Cluster) NamespaceLabels(name string) (map[string]string, bool) { return c.Labels[name], true }

// SetIngress adds one, and names it.
func (c *Cluster) SetIngress(in *networkingv1.Ingress) object.Ref {
	c.Ingresses[in.Namespace+"/"+in.Name] = in
	return Ref(object.Ingress, in.Namespace+"/"+in.Name)
}

// DeleteIngress names the one that it has deleted.
func (c *Cluster) DeleteIngress(key string) object.Ref {
	delete(c.Ingresses, key)
	return Ref(object.Ingress, key)
}

// Ref names an object.
func Ref(kind, key string) object.Ref {
	return object.Ref{Kind: kind, Namespace: meta(key).Namespace, Name: meta(key).Name}
}

// All takes every Ingress for the fleet's.
func All(*networkingv1.Ingress) bool { return true }

// Service is nil if there is none.
func (c *Cluster) Service(namespace, name string) *corev1.Service {
	return c.Services[c.key(namespace, name)]
}

// EndpointSlices are a Service's.
func (c *Cluster) EndpointSlices(namespace, name string) []*discoveryv1.EndpointSlice {
	return c.Slices[c.key(namespace, name)]
}

// Secret is nil if there is none.
func (c *Cluster) Secret(namespace, name string) *corev1.Secret {
	return c.Secrets[c.key(namespace, name)]
}

// ConfigMap is nil if there is none.
func (c *Cluster) ConfigMap(namespace, name string) *corev1.ConfigMap {
	return c.ConfigMaps[c.key(namespace, name)]
}

func meta(key string) metav1.ObjectMeta {
	namespace, name, _ := strings.Cut(key, "/")
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// SetService adds a Service whose port 80, "http", leads to port 8080 of the addresses.
func (c *Cluster) SetService(key string, addresses ...string) *corev1.Service {
	c.Services[key] = &corev1.Service{ObjectMeta: meta(key), Spec: corev1.ServiceSpec{
		ClusterIP: "10.96.0.1", Ports: []corev1.ServicePort{{Name: "http", Port: 80}},
	}}
	c.SetEndpoints(key, addresses...)
	return c.Services[key]
}

// SetEndpoints replaces a Service's endpoints.
func (c *Cluster) SetEndpoints(key string, addresses ...string) {
	slice := &discoveryv1.EndpointSlice{Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}}}
	for _, address := range addresses {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	c.Slices[key] = []*discoveryv1.EndpointSlice{slice}
}

// SetCertificate adds a Secret with a self-signed certificate, which is also its ca.crt, and "auth" with one user.
func (c *Cluster) SetCertificate(key string, hosts ...string) *corev1.Secret {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: hosts}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		panic(err)
	}
	keyBytes, _ := x509.MarshalPKCS8PrivateKey(private)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	c.Secrets[key] = &corev1.Secret{ObjectMeta: meta(key), Data: map[string][]byte{
		"tls.crt": chain, "ca.crt": chain, "tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}),
		"auth": []byte("alice:{PLAIN}wonderland\n"),
	}}
	return c.Secrets[key]
}

// Ingress makes one that was created on the given day. Each rule is a host and a path, as in "shop.test/cart", with "="
// in front for Exact, and leads to port 80 of the Service "web". The annotations lack their prefix.
func Ingress(key string, day int, annotations map[string]string, rules ...string) *networkingv1.Ingress {
	in := &networkingv1.Ingress{ObjectMeta: meta(key)}
	in.CreationTimestamp = metav1.NewTime(time.Date(2025, 1, day, 0, 0, 0, 0, time.UTC))
	for name, text := range annotations {
		metav1.SetMetaDataAnnotation(&in.ObjectMeta, annotation.Prefix+name, text)
	}
	for _, rule := range rules {
		kind := networkingv1.PathTypeImplementationSpecific
		rule, exact := strings.CutPrefix(rule, "=")
		if exact {
			kind = networkingv1.PathTypeExact
		}
		host, path, _ := strings.Cut(rule, "/")
		in.Spec.Rules = append(in.Spec.Rules, networkingv1.IngressRule{Host: host, IngressRuleValue: networkingv1.IngressRuleValue{
			HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/" + path, PathType: &kind, Backend: Backend("web")}}},
		}})
	}
	return in
}

// Backend is port 80 of a Service.
func Backend(service string) networkingv1.IngressBackend {
	return networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Number: 80}}}
}

// Fleet makes a resource that allows snippets, with further keys and values in pairs.
func Fleet(config ...string) *v1alpha1.NginxIngressController {
	fleet := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: "public"}}
	fleet.Spec.Config = map[string]string{"allow-snippet-annotations": "true", "annotations-risk-level": "Critical"}
	for i := 0; i < len(config); i += 2 {
		fleet.Spec.Config[config[i]] = config[i+1]
	}
	return fleet
}
