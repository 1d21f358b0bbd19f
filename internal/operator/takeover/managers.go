package takeover

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

const aksGroup = "approuting.kubernetes.azure.com"

// checkManagers looks for whatever would undo the switch, or delete the Service with the old install.
func (s *Switch) checkManagers(resource *v1alpha1.NginxIngressController) {
	service := s.From
	if fleet.Owns(resource, service) {
		return
	}
	for _, owner := range service.OwnerReferences {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		if name := strings.ToLower(kind.String()); kind.Group == aksGroup {
			add(&s.Risks, "AKS's operator owns the Service: it would put the selector back, and delete the Service with its resource. Stop it from making "+
				"that resource again, then run: kubectl delete %s %s --cascade=orphan", name, owner.Name)
		} else {
			add(&s.Risks, "the Service belongs to %s %s, which may put the selector back and would take the address with it when it is deleted; "+
				"run: kubectl delete %s %[2]s --namespace %[4]s --cascade=orphan", owner.Kind, owner.Name, name, service.Namespace)
		}
	}
	values := "controller.service.annotations"
	if strings.HasSuffix(service.Name, "-internal") {
		values = "controller.service.internal.annotations"
	}
	if release, kept := HelmRelease(service); !kept {
		add(&s.Risks, `Helm would delete the Service %s, and its address, with the release %s. Before the cut-over, upgrade the release with the `+
			`same chart version and --reuse-values --set '%s.helm\.sh/resource-policy=keep'`, service.Name, release, values)
	} else if release != "" {
		add(&s.Warnings, "an upgrade or rollback of the Helm release %s would restore the old selector, or merge it with the fleet's so that no pod matches, unless the release's values disable the Service", release)
	}

	mark := func(key string) string { return service.Annotations[key] + service.Labels[key] }
	argo, flux := mark("argocd.argoproj.io/tracking-id")+mark("argocd.argoproj.io/instance"), mark("kustomize.toolkit.fluxcd.io/name")
	switch {
	case argo != "" && !strings.Contains(mark("argocd.argoproj.io/sync-options"), "Prune=false"):
		add(&s.Risks, "Argo CD would prune the Service %s with the old install; in Git, annotate it argocd.argoproj.io/sync-options: Prune=false,Delete=false", service.Name)
	case flux != "" && !strings.EqualFold(mark("kustomize.toolkit.fluxcd.io/prune"), "disabled"):
		add(&s.Risks, "Flux would prune the Service %s with the old install; in Git, annotate it kustomize.toolkit.fluxcd.io/prune: disabled", service.Name)
	}
	if argo+flux+mark("helm.toolkit.fluxcd.io/name") != "" {
		add(&s.Warnings, "Argo CD or Flux syncs the Service from Git and would restore the old selector; remove the Service from the old install in Git, or suspend the sync")
	}
}

// HelmRelease names the release that an object is part of, and says whether the object would outlive it.
func HelmRelease(object metav1.Object) (release string, kept bool) {
	annotations := object.GetAnnotations()
	release = annotations["meta.helm.sh/release-name"]
	return release, release == "" || annotations["helm.sh/resource-policy"] == "keep"
}
