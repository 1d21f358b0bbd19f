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
	"tidegate.dev/tidegate/internal/translate/certificate"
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
	// AnyKeyVaultURI is a placeholder, for when only the kinds and names of a certificate's objects matter.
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
	asked := fleet.Spec.DefaultSSLCertificate
	if asked == nil || asked.KeyVaultURI == "" {
		return nil, nil
	}
	b, name := builder{fleet, installation}, certificate.AKSPrefix+Name(fleet)
	f := fetch{KeyVault: installation.KeyVault, meta: b.meta(DefaultCertificate(fleet, installation.Namespace).Name), pod: b.placedPod()}
	// AKS's resource may have another certificate under that name, so it is written only once the fleet has taken its place.
	if f.meta.Name != name && !fleet.InShadow() {
		f.alias = name
	}
	f.pod.ServiceAccountName = name
	holder, class, err := f.objects(asked.KeyVaultURI)
	if err != nil {
		return nil, err
	}
	account := serviceAccount(b.meta(name))
	account.Labels = merge(account.Labels, describe("key-vault"))
	if f.Identity == WorkloadIdentity {
		account.Annotations = map[string]string{ClientIDAnnotation: f.ClientID}
	}
	// AKS's operator takes a class whose owner has its resource's kind and name for its own, and applies a Deployment of
	// the class's name. If the holder is there first, the API server rejects that for having two controllers.
	return []Object{account, holder, class}, nil
}

// IngressKeyVaultName is the name by which spec.tls asks for an Ingress's certificate, as on AKS.
func IngressKeyVaultName(ingress string) string {
	const longest = 253
	name := certificate.AKSPrefix + ingress
	if len(name) > longest {
		return shorten(name)
	}
	return name
}

// IngressKeyVaultObjects returns the objects that fetch a certificate for an Ingress: with the workload identity of
// account, or if that is nil, with the installation's managed identity. The class's owner is the holder, whose UID is the
// caller's to add: AKS's operator makes a pod of its own for every class that an Ingress owns.
func IngressKeyVaultObjects(ingress *networkingv1.Ingress, account *corev1.ServiceAccount, vault KeyVault) (holder, class Object, err error) {
	f := fetch{KeyVault: vault, alias: IngressKeyVaultName(ingress.Name), pod: restrictedPod(), meta: metav1.ObjectMeta{
		Name:            certificate.KeyVaultName(ingress.Name),
		Namespace:       ingress.Namespace,
		OwnerReferences: ownedBy(ingress, networkingv1.SchemeGroupVersion.WithKind("Ingress")),
	}}
	if account != nil {
		f.useWorkloadIdentity(account)
	}
	return f.objectsOwnedByHolder(ingress.Annotations[certificate.KeyVaultAnnotation])
}

// ListenerKeyVaultObjects is IngressKeyVaultObjects for a listener of a Gateway or a ListenerSet, which has to have an account.
func ListenerKeyVaultObjects(parent Object, listener, uri string, account *corev1.ServiceAccount, vault KeyVault) (holder, class Object, err error) {
	kind := parent.GetObjectKind().GroupVersionKind()
	f := fetch{KeyVault: vault, pod: restrictedPod(), meta: metav1.ObjectMeta{
		Name: certificate.ListenerKeyVaultName(kind.Kind, parent.GetName(), listener), Namespace: parent.GetNamespace(), OwnerReferences: ownedBy(parent, kind),
	}}
	f.useWorkloadIdentity(account)
	return f.objectsOwnedByHolder(uri)
}

// fetch is one certificate's way from Key Vault into the Secret that meta names.
type fetch struct {
	KeyVault
	meta metav1.ObjectMeta
	pod  corev1.PodSpec
	// alias names a second Secret for the same certificate, or is empty. If AKS has fetched one of that name, the driver
	// adds the holder's ReplicaSet to its owners, so that it outlasts AKS's objects for whoever still reads it.
	alias string
}

func (f *fetch) useWorkloadIdentity(account *corev1.ServiceAccount) {
	f.Identity = WorkloadIdentity
	f.ClientID = account.Annotations[ClientIDAnnotation]
	f.pod.ServiceAccountName = account.Name
}

// objectsOwnedByHolder makes the holder the owner of the SecretProviderClass.
func (f fetch) objectsOwnedByHolder(uri string) (holder, class Object, err error) {
	holder, class, err = f.objects(uri)
	if err == nil {
		class.SetOwnerReferences(ownedBy(holder, holder.GetObjectKind().GroupVersionKind()))
	}
	return holder, class, err
}

// vaultURI is also the rule on defaultSSLCertificate.keyVaultURI.
var vaultURI = regexp.MustCompile(`^https://([-a-zA-Z0-9]+)((?:\.[-a-zA-Z0-9]+)+)(?::443)?/(?:certificates|secrets)/([-a-zA-Z0-9]+)(?:/([a-zA-Z0-9]+))?/?$`)

// clouds has the Azure clouds, by their vaults' domain, that are not the provider's default.
var clouds = map[string]string{".vault.azure.cn": "AzureChinaCloud", ".vault.usgovcloudapi.net": "AzureUSGovernmentCloud"}

func (f fetch) objects(uri string) (holder, class Object, err error) {
	parts := vaultURI.FindStringSubmatch(uri)
	if parts == nil {
		return nil, nil, fmt.Errorf("%q is not a certificate in Key Vault; write https://VAULT.vault.azure.net/certificates/NAME, with /VERSION to pin one", uri)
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
	secrets := []any{syncedSecret(f.meta.Name, name)}
	if f.alias != "" {
		secrets = append(secrets, syncedSecret(f.alias, name))
	}
	holder = f.holder(uri)
	class = &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"provider": "azure", "parameters": parameters, "secretObjects": secrets}}}
	class.GetObjectKind().SetGroupVersionKind(SecretProviderClass)
	class.SetName(holder.GetName())
	class.SetNamespace(holder.GetNamespace())
	class.SetLabels(holder.GetLabels())
	class.SetOwnerReferences(holder.GetOwnerReferences())
	return holder, class, nil
}

func syncedSecret(name, vaultObject string) map[string]any {
	return map[string]any{
		"secretName": name,
		"type":       string(corev1.SecretTypeTLS),
		"data": []any{
			map[string]any{"objectName": vaultObject, "key": corev1.TLSPrivateKeyKey},
			map[string]any{"objectName": vaultObject, "key": corev1.TLSCertKey},
		},
	}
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
	// The driver reads its class when it mounts, so a change has to bring a new pod.
	annotations := map[string]string{"tidegate.dev/key-vault-uri": uri, "tidegate.dev/key-vault-client-id": f.ClientID}
	if f.alias != "" {
		annotations["tidegate.dev/key-vault-alias"] = f.alias
	}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: f.meta,
		Spec: appsv1.DeploymentSpec{
			Selector:             &metav1.LabelSelector{MatchLabels: selector},
			RevisionHistoryLimit: new(int32(2)),
			Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations}, Spec: f.pod},
		},
	}
}
