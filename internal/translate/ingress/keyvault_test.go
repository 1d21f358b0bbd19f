package ingress_test

import (
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/problem"
)

const (
	ownSecret = "a/tidegate-kv-shop"
	aksSecret = "a/keyvault-shop"
)

// fromKeyVault makes an Ingress for shop.test that names the Secret keyvault-shop.
func fromKeyVault(key string, day int, hosts ...string) *networkingv1.Ingress {
	in := makeIngress(key, day, nil, "shop.test/"+key)
	in.Annotations = set{certificate.KeyVaultAnnotation: "https://v.vault.azure.net/certificates/c"}
	in.Spec.TLS = []networkingv1.IngressTLS{{Hosts: hosts, SecretName: "keyvault-shop"}}
	return in
}

func TestTidegatesKeyVaultSecretComesBeforeAKSs(t *testing.T) {
	for _, hosts := range [][]string{{"shop.test"}, nil} {
		f, shop := newFixture(t), fromKeyVault("a/shop", 1, hosts...)
		served := func() string { return f.translate(shop).host("shop.test").TLS.Certificate }
		equal(t, served(), "")
		f.wantProblem("a/shop", problem.Same, "keyvault-shop has not been fetched from Key Vault")

		f.SetCertificate(aksSecret, "shop.test")
		equal(t, served(), aksSecret)
		f.wantProblem("a/shop", problem.Same, "depends on Secret keyvault-shop")
		f.SetCertificate(ownSecret, "other.test")
		equal(t, served(), aksSecret)
		delete(f.SetCertificate(ownSecret, "shop.test").Data, "tls.key")
		equal(t, served(), aksSecret)

		f.SetCertificate(ownSecret, "shop.test")
		equal(t, served(), ownSecret)
		delete(f.Secrets, aksSecret)
		equal(t, served(), ownSecret)
		equal(t, f.problems("a/shop"), nil)
	}
}

func TestAKeyVaultSecretIsOnlyItsIngresss(t *testing.T) {
	f := newFixture(t)
	f.SetCertificate(ownSecret, "shop.test")
	f.SetCertificate("a/tidegate-kv-blog", "shop.test")
	withdrawn := fromKeyVault("a/shop", 1)
	withdrawn.Annotations = nil
	for _, in := range []*networkingv1.Ingress{withdrawn, fromKeyVault("a/blog", 1), fromKeyVault("b/shop", 1)} {
		equal(t, f.translate(in).host("shop.test").TLS.Certificate, "")
	}

	// Naming the same Secret as the host's oldest Ingress is no conflict, whichever one is served for it.
	second := fromKeyVault("a/second", 2, "shop.test")
	second.Annotations = nil
	equal(t, f.translate(fromKeyVault("a/shop", 1), second).problems("a/second"), nil)
}

func TestKeyVaultNamesAreShortValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for length := 1; length < 250; length++ {
		name := certificate.KeyVaultName(strings.Repeat("a", length) + ".b")
		if seen[name] || len(name) > 46 || validation.IsDNS1123Subdomain(name) != nil {
			t.Errorf("got %s", name)
		}
		seen[name] = true
	}
}

func TestADefaultCertificateFallsBackOnAKSs(t *testing.T) {
	const own, theirs = "a/tidegate-keyvault-nginx-public", "a/keyvault-nginx-public"
	f := newFixture(t)
	f.options.DefaultCertificate = &v1alpha1.ObjectReference{Namespace: "a", Name: "tidegate-keyvault-nginx-public"}
	f.SetCertificate(theirs)
	equal(t, f.translate().settings().DefaultCertificate, "")
	f.fleet.Spec.DefaultSSLCertificate = &v1alpha1.DefaultSSLCertificate{KeyVaultURI: "https://v.vault.azure.net/certificates/c"}
	equal(t, f.translate().settings().DefaultCertificate, theirs)
	f.SetCertificate(own)
	equal(t, f.translate().settings().DefaultCertificate, own)
}
