package check

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// AKS's operator acts on these annotations, and nothing takes its place.
const (
	hostAnnotation = "kubernetes.azure.com/ingress-host"
	meshAnnotation = "kubernetes.azure.com/use-osm-mtls"
)

// leftByAKS finds what AKS's operator does for an Ingress, and will stop doing.
func leftByAKS(set *manifest.Set, ingress *networkingv1.Ingress) (problems []problem.Problem) {
	if isFromService(set, ingress) {
		problems = append(problems, problem.Problem{
			Field: "metadata.ownerReferences", Cause: problem.NotSupported, Effect: problem.Same,
			Reason: fmt.Sprintf("AKS generated this Ingress from the annotation %s of the Service %s; without the add-on it is no longer updated from the Service, "+
				"and it is not recreated if it is deleted", hostAnnotation, ingress.Name),
			Fix: "remove that annotation and the Ingress's ownerReferences, and keep the Ingress with your own manifests",
		})
	}
	if text := ingress.Annotations[meshAnnotation]; text != "" && !strings.EqualFold(text, "false") {
		problems = append(problems, problem.Problem{
			Field: "metadata.annotations[" + meshAnnotation + "]", Cause: problem.NotSupported, Effect: problem.Unsupported,
			Reason: "Tidegate creates no IngressBackend for Open Service Mesh, and the one from AKS allows only AKS's controller, so the mesh may reject traffic from the fleet's pods",
			Fix:    "write an IngressBackend that allows the fleet's Service and the client certificate in proxy-ssl-secret, then remove the annotation",
		})
	}
	return problems
}

// isFromService reports whether AKS generated the Ingress from a Service. If the Service is not in the input, the Key Vault
// annotation tells, since AKS puts it on every such Ingress.
func isFromService(set *manifest.Set, ingress *networkingv1.Ingress) bool {
	if owner := metav1.GetControllerOf(ingress); owner == nil || owner.Kind != manifest.Service.Kind || owner.Name != ingress.Name {
		return false
	}
	if service := set.Service(ingress.Namespace, ingress.Name); service != nil {
		return service.Annotations[hostAnnotation] != ""
	}
	return ingress.Annotations[certificate.KeyVaultAnnotation] != ""
}

// unwrittenIngresses are those that AKS would make from the input's Services. Manifests in Git have only the Service.
func unwrittenIngresses(in preview.Input) (skipped []Skipped) {
	for _, obj := range in.All(manifest.Service) {
		asks := obj.Value.(*corev1.Service).Annotations[hostAnnotation] != ""
		if asks && in.Ingress(obj.Namespace, obj.Name) == nil && (in.Namespace == "" || obj.Namespace == in.Namespace) {
			skipped = append(skipped, Skipped{manifest.Ingress.Kind, obj.Namespace, obj.Name,
				fmt.Sprintf("only AKS generates it, from the annotation %s of %s; write the Ingress yourself", hostAnnotation, obj)})
		}
	}
	return skipped
}
