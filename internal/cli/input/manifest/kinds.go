package manifest

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that Tidegate's commands look for.
var (
	Ingress       = schema.GroupKind{Group: networkingv1.GroupName, Kind: "Ingress"}
	IngressClass  = schema.GroupKind{Group: networkingv1.GroupName, Kind: "IngressClass"}
	Service       = schema.GroupKind{Kind: "Service"}
	EndpointSlice = schema.GroupKind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}
	Secret        = schema.GroupKind{Kind: "Secret"}
	ConfigMap     = schema.GroupKind{Kind: "ConfigMap"}
	Namespace     = schema.GroupKind{Kind: "Namespace"}
	Deployment    = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	DaemonSet     = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Autoscaler    = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	Fleet         = schema.GroupKind{Group: "tidegate.dev", Kind: "NginxIngressController"}
	AKSFleet      = schema.GroupKind{Group: "approuting.kubernetes.azure.com", Kind: "NginxIngressController"}

	ServiceAccount     = schema.GroupKind{Kind: "ServiceAccount"}
	DisruptionBudget   = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	NetworkPolicy      = schema.GroupKind{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}
	ScaledObject       = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
	ExternalDNS        = schema.GroupKind{Group: AKSFleet.Group, Kind: "ExternalDNS"}
	ClusterExternalDNS = schema.GroupKind{Group: AKSFleet.Group, Kind: "ClusterExternalDNS"}
)

// typed has the kinds that get a Value. All are at version v1.
var typed = map[schema.GroupKind]func() metav1.Object{
	Ingress:       func() metav1.Object { return new(networkingv1.Ingress) },
	IngressClass:  func() metav1.Object { return new(networkingv1.IngressClass) },
	Service:       func() metav1.Object { return new(corev1.Service) },
	EndpointSlice: func() metav1.Object { return new(discoveryv1.EndpointSlice) },
	Secret:        func() metav1.Object { return new(corev1.Secret) },
	ConfigMap:     func() metav1.Object { return new(corev1.ConfigMap) },
	Namespace:     func() metav1.Object { return new(corev1.Namespace) },
}

// ClusterScoped reports whether the objects of one of those kinds have no namespace.
func ClusterScoped(kind schema.GroupKind) bool {
	return kind == IngressClass || kind == Namespace || kind == Fleet || kind == AKSFleet || kind == ClusterExternalDNS || kind == GatewayClass
}
