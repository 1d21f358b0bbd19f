package fleet

import (
	"bytes"
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// Object is a Kubernetes object that knows its kind.
type Object interface {
	metav1.Object
	runtime.Object
}

// Installation is what all the fleets of one operator share.
type Installation struct {
	// Namespace is the operator's.
	Namespace string
	// Image and ImagePullSecrets are those of fleets that name none.
	Image            string
	ImagePullSecrets []string
	ImagePullPolicy  string
	KeyVault         KeyVault
	// Cloud is that of the nodes, or empty.
	Cloud v1alpha1.Cloud
}

// Objects returns the objects of a fleet, each after those it needs. services are those that exist in its namespace, by
// name. The feed's Secret has no data, which is the caller's to add. The objects for Key Vault come from KeyVaultObjects.
//
// An error is a Problem. The objects then have the right kinds and names, but pods and Services are not as the spec means them.
func Objects(resource *v1alpha1.NginxIngressController, installation Installation, services map[string]*corev1.Service) ([]Object, error) {
	b := builder{resource, installation}
	template, err := b.template()
	var objects []Object
	if resource.OwnsClass() && !resource.Spec.OfOneGateway() {
		for _, name := range append([]string{resource.Class()}, resource.AdditionalClasses()...) {
			objects = append(objects, b.ingressClass(name))
		}
	}
	account := serviceAccount(b.meta(Name(resource)))
	account.Annotations = b.annotated(resource.Spec.ServiceAccountAnnotations)
	objects = append(objects, account, b.feedSecret())
	if resource.Spec.NetworkPolicy.Enabled {
		objects = append(objects, b.networkPolicy(&template.Spec))
	}
	for _, service := range append(b.services(services), b.podsService()) {
		objects = append(objects, service)
	}
	err = cmp.Or(err, b.checkServices(&template.Spec))
	if resource.Spec.Workload == v1alpha1.WorkloadDaemonSet {
		return append(objects, b.daemonSet(template)), err
	}
	objects = append(objects, b.deployment(template))
	if resource.Autoscaled() {
		objects = append(objects, b.autoscaler())
	}
	if budget := b.disruptionBudget(); budget != nil {
		objects = append(objects, budget)
	}
	if resource.Spec.Scaling.SparePods > 0 {
		objects = append(objects, b.spares(&template.Spec))
	}
	return objects, err
}

// Content returns an object as it is applied or printed: without a status.
func Content(object Object) (map[string]any, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	delete(content, "status")
	return content, err
}

// YAML returns objects as one document each.
func YAML(objects []Object) ([]byte, error) {
	var documents [][]byte
	for _, object := range objects {
		content, err := Content(object)
		if err != nil {
			return nil, err
		}
		document, err := yaml.Marshal(content)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

type builder struct {
	resource     *v1alpha1.NginxIngressController
	installation Installation
}

func (b builder) namespace() string { return Namespace(b.resource, b.installation.Namespace) }

func (b builder) meta(name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: name, Namespace: b.namespace(), Labels: merge(b.gateway().Labels, describe("proxy"), Labels(b.resource))}
	if b.resource.UID != "" {
		meta.OwnerReferences = Owner(b.resource)
	}
	return meta
}

func (b builder) gateway() v1alpha1.Gateway {
	return ptr.Deref(b.resource.Spec.Gateway, v1alpha1.Gateway{})
}

// annotated lays an object's own annotations over those of spec.gateway, in a new map.
func (b builder) annotated(own map[string]string) map[string]string {
	if len(b.gateway().Annotations) == 0 {
		return maps.Clone(own)
	}
	return merge(b.gateway().Annotations, own)
}

// Labels mark an object as the fleet's.
func Labels(resource *v1alpha1.NginxIngressController) map[string]string {
	return merge(Selector(resource), map[string]string{ManagedByLabel: ManagedBy})
}

// Owner makes the resource the controller of an object.
func Owner(resource *v1alpha1.NginxIngressController) []metav1.OwnerReference {
	return ownedBy(resource, v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
}

// describe gives the labels by which the chart and people tell Tidegate's parts apart.
func describe(component string) map[string]string {
	return map[string]string{"app.kubernetes.io/name": "tidegate", "app.kubernetes.io/component": component}
}

// ownedBy does not block the owner's deletion, which some clusters allow only to those who may set its finalizers.
func ownedBy(owner metav1.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	reference := metav1.NewControllerRef(owner, kind)
	reference.BlockOwnerDeletion = nil
	return []metav1.OwnerReference{*reference}
}

// merge returns a new map, in which later entries win.
func merge(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func (b builder) ingressClass(name string) *networkingv1.IngressClass {
	class := &networkingv1.IngressClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "IngressClass"},
		ObjectMeta: b.meta(name),
		Spec:       networkingv1.IngressClassSpec{Controller: Controller},
	}
	class.Namespace = ""
	if b.resource.Spec.DefaultIngressClass && name == b.resource.Class() {
		class.Annotations = map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"}
	}
	return class
}

func serviceAccount(meta metav1.ObjectMeta) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{
		TypeMeta:                     metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta:                   meta,
		AutomountServiceAccountToken: new(false),
	}
}

// feedSecret is not of type kubernetes.io/tls, so that it is a valid object before it has data.
func (b builder) feedSecret() *corev1.Secret {
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: b.meta(FeedSecretName(b.resource)),
		Type:       corev1.SecretTypeOpaque,
	}
}
