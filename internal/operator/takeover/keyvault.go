package takeover

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// mostNamed bounds the Ingresses that get a line each. With Key Vault off, all have the same problem.
const mostNamed = 10

// CheckKeyVault finds, as risks, the certificates that only AKS has fetched.
func CheckKeyVault(ctx context.Context, c client.Reader, resource *v1alpha1.NginxIngressController) (findings Findings, err error) {
	if ready := meta.FindStatusCondition(resource.Status.Conditions, v1alpha1.ConditionKeyVaultReady); ready != nil && ready.Status != metav1.ConditionTrue {
		findings.Risks = append(findings.Risks, "Tidegate has not fetched the fleet's default certificate from Key Vault: "+ready.Message)
	}
	var list networkingv1.IngressList
	denied := c.List(ctx, &list)
	if denied != nil && !apierrors.IsForbidden(denied) {
		return findings, denied
	}
	count := 0
	for _, ingress := range list.Items {
		complaint, err := unfetched(ctx, c, resource, &ingress)
		switch {
		case apierrors.IsForbidden(err):
			denied = err
		case err != nil:
			return findings, err
		case complaint != "":
			count++
			if count <= mostNamed {
				findings.Risks = append(findings.Risks, fmt.Sprintf("the Ingress %s/%s would lose its Key Vault certificate when AKS application routing is removed, since Tidegate's own Secret %s; "+
					"set the chart's keyVault values, with the namespace in secretNamespaces if that is set, and see: kubectl describe ingress %[2]s --namespace %[1]s",
					ingress.Namespace, ingress.Name, complaint))
			}
		}
	}
	if count > mostNamed {
		findings.Risks = append(findings.Risks, fmt.Sprintf("%d more Ingresses would lose their Key Vault certificates; tidegate check lists them", count-mostNamed))
	}
	if denied != nil {
		findings.Warnings = append(findings.Warnings, fmt.Sprintf("it is not known whether Tidegate has fetched every certificate that Ingresses name in Key Vault: %v", denied))
	}
	return findings, nil
}

// unfetched says what is wrong with Tidegate's Secret, if the Ingress is the fleet's and needs one.
func unfetched(ctx context.Context, c client.Reader, resource *v1alpha1.NginxIngressController, ingress *networkingv1.Ingress) (string, error) {
	rule, _ := selection.For(resource, false) // A bad selector takes no namespace, and has its own condition.
	if ingress.Annotations[certificate.KeyVaultAnnotation] == "" || ingress.DeletionTimestamp != nil || !rule.Names(ingress) {
		return "", nil
	}
	if rule.Namespaces != nil {
		var namespace corev1.Namespace
		if err := c.Get(ctx, client.ObjectKey{Name: ingress.Namespace}, &namespace); err != nil || !rule.Takes(ingress, namespace.Labels) {
			return "", err
		}
	}
	name, secret := certificate.KeyVaultName(ingress.Name), &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: ingress.Namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		secret = nil
	} else if err != nil {
		return "", err
	}
	if leaf := certificate.ReadLeaf(secret); leaf == nil || leaf.Err != nil {
		return name + " " + leaf.Complaint(), nil
	}
	return "", nil
}
