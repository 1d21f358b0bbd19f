package operator_test

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
)

const (
	tlsCert  = "kubernetes.azure.com/tls-cert-"
	vaultURI = "https://shop.vault.azure.net/certificates/wildcard"
)

func testKeyVault(t *testing.T, team string) {
	ingress := func(name, class string, annotations map[string]string) *networkingv1.Ingress {
		object := &networkingv1.Ingress{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: team, Annotations: annotations},
			Spec:       networkingv1.IngressSpec{IngressClassName: &class, Rules: []networkingv1.IngressRule{{Host: "a.test"}, {}, {Host: "b.test"}}},
		}
		cluster.Create(t, object)
		return object
	}
	resource := newFleet(t, "vault", "defaultSSLCertificate: {keyVaultURI: '"+vaultURI+"'}")
	ingress("foreign", "other", map[string]string{tlsCert + "keyvault-uri": vaultURI})
	shop := ingress("shop", "vault", map[string]string{tlsCert + "keyvault-uri": vaultURI, tlsCert + "keyvault-managed": "true"})

	// The fleet runs without the driver, and says what it lacks.
	awaitCondition(t, "vault", "KeyVaultReady", "False DriverNotInstalled")
	awaitEvent(t, shop, "KeyVaultDriverMissing")
	proxies := get[appsv1.Deployment](t, system, "nginx-vault")

	cluster.Install(t, operatortest.SecretProviderClasses)
	awaitCondition(t, "vault", "KeyVaultReady", "Unknown CertificatePending")
	class := awaitProviderClass(t, system, "keyvault-nginx-vault", "shop tenant true client ")
	holder := get[appsv1.Deployment](t, system, "keyvault-nginx-vault")
	edit(t, holder, fmt.Sprintf("status: {observedGeneration: %d, replicas: 1, readyReplicas: 1, availableReplicas: 1}", holder.Generation))
	awaitCondition(t, "vault", "KeyVaultReady", "True CertificateMounted")
	must(t, cluster.Client.Delete(t.Context(), class))
	awaitProviderClass(t, system, "keyvault-nginx-vault", "shop tenant true client ")

	awaitProviderClass(t, team, "keyvault-shop", "shop tenant true client ")
	await(t, team, "shop", func(live *networkingv1.Ingress) error {
		return want("spec.tls", live.Spec.TLS, "[{[a.test b.test] keyvault-shop}]")
	})
	must(t, want("being the Ingress's", metav1.IsControlledBy(get[appsv1.Deployment](t, team, "keyvault-shop"), shop), true))

	cluster.Create(t, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "reader", Namespace: team, Annotations: map[string]string{fleet.ClientIDAnnotation: "own"}}})
	edit(t, shop, "metadata: {annotations: {"+tlsCert+"service-account: reader}}")
	awaitProviderClass(t, team, "keyvault-shop", "shop tenant   own")
	await(t, team, "keyvault-shop", func(live *appsv1.Deployment) error {
		return want("the ServiceAccount", live.Spec.Template.Spec.ServiceAccountName, "reader")
	})

	awaitEvent(t, ingress("typo", "vault", map[string]string{tlsCert + "keyvault-uri": vaultURI + "\n objectType: key"}), "KeyVaultFailed")
	awaitEvent(t, ingress("nobody", "vault", map[string]string{tlsCert + "keyvault-uri": vaultURI, tlsCert + "service-account": "absent"}), "KeyVaultFailed")

	// What AKS's operator made for an Ingress is not taken, though that Ingress owns it.
	moved := ingress("moved", "vault", nil)
	theirs, _ := providerClass(t, team, "keyvault-moved")
	theirs.SetName("keyvault-moved")
	theirs.SetNamespace(team)
	theirs.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(moved, networkingv1.SchemeGroupVersion.WithKind("Ingress"))})
	cluster.Create(t, theirs)
	edit(t, moved, "metadata: {annotations: {"+tlsCert+"keyvault-uri: '"+vaultURI+"'}}")
	awaitEvent(t, moved, "KeyVaultFailed")
	must(t, want("their class's version", awaitProviderClass(t, team, "keyvault-moved", "    ").GetResourceVersion(), theirs.GetResourceVersion()))

	edit(t, shop, "metadata: {annotations: null}")
	edit(t, resource, "spec: {defaultSSLCertificate: null}")
	for name, namespace := range map[string]string{"shop": team, "typo": team, "nobody": team, "foreign": team, "nginx-vault": system} {
		operatortest.Eventually(t, func() error {
			_, err := providerClass(t, namespace, "keyvault-"+name)
			return errors.Join(want(name+"'s class being gone", apierrors.IsNotFound(err), true), absent[appsv1.Deployment](t, namespace, "keyvault-"+name))
		})
	}
	must(t, want("the proxies' generation", get[appsv1.Deployment](t, system, "nginx-vault").Generation, proxies.Generation))
}

func providerClass(t *testing.T, namespace, name string) (*unstructured.Unstructured, error) {
	class := &unstructured.Unstructured{}
	class.SetGroupVersionKind(fleet.SecretProviderClass)
	return class, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, class)
}

// awaitProviderClass waits for the vault, the tenant, the managed identity's switch and ID, and the workload identity.
func awaitProviderClass(t *testing.T, namespace, name, expected string) (class *unstructured.Unstructured) {
	t.Helper()
	operatortest.Eventually(t, func() (err error) {
		if class, err = providerClass(t, namespace, name); err != nil {
			return err
		}
		p, _, err := unstructured.NestedStringMap(class.Object, "spec", "parameters")
		got := fmt.Sprintf("%s %s %s %s %s", p["keyvaultName"], p["tenantId"], p["useVMManagedIdentity"], p["userAssignedIdentityID"], p["clientID"])
		return errors.Join(err, want("the parameters", got, expected))
	})
	return class
}
