//go:build bench

package bench

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/internal/pki/pkitest"
)

// The API server takes no loopback endpoint. `make bench` puts these two on `lo`, in a network namespace of its own.
const (
	backendAddress      = "10.88.0.1"
	otherBackendAddress = "10.88.0.2"
	backendPort         = 9000

	httpPort, httpsPort, statusPort = "8080", "8443", "10254"
	class                           = "nginx"
)

func hostName(i int) string { return fmt.Sprintf("host-%d.test", i) }

func meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func service(name string) *corev1.Service {
	return &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: meta(name),
		Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Name: "http", Port: 80}}},
	}
}

func endpoints(name string, addresses ...string) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		TypeMeta: metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice"}, ObjectMeta: meta(name),
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(backendPort))}},
	}
	for _, address := range addresses {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: name}
	return slice
}

// ingress is named after its host. Annotations come in pairs, without their prefix.
func ingress(host, backend string, paths []string, annotations ...string) *networkingv1.Ingress {
	rule := &networkingv1.HTTPIngressRuleValue{}
	for _, path := range paths {
		rule.Paths = append(rule.Paths, networkingv1.HTTPIngressPath{
			Path: path, PathType: new(networkingv1.PathTypeImplementationSpecific),
			Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: backend, Port: networkingv1.ServiceBackendPort{Number: 80}}},
		})
	}
	in := &networkingv1.Ingress{
		TypeMeta: metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "Ingress"}, ObjectMeta: meta(host),
		Spec: networkingv1.IngressSpec{
			IngressClassName: new(class),
			Rules:            []networkingv1.IngressRule{{Host: host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: rule}}},
		},
	}
	in.Annotations = map[string]string{}
	for i := 0; i < len(annotations); i += 2 {
		in.Annotations["nginx.ingress.kubernetes.io/"+annotations[i]] = annotations[i+1]
	}
	return in
}

var root = []string{"/"}

// secured gives an Ingress a new P-256 certificate, and returns the Secret.
func secured(t *testing.T, ca pkitest.CA, in *networkingv1.Ingress) *corev1.Secret {
	t.Helper()
	in.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{in.Name}, SecretName: in.Name}}
	in.Annotations["nginx.ingress.kubernetes.io/ssl-redirect"] = "false"
	secret := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: meta(in.Name), Type: corev1.SecretTypeTLS, Data: map[string][]byte{}}
	folder := ca.Dir(in.Name)
	for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
		var err error
		secret.Data[key], err = os.ReadFile(filepath.Join(folder, key))
		check(t, err)
	}
	return secret
}

func manifest(t *testing.T, objects ...any) string {
	t.Helper()
	var text strings.Builder
	for _, object := range objects {
		data, err := yaml.Marshal(object)
		check(t, err)
		fmt.Fprintf(&text, "---\n%s", data)
	}
	return text.String()
}

// clientFor reaches one proxy, whatever the URL's host. It resumes no TLS session.
func clientFor(address string, keepAlive bool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: !keepAlive, MaxIdleConnsPerHost: 256,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}},
		DialContext: func(ctx context.Context, network, target string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(target)
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(address, port))
		},
	}}
}

// get asks for a host's path over one kept connection, and gives the body of a 200, or "".
func get(client *http.Client, port, host, path string) string {
	request, err := http.NewRequest(http.MethodGet, "http://proxy:"+port+path, nil)
	if err != nil {
		return ""
	}
	request.Host = host
	response, err := client.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return cmp.Or(string(body), "empty")
}
