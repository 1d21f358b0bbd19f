package cutover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// object adds an obstacle that Force overrides.
func (p *Plan) object(format string, args ...any) {
	if p.request.Force {
		p.warn(format, args...)
	} else {
		p.Obstacles = append(p.Obstacles, fmt.Sprintf(format, args...)+" (--force goes on regardless)")
	}
}

// checkKeepers looks for whatever would undo the switch, or delete the Service or the class with the old install.
func (p *Plan) checkKeepers(ctx context.Context) error {
	for _, owner := range p.service.OwnerReferences {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		name := strings.ToLower(kind.String())
		if kind == manifest.AKSFleet {
			p.object("AKS's operator owns the Service: it would put the selector back, and delete the Service with its resource. Stop it from making "+
				"that resource again, then run: kubectl delete %s %s --cascade=orphan", name, owner.Name)
		} else {
			p.object("the Service belongs to %s %s, which may put the selector back and would take the address with it when it is deleted; "+
				"run: kubectl delete %s %[2]s --namespace %[4]s --cascade=orphan", owner.Kind, owner.Name, name, p.Namespace)
		}
	}
	if release, kept := helmRelease(p.service); !kept {
		p.object(`Helm would delete the Service, and its address, with the release %s. Before the cut-over, upgrade the release with the `+
			`same chart version and --reuse-values --set 'controller.service.annotations.helm\.sh/resource-policy=keep'`, release)
	} else if release != "" {
		p.warn("an upgrade or rollback of the Helm release %s would put the selector back; from now on, only uninstall it", release)
	}
	for _, mark := range []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance", "helm.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/name"} {
		if name := p.service.Annotations[mark] + p.service.Labels[mark]; name != "" {
			p.warn("the Service is kept in step with Git (%s: %s); suspend that, or it will put the selector back", mark, name)
		}
	}

	var class networkingv1.IngressClass
	err := p.client.Get(ctx, client.ObjectKey{Name: p.resource.Class()}, &class)
	if apierrors.IsNotFound(err) {
		return nil // The fleet's own conditions tell of that.
	}
	if release, kept := helmRelease(&class); !kept {
		p.warn(`Helm would delete the IngressClass %s with the release %s; keep it with --set 'controller.ingressClassResource.annotations.helm\.sh/resource-policy=keep'`, class.Name, release)
	}
	return err
}

// helmRelease names the release that an object is part of, and says whether the object would outlive it.
func helmRelease(object client.Object) (release string, kept bool) {
	annotations := object.GetAnnotations()
	release = annotations["meta.helm.sh/release-name"]
	return release, release == "" || annotations["helm.sh/resource-policy"] == "keep"
}

// checkPods makes sure that there is something to switch to.
func (p *Plan) checkPods(ctx context.Context) error {
	if !p.movesTraffic() {
		return nil
	}
	leaving, err := p.readyPods(ctx, p.service)
	if err != nil {
		return err
	}
	coming, err := p.readyPods(ctx, p.wantService)
	switch {
	case err != nil:
		return err
	case len(coming) == 0:
		p.Obstacles = append(p.Obstacles, "no pod that would take the traffic is ready; start them first")
		return nil
	case len(coming) < len(leaving):
		p.warn("%d pods would take the traffic of %d, all at once; consider raising their minimum first", len(coming), len(leaving))
	}
	for _, port := range p.wantService.Spec.Ports {
		if port.TargetPort.Type == intstr.String && !hasPort(&coming[0], port.TargetPort.StrVal) {
			p.Obstacles = append(p.Obstacles, fmt.Sprintf("the pod %s has no port named %s for the Service's port %s", coming[0].Name, port.TargetPort.StrVal, portKey(port)))
		}
	}
	return nil
}

func hasPort(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.Name == name })
	})
}

func (p *Plan) readyPods(ctx context.Context, service *corev1.Service) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := p.client.List(ctx, &pods, client.InNamespace(p.Namespace), client.MatchingLabels(service.Spec.Selector))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	}), err
}
