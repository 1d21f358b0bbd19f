package fleet

import (
	"fmt"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// The ways in which the driver signs in to Key Vault.
const (
	ManagedIdentity  = "managed"
	WorkloadIdentity = "workload"
)

const (
	// KeyVaultLabel is on the objects and the pod that fetch one certificate.
	KeyVaultLabel = "tidegate.dev/key-vault"
	// ClientIDAnnotation names the Azure identity of a ServiceAccount.
	ClientIDAnnotation = "azure.workload.identity/client-id"
	// AnyKeyVaultURI stands in for a certificate where only the kinds and names of its objects matter.
	AnyKeyVaultURI = "https://any.vault.azure.net/certificates/any"
)

// SecretProviderClass is the kind through which the Secrets Store CSI driver is told what to fetch.
var SecretProviderClass = schema.GroupVersionKind{Group: "secrets-store.csi.x-k8s.io", Version: "v1", Kind: "SecretProviderClass"}

// KeyVault says who fetches certificates from Azure Key Vault.
type KeyVault struct {
	Enabled  bool
	TenantID string
	// Identity is ManagedIdentity or WorkloadIdentity, and ClientID says which one.
	Identity, ClientID string
	// Image is that of the idle pod which keeps a certificate mounted: the driver syncs a Secret only meanwhile.
	Image string
}

// KeyVaultObjects returns the objects that fetch the fleet's default certificate, if that is in Key Vault. A pod of
// their own mounts it, so that a change of certificate restarts no proxy.
func KeyVaultObjects(fleet *v1alpha1.NginxIngressController, installation Installation) ([]Object, error) {
	certificate := fleet.Spec.DefaultSSLCertificate
	if certificate == nil || certificate.KeyVaultURI == "" {
		return nil, nil
	}
	b := builder{fleet, installation}
	f := fetch{KeyVault: installation.KeyVault, meta: b.meta(DefaultCertificate(fleet, installation.Namespace).Name), pod: b.placedPod()}
	f.pod.ServiceAccountName = f.meta.Name
	objects, err := f.objects(certificate.KeyVaultURI)
	if err != nil {
		return nil, err
	}
	account := serviceAccount(f.meta)
	account.Labels = merge(account.Labels, describe("key-vault"))
	if f.Identity == WorkloadIdentity {
		account.Annotations = map[string]string{ClientIDAnnotation: f.ClientID}
	}
	return append([]Object{account}, objects...), nil
}

// IngressKeyVaultName names the Secret of an Ingress's certificate, as on AKS, and the objects that fetch it.
func IngressKeyVaultName(ingress string) string {
	const longest = 253
	name := "keyvault-" + ingress
	if len(name) > longest {
		return shorten(name)
	}
	return name
}

// IngressKeyVaultObjects returns the objects that fetch a certificate for an Ingress: with the workload identity of
// account, or if that is nil, with the installation's managed identity.
func IngressKeyVaultObjects(ingress *networkingv1.Ingress, uri string, account *corev1.ServiceAccount, vault KeyVault) ([]Object, error) {
	f := fetch{KeyVault: vault, pod: restrictedPod(), meta: metav1.ObjectMeta{
		Name:            IngressKeyVaultName(ingress.Name),
		Namespace:       ingress.Namespace,
		OwnerReferences: ownedBy(ingress, networkingv1.SchemeGroupVersion.WithKind("Ingress")),
	}}
	if account != nil {
		f.Identity, f.ClientID, f.pod.ServiceAccountName = WorkloadIdentity, account.Annotations[ClientIDAnnotation], account.Name
	}
	return f.objects(uri)
}

// fetch is one certificate's way from Key Vault into the Secret that meta names.
type fetch struct {
	KeyVault
	meta metav1.ObjectMeta
	pod  corev1.PodSpec
}

// vaultURI is also the rule on defaultSSLCertificate.keyVaultURI.
var vaultURI = regexp.MustCompile(`^https://([-a-zA-Z0-9]+)((?:\.[-a-zA-Z0-9]+)+)(?::443)?/(?:certificates|secrets)/([-a-zA-Z0-9]+)(?:/([a-zA-Z0-9]+))?/?$`)

// clouds has the Azure clouds, by their vaults' domain, that are not the provider's default.
var clouds = map[string]string{".vault.azure.cn": "AzureChinaCloud", ".vault.usgovcloudapi.net": "AzureUSGovernmentCloud"}

func (f fetch) objects(uri string) ([]Object, error) {
	parts := vaultURI.FindStringSubmatch(uri)
	if parts == nil {
		return nil, fmt.Errorf("%q is not a certificate in Key Vault; write https://VAULT.vault.azure.net/certificates/NAME, with /VERSION to pin one", uri)
	}
	vault, domain, name, version := parts[1], parts[2], parts[3], parts[4]
	// Only the object type "secret" has a certificate's key too.
	parameters := map[string]any{
		"keyvaultName": vault,
		"tenantId":     f.TenantID,
		"objects":      fmt.Sprintf("array:\n  - |\n    objectName: %q\n    objectType: secret\n    objectVersion: %q\n", name, version),
	}
	if cloud, ok := clouds[strings.ToLower(domain)]; ok {
		parameters["cloudName"] = cloud
	}
	if f.Identity == WorkloadIdentity {
		parameters["clientID"] = f.ClientID
	} else {
		parameters["useVMManagedIdentity"], parameters["userAssignedIdentityID"] = "true", f.ClientID
	}
	class := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"provider":   "azure",
		"parameters": parameters,
		"secretObjects": []any{map[string]any{
			"secretName": f.meta.Name,
			"type":       string(corev1.SecretTypeTLS),
			"data": []any{
				map[string]any{"objectName": name, "key": corev1.TLSPrivateKeyKey},
				map[string]any{"objectName": name, "key": corev1.TLSCertKey},
			},
		}},
	}}}
	holder := f.holder(uri)
	class.SetGroupVersionKind(SecretProviderClass)
	class.SetName(holder.Name)
	class.SetNamespace(holder.Namespace)
	class.SetLabels(holder.Labels)
	class.SetOwnerReferences(holder.OwnerReferences)
	return []Object{class, holder}, nil
}

// holder keeps the certificate mounted. Its pod lacks the fleet's label, which would bring it traffic.
func (f fetch) holder(uri string) *appsv1.Deployment {
	selector := map[string]string{KeyVaultLabel: shorten(f.meta.Name)}
	labels := merge(describe("key-vault"), selector)
	f.meta.Labels = merge(f.meta.Labels, labels, map[string]string{ManagedByLabel: ManagedBy})
	f.pod.Containers = []corev1.Container{{
		Name:  "hold",
		Image: f.Image,
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m"), corev1.ResourceMemory: resource.MustParse("8Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m"), corev1.ResourceMemory: resource.MustParse("24Mi")},
		},
		SecurityContext: restrictedContainer(),
		VolumeMounts:    []corev1.VolumeMount{{Name: "certificate", MountPath: "/mnt/secrets", ReadOnly: true}},
	}}
	f.pod.Volumes = []corev1.Volume{{Name: "certificate", VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
		Driver:           "secrets-store.csi.k8s.io",
		ReadOnly:         new(true),
		VolumeAttributes: map[string]string{"secretProviderClass": f.meta.Name},
	}}}}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: f.meta,
		Spec: appsv1.DeploymentSpec{
			Selector:             &metav1.LabelSelector{MatchLabels: selector},
			RevisionHistoryLimit: new(int32(2)),
			Template: corev1.PodTemplateSpec{
				// The driver reads its class when it mounts, so a change has to bring a new pod.
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{
					"tidegate.dev/key-vault-uri":       uri,
					"tidegate.dev/key-vault-client-id": f.ClientID,
				}},
				Spec: f.pod,
			},
		},
	}
}
