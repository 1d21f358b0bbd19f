package migrate

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

const (
	ingressHostAnnotation = "kubernetes.azure.com/ingress-host"
	meshAnnotation        = "kubernetes.azure.com/use-osm-mtls"
)

// noteMesh names the objects for which AKS's operator does more than run a controller.
func (old *install) noteMesh(in Input) {
	var hosts, meshed []string
	for _, object := range append(in.All(manifest.Service), in.All(manifest.Ingress)...) {
		annotations := object.Value.(metav1.Object).GetAnnotations()
		inMesh := annotations[meshAnnotation] == "true"
		if object.GroupKind == manifest.Service && annotations[ingressHostAnnotation] != "" {
			hosts = append(hosts, object.String())
			inMesh = annotations["kubernetes.azure.com/insecure-disable-osm"] == ""
		}
		for key := range annotations {
			inMesh = inMesh || strings.HasPrefix(key, "openservicemesh.io/")
		}
		if inMesh {
			meshed = append(meshed, object.String())
		}
	}
	if hosts != nil {
		old.note(ingressHostAnnotation, "AKS generates an Ingress for %s, and Tidegate does not; keep each such Ingress as a manifest of your own, without its ownerReferences", some(hosts))
	}
	if meshed != nil {
		old.note("Open Service Mesh", "it is used by %s, and Tidegate does not configure it; keep each IngressBackend as a manifest of your own, "+
			"with the fleet's Service as its source, and keep the Secret of the mesh's client certificate", some(meshed))
	}
}

func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
