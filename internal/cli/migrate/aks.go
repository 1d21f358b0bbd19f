package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/admit"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const (
	aksNamespace = "app-routing-system"
	// aksClass is the schema's default, and aksDefaultClass that of the resource that the add-on makes by itself.
	aksClass        = "nginx.approuting.kubernetes.azure.com"
	aksDefaultClass = "webapprouting.kubernetes.azure.com"
)

// aksConfig is what AKS writes into every controller's ConfigMap.
var aksConfig = map[string]string{
	"allow-snippet-annotations":       "true",
	"annotations-risk-level":          "Critical",
	"allow-cross-namespace-resources": "true",
	"annotation-value-word-blocklist": "load_module,lua_package,_by_lua,location,root,proxy_pass,serviceaccount,{,},'",
}

func fromAKS(in Input, object *manifest.Object) (*install, error) {
	old, err := admit.Fleet(object) // Tidegate's spec has all of AKS's fields.
	if err != nil {
		return nil, err
	}
	var state struct {
		Status struct {
			CollisionCount      json.Number
			ManagedResourceRefs []struct{ Kind, Namespace string }
		}
	}
	if err := object.Decode(&state); err != nil {
		return nil, err
	}
	namespace := cmp.Or(in.Namespace, aksNamespace)
	for _, ref := range state.Status.ManagedResourceRefs {
		if ref.Kind == manifest.Service.Kind {
			namespace = ref.Namespace
		}
	}
	f := newFleet("AKS's "+object.String(), object.Name, namespace, in.Shadow)
	*f.spec = old.Spec
	f.spec.Namespace, f.spec.Shadow, f.spec.Scaling.Mode = namespace, in.Shadow, ""
	f.spec.IngressClassName = cmp.Or(old.Spec.IngressClassName, aksClass)
	lowest, highest := old.Bounds()
	f.spec.Scaling.MinReplicas, f.spec.Scaling.MaxReplicas = &lowest, &highest
	f.spec.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("127Mi")}
	f.spec.Config = maps.Clone(aksConfig)

	service := fmt.Sprintf("%s-%s", old.Prefix(), cmp.Or(state.Status.CollisionCount, "0"))
	if object.Name == "default" && f.spec.IngressClassName == aksDefaultClass {
		service = old.Prefix()
	}
	if live := in.ConfigMap(namespace, service); live != nil {
		maps.Copy(f.spec.Config, live.Data) // People add keys that the add-on leaves alone.
	} else {
		f.note("ConfigMap "+namespace+"/"+service, "is not in the input, so keys that were added to it by hand are missing; include it, or read the cluster")
	}
	f.notCarried("pod placement", "AKS's pods prefer system nodes, tolerate CriticalAddonsOnly and are system-cluster-critical; set affinity, tolerations and priorityClassName if you want that")
	if certificate := f.spec.DefaultSSLCertificate; certificate != nil && certificate.KeyVaultURI != "" {
		f.note("defaultSSLCertificate.keyVaultURI", "needs keyVault.enabled in the Tidegate chart, and an identity that may read the vault")
	}
	aks := &install{Fleet: f, name: service, class: f.spec.IngressClassName, managed: true}
	aks.services = []*corev1.Service{cmp.Or(in.Service(namespace, service), aksService(service, &old.Spec))}
	if deployment := in.Get(manifest.Key{GroupKind: manifest.Deployment, Namespace: namespace, Name: service}); deployment != nil {
		var workload appsv1.Deployment
		err = deployment.Decode(&workload)
		aks.pod = workload.Spec.Template
	}
	return aks, err
}

// aksService is the one that AKS makes for a resource.
func aksService(name string, spec *v1alpha1.NginxIngressControllerSpec) *corev1.Service {
	service := &corev1.Service{Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal, LoadBalancerSourceRanges: spec.LoadBalancerSourceRanges,
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")}, {Name: "https", Port: 443, TargetPort: intstr.FromString("https")}},
	}}
	service.Name, service.Annotations = name, spec.LoadBalancerAnnotations
	if spec.HTTPDisabled {
		service.Spec.Ports = service.Spec.Ports[1:]
	}
	return service
}
