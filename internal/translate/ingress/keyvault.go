package ingress

import (
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// keyVaultSecret names the Secret that Tidegate fetches for an Ingress. It is empty if the Ingress asks for none.
func keyVaultSecret(obj *networkingv1.Ingress) string {
	if obj.Annotations[certificate.KeyVaultAnnotation] == "" {
		return ""
	}
	return certificate.KeyVaultName(obj.Name)
}

// checkKeyVault speaks for the Key Vault controller, which does not run unless the chart turns it on.
func (t *Translator) checkKeyVault(in *Ingress, objects object.Reader) {
	namespace, named := in.Object.Namespace, certificate.AKSPrefix+in.Object.Name
	if in.keyVault == "" || t.Options.AssumePresent || objects.Secret(namespace, in.keyVault) != nil {
		return
	}
	reason := "Secret " + named + " has not been fetched from Key Vault"
	if objects.Secret(namespace, named) != nil {
		reason = fmt.Sprintf("Tidegate has not fetched the certificate itself, so it depends on Secret %s, which AKS deletes or stops renewing once it no longer serves the Ingress", named)
	}
	in.report("metadata.annotations["+certificate.KeyVaultAnnotation+"]", problem.MissingObject, problem.Same, reason,
		"set the chart's keyVault.enabled, and see the events of the Ingress and of the pod "+in.keyVault)
}

// secretFor resolves a name in spec.tls. For the Ingress's own certificate from Key Vault, Tidegate's Secret comes before
// the one of AKS's name, which AKS may delete.
func (b *hostBuilder) secretFor(in *Ingress, written string) (string, *certificate.Leaf) {
	if in.keyVault != "" && written == certificate.AKSPrefix+in.Object.Name {
		return certificate.Prefer(b.objects, in.Object.Namespace, in.keyVault, written, b.name)
	}
	return written, b.objects.Leaf(in.Object.Namespace, written)
}
