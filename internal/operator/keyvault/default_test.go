package keyvault_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/operatortest"
)

func TestAFleetFetchesItsDefaultCertificateBesideAKS(t *testing.T) {
	const aksName = "keyvault-nginx-edge"
	setUp(t)
	a, feed := newAzure(t, aksNamespace), operatortest.FreeAddress(t)
	a.readers[aksIdentity] = true
	renewed, first := a.issue("wildcard"), a.issue("wildcard")
	class := providerClass(t, aksNamespace, aksName, "wildcard", aksIdentity)
	cluster.Create(t, class)
	cluster.Create(t, own(t, class, holder(t, class)))
	readAKSSecret := func() error {
		return cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(class), &corev1.Secret{})
	}
	a.until(readAKSSecret)

	resource, _, _ := newAKSController(t, "edge", "edge.example.com")
	patch(t, resource, `{"spec": {"defaultSSLCertificate": {"keyVaultURI": "https://v.vault.azure.net/certificates/wildcard"}}}`)
	startOperator(t, feed)
	pod := startProxy(t, resource, feed)
	pod.watch(t, "any.test", first, renewed)
	a.until(pod.serves("any.test", first))

	a.readers[ownIdentity] = true
	a.until(func() error {
		must(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(resource), resource))
		if !meta.IsStatusConditionTrue(resource.Status.Conditions, v1alpha1.ConditionKeyVaultReady) {
			return fmt.Errorf("the conditions are %v", resource.Status.Conditions)
		}
		return nil
	})
	must(t, cluster.Client.Delete(t.Context(), class))
	a.vault["wildcard"], a.readers[aksIdentity] = renewed, false
	a.until(pod.serves("any.test", renewed))
	if readAKSSecret() == nil {
		t.Error("a shadow fleet fills the Secret of AKS's default certificate")
	}

	patch(t, resource, `{"spec": {"shadow": false, "useExistingIngressClass": true}}`)
	a.until(readAKSSecret)
}
