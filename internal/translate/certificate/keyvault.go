package certificate

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const (
	// KeyVaultAnnotation has the URI of an Ingress's certificate in Azure Key Vault.
	KeyVaultAnnotation = "kubernetes.azure.com/tls-cert-keyvault-uri"
	// AKSPrefix starts the name of all that AKS's operator makes for a certificate. The Ingress's name follows.
	AKSPrefix = "keyvault-"
	// OwnPrefix starts the names that Tidegate uses instead.
	OwnPrefix = "tidegate-"
)

// KeyVaultName names the Secret into which Tidegate fetches an Ingress's certificate, and the objects that do it.
func KeyVaultName(ingress string) string {
	// A pod's name keeps 58 characters of "DEPLOYMENT-HASH-", with a hash of up to 10, and has to show whose it is.
	const longest = 46
	name := OwnPrefix + "kv-" + ingress
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(ingress))
	hash := fmt.Sprintf("-%x", sum[:5])
	return strings.TrimRight(name[:longest-len(hash)], ".-") + hash
}

// Prefer gives the name and the leaf of the first of two Secrets, unless the second is more fit to serve. It reads the
// second only if it has to, so that no copy is kept of a Secret that nothing depends on. An empty host stands for any.
func Prefer(objects Reader, namespace, first, second, host string) (string, *Leaf) {
	const useless, kept, good = 0, 1, 2
	fitness := func(leaf *Leaf) int {
		switch {
		case leaf == nil || leaf.Err != nil || host != "" && !leaf.Covers(host):
			return useless
		case leaf.Lost != "":
			return kept
		default:
			return good
		}
	}
	leaf := objects.Leaf(namespace, first)
	if fitness(leaf) == good {
		return first, leaf
	}
	// If neither exists, the complaint is about the second, whose name the user knows.
	if other := objects.Leaf(namespace, second); leaf == nil || fitness(other) > fitness(leaf) {
		return second, other
	}
	return first, leaf
}

// ServiceAccountOption names, beside KeyVaultAnnotation in a listener's tls.options, the identity that fetches the certificate.
const ServiceAccountOption = "kubernetes.azure.com/tls-cert-service-account"

// ListenerKeyVaultName is KeyVaultName for a listener of a Gateway or a ListenerSet.
func ListenerKeyVaultName(kind, parent, listener string) string {
	sum := sha256.Sum256([]byte(kind + "/" + parent + "/" + listener))
	return fmt.Sprintf("%skvl-%s-%x", OwnPrefix, strings.TrimRight(fmt.Sprintf("%.20s", parent), ".-"), sum[:6])
}
