package keyvault_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/translate/certificate"
)

var cluster operatortest.Cluster

func TestMain(m *testing.M) { operatortest.Main(m, &cluster) }

// The objects of the Ingress "shop", as azure.has takes them.
const ours, both = "[tidegate-kv-shop]", "[keyvault-shop tidegate-kv-shop]"

func setUp(t *testing.T) {
	cluster.Install(t, operatortest.SecretProviderClasses)
	must(t, client.IgnoreAlreadyExists(cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: aksNamespace}})))
}

func patch(t *testing.T, object client.Object, text string) {
	t.Helper()
	must(t, cluster.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text))))
}

func secret(t *testing.T, namespace, name string) *corev1.Secret {
	t.Helper()
	found := &corev1.Secret{}
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, found))
	return found
}

// newShop makes an Ingress whose spec.tls is to be managed, and is not yet as Tidegate would write it.
func newShop(t *testing.T, class string) *networkingv1.Ingress {
	shop := &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace(t), Name: "shop", Annotations: map[string]string{
			certificate.KeyVaultAnnotation: "https://v.vault.azure.net/certificates/shop", "kubernetes.azure.com/tls-cert-keyvault-managed": "True",
		}},
		Spec: networkingv1.IngressSpec{
			IngressClassName: &class, Rules: []networkingv1.IngressRule{{Host: "shop.test"}},
			TLS: []networkingv1.IngressTLS{{Hosts: []string{"shop.test", "old.test"}, SecretName: "keyvault-shop"}},
		},
	}
	cluster.Create(t, shop)
	return shop
}

// newAKSController makes AKS's IngressClass and Service, and a shadow fleet with a ready pod for them.
func newAKSController(t *testing.T, name, class string) (resource *v1alpha1.NginxIngressController, service client.Object, pod *corev1.Pod) {
	resource = &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NginxIngressControllerSpec{
		Namespace: aksNamespace, IngressClassName: class, Shadow: true, Drain: v1alpha1.Drain{BalancerWaitSeconds: new(int32(0))},
	}}
	service = parse(t, `{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: aks-%s,
		ownerReferences: [{apiVersion: approuting.kubernetes.azure.com/v1alpha1, kind: NginxIngressController, name: %[2]s, uid: "1"}]},
		spec: {type: LoadBalancer, externalTrafficPolicy: Local, selector: {app: aks-%[2]s},
		ports: [{name: http, port: 80, targetPort: http}, {name: https, port: 443, targetPort: https}]}}`, aksNamespace, name)
	pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: aksNamespace, Name: name, Labels: fleet.Selector(resource)}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "proxy", Image: "proxy", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}, {Name: "https", ContainerPort: 8443}}}},
	}}
	cluster.Create(t, resource, service, pod,
		parse(t, "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: %s}, spec: {controller: %s/nginx}}", class, aksDefaultClass))
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	must(t, cluster.Client.Status().Update(t.Context(), pod))
	return resource, service, pod
}

// cutOver runs the command, and gives the Service its endpoint once the selector has moved.
func (a *azure) cutOver(command string, service, pod client.Object) {
	a.until(func() error { return tidegate(a.T, strings.Fields(command+" --dry-run")...).Run() })
	var out bytes.Buffer
	running := tidegate(a.T, strings.Fields(command)...)
	running.Stdout, running.Stderr = &out, &out
	must(a.T, running.Start())
	a.Cleanup(func() { _ = running.Process.Kill() }) // It has ended, unless the test has failed.
	a.until(func() error {
		live := &corev1.Service{}
		if must(a.T, cluster.Client.Get(a.Context(), client.ObjectKeyFromObject(service), live)); !maps.Equal(live.Spec.Selector, pod.GetLabels()) {
			return fmt.Errorf("the Service selects %v", live.Spec.Selector)
		}
		return nil
	})
	cluster.Create(a, parse(a.T, `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
		metadata: {namespace: %s, name: %s, labels: {kubernetes.io/service-name: %[2]s}},
		endpoints: [{addresses: [192.0.2.1], targetRef: {kind: Pod, name: %s, uid: %q}}]}`, aksNamespace, service.GetName(), pod.GetName(), pod.GetUID()))
	if err := running.Wait(); err != nil {
		a.Fatalf("tidegate %s: %v\n%s", command, err, &out)
	}
}

// prints is a check that runs a command.
func prints(t *testing.T, command string, texts ...string) func() error {
	return func() error {
		out, err := tidegate(t, strings.Fields(command)...).CombinedOutput()
		if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(out), text) }) {
			return fmt.Errorf("tidegate %s should print %q, but ended with %w after:\n%s", command, texts, err, out)
		}
		return nil
	}
}

func TestNoStepOfLeavingAKSServesTheDefaultCertificate(t *testing.T) {
	setUp(t)
	t.Run("custom class", func(t *testing.T) { leaveAKS(t, "custom", "custom.example.com") })
	t.Run("the add-on's class", func(t *testing.T) { leaveAKS(t, "default", aksDefaultClass) })
}

func leaveAKS(t *testing.T, name, class string) {
	shop := newShop(t, class)
	team, feed := shop.Namespace, operatortest.FreeAddress(t)
	a := newAzure(t, team, aksNamespace)
	a.aksClasses, a.readers[aksIdentity] = []string{aksDefaultClass, class}, true
	renewed, first := a.issue("shop"), a.issue("shop")
	a.until(a.has(team, "[keyvault-shop]", "[keyvault-shop]", "[keyvault-shop]"))
	aksSecret := secret(t, team, "keyvault-shop")

	t.Log("the fleet starts in shadow, and its identity may not read the vault yet")
	resource, service, ready := newAKSController(t, name, class)
	stopOperator := startOperator(t, feed)
	pod := startProxy(t, resource, feed)
	pod.watch(t, "shop.test", first, renewed)
	a.until(a.has(team, both, both, "[keyvault-shop]"))
	a.until(pod.serves("shop.test", first))
	cutover := "cutover " + name + " --service " + service.GetName()
	a.until(prints(t, cutover+" --dry-run", "obstacle: AKS's operator owns the Service", "obstacle: the Ingress "+team+"/shop would lose"))

	t.Log("Tidegate fetches the certificate, and leaves the Ingress alone")
	a.readers[ownIdentity] = true
	a.until(a.has(team, both, both, both))
	version := shop.ResourceVersion
	if must(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(shop), shop)); shop.ResourceVersion != version {
		t.Fatalf("a shadow fleet has changed the Ingress to %v", shop)
	}

	t.Log("AKS's resource is deleted, and the Ingress changes")
	a.aksClasses = []string{aksDefaultClass}
	patch(t, service, `{"metadata": {"ownerReferences": null}}`)
	patch(t, shop, `{"metadata": {"labels": {"release": "2"}}}`)
	if class == aksDefaultClass {
		// AKS goes on counting this class as its own and makes its objects again, until the add-on is turned off.
		must(t, cluster.Client.Delete(t.Context(), providerClass(t, team, "keyvault-shop", "shop", aksIdentity)))
		a.until(a.has(team, both, both, both))
		a.aksClasses = nil
		patch(t, shop, `{"metadata": {"labels": {"release": "3"}}}`)
	}
	a.until(a.has(team, ours, ours, both))
	a.until(func() error {
		if sets := list(t, "apps/v1", "ReplicaSet", team); len(sets) > 1 {
			return fmt.Errorf("there are still %d ReplicaSets", len(sets))
		}
		return nil
	})
	a.until(a.has(team, ours, ours, both))
	if secret(t, team, "keyvault-shop").UID != aksSecret.UID {
		t.Fatal("the Secret that AKS's pods still serve was deleted")
	}

	t.Log("AKS's Secret is lost all the same, and stays away through the cut-over and the adoption")
	clear(a.readers)
	must(t, cluster.Client.Delete(t.Context(), aksSecret))
	a.cutOver(cutover, service, ready)
	a.until(func() error {
		if must(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(shop), shop)); len(shop.Spec.TLS[0].Hosts) != 1 {
			return fmt.Errorf("spec.tls is not managed: %v", shop.Spec.TLS)
		}
		return nil
	})
	a.until(prints(t, "adopt "+name, "The fleet owns its Services"))

	t.Log("a new operator and a new pod remember nothing")
	stopOperator()
	for _, stored := range list(t, "v1", "Secret", v1alpha1.DefaultNamespace) {
		if strings.HasPrefix(stored.GetName(), certificate.KeptPrefix(name)) {
			must(t, cluster.Client.Delete(t.Context(), &stored))
		}
	}
	startOperator(t, feed)
	added := startProxy(t, resource, feed)
	added.watch(t, "shop.test", first, renewed)
	a.until(added.serves("shop.test", first))
	a.until(a.has(team, ours, ours, ours))

	t.Log("a renewal reaches both pods, and the Secret of AKS's name")
	a.vault["shop"], a.readers[ownIdentity] = renewed, true
	a.until(a.has(team, ours, ours, both))
	a.until(pod.serves("shop.test", renewed))
	a.until(added.serves("shop.test", renewed))
}

// Tidegate's objects for an Ingress once had AKS's names.
func TestAHolderOfAnotherNameGoesOnceItsSecretIsSafe(t *testing.T) {
	setUp(t)
	shop := newShop(t, "upgraded")
	team, feed := shop.Namespace, operatortest.FreeAddress(t)
	a := newAzure(t, team)
	a.readers["before"] = true
	want := a.issue("shop")
	class := providerClass(t, team, "keyvault-shop", "shop", "before")
	for _, object := range []client.Object{class, holder(t, class)} {
		object.SetLabels(map[string]string{fleet.ManagedByLabel: fleet.ManagedBy, fleet.KeyVaultLabel: "keyvault-shop"})
		cluster.Create(t, own(t, shop, object))
	}
	a.until(a.has(team, "[keyvault-shop]", "[keyvault-shop]", "[keyvault-shop]"))
	before := secret(t, team, "keyvault-shop")

	resource := &v1alpha1.NginxIngressController{ObjectMeta: metav1.ObjectMeta{Name: "upgraded"}, Spec: v1alpha1.NginxIngressControllerSpec{Namespace: aksNamespace}}
	cluster.Create(t, resource)
	t.Cleanup(func() {
		must(t, client.IgnoreNotFound(cluster.Client.Delete(context.Background(), &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: "upgraded"}})))
	})
	startOperator(t, feed)
	pod := startProxy(t, resource, feed)
	pod.watch(t, "shop.test", want)
	a.until(pod.serves("shop.test", want))
	a.until(a.has(team, both, both, "[keyvault-shop]"))

	a.readers[ownIdentity] = true
	a.until(a.has(team, ours, ours, both))
	a.until(pod.serves("shop.test", want))
	if secret(t, team, "keyvault-shop").UID != before.UID {
		t.Error("the Secret that pods may mount was gone for a moment")
	}
}
