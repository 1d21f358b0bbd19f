package operator_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/operator/authority"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/test/programs"
)

// TestEveryOption runs one installation with all that the chart can turn on.
func TestEveryOption(t *testing.T) {
	team := cluster.Namespace(t)
	install(t, "secretNamespaces={"+team+"}", "defaultFleet.type=private", "defaultFleet.ingressClassName=inside", "webhook.mode=warn",
		"keyVault.enabled=true,keyVault.tenantID=tenant,keyVault.clientID=client", "operator.networkPolicy.enabled=true",
		"imagePullSecrets[0].name=pull", "operator.priorityClassName=high,operator.nodeSelector.pool=system,operator.tolerations[0].operator=Exists")
	operator := start(t)
	t.Run("default fleet", testDefaultFleet)
	t.Run("key vault", func(t *testing.T) { testKeyVault(t, team) })
	t.Run("metrics", func(t *testing.T) { testMetrics(t, operator) })
	t.Run("certificates", func(t *testing.T) { testCertificates(t, operator) })
	t.Run("placement", func(t *testing.T) {
		pod := get[appsv1.Deployment](t, system, "tidegate-operator").Spec.Template.Spec
		must(t, want("the placement", []any{pod.PriorityClassName, pod.NodeSelector, len(pod.Tolerations)}, "[high map[kubernetes.io/os:linux pool:system] 1]"))
		must(t, want("keeping apart", pod.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm.TopologyKey, corev1.LabelHostname))
		must(t, want("a fleet's pull Secrets", get[appsv1.Deployment](t, system, "nginx-default").Spec.Template.Spec.ImagePullSecrets, "[{pull}]"))
	})
	t.Run("confined Secrets", func(t *testing.T) {
		for namespace, allowed := range map[string]bool{team: true, system: true, "default": false, "": false} {
			must(t, want("reading Secrets in "+namespace, may(t, "tidegate-operator", "get", "", "secrets", namespace), allowed))
			must(t, want("making pods in "+namespace, may(t, "tidegate-operator", "create", "apps", "deployments", namespace), allowed))
		}
		must(t, want("a proxy's reading Secrets", may(t, "nginx-default", "get", "", "secrets", system), false))
	})
}

func may(t *testing.T, account, verb, group, resource, namespace string) bool {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + system + ":" + account,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Namespace: namespace},
	}}
	must(t, cluster.Client.Create(t.Context(), review))
	return review.Status.Allowed
}

func testDefaultFleet(t *testing.T) {
	const internal = "service.beta.kubernetes.io/azure-load-balancer-internal"
	resource := settle(t, "default")
	must(t, want("the class", resource.Class(), "inside"))
	must(t, want(internal, get[corev1.Service](t, system, "nginx-default").Annotations[internal], true))
	must(t, want("AWS's scheme", resource.Spec.LoadBalancerAnnotations["service.beta.kubernetes.io/aws-load-balancer-scheme"], "internal"))
	edit(t, resource, "spec: {scaling: {threshold: rapid}, loadBalancerAnnotations: null}")
	await(t, "", "default", func(live *tide) error {
		return want("the spec", []any{live.Threshold(), live.Spec.LoadBalancerAnnotations[internal]}, "[rapid true]")
	})
	recreated[tide](t, "", "default")
}

// trusting returns a client that checks the operator's certificate as the API server would.
func trusting(bundle []byte) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: fleet.OperatorHost(system)}}}
}

func testMetrics(t *testing.T, operator *replica) {
	token := func(name string) string {
		account, request := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: system}}, &authenticationv1.TokenRequest{}
		cluster.Create(t, account)
		must(t, cluster.Client.SubResource("token").Create(t.Context(), account, request))
		return "Bearer " + request.Status.Token
	}
	cluster.Create(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "prometheus"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "tidegate-metrics-reader"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: "prometheus", Namespace: system}},
	})
	scraper := trusting(get[corev1.Secret](t, system, authority.SecretName).Data[pki.CAFile])
	for authorization, status := range map[string]int{"": 401, "Bearer mistyped": 401, token("someone"): 403, token("prometheus"): 200} {
		operatortest.Eventually(t, func() error {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+operator.metrics+"/metrics", nil)
			must(t, err)
			request.Header.Set("Authorization", authorization)
			response, err := scraper.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return errors.Join(err, want("the status", response.StatusCode, status),
				want("having metrics", bytes.Contains(body, []byte("controller_runtime_reconcile_total")), status == http.StatusOK))
		})
	}
}

func testCertificates(t *testing.T, operator *replica) {
	const feed = "nginx-default-feed"
	// agree waits until the fleet's certificate, the operator's and the webhook's bundle are all of the current CA.
	agree := func() {
		t.Helper()
		operatortest.Eventually(t, func() error {
			ca, err := authority.Read(t.Context(), cluster.Client, system)
			must(t, err)
			have := pki.CredentialsFrom(get[corev1.Secret](t, system, feed).Data)
			due, err := ca.Issue(time.Now(), have, pki.FleetName("default"))
			if err != nil {
				return err
			}
			bundle := get[admissionv1.ValidatingWebhookConfiguration](t, "", "tidegate").Webhooks[0].ClientConfig.CABundle
			response, err := trusting(bundle).Get("https://" + operator.metrics)
			if err != nil {
				return err
			}
			return errors.Join(response.Body.Close(), want("being current",
				[]bool{bytes.Equal(have.Certificate, due.Certificate), bytes.Equal(have.CA, ca.Bundle()), bytes.Equal(bundle, ca.Bundle())}, "[true true true]"))
		})
	}
	replace := func(name string, data map[string][]byte) {
		secret := get[corev1.Secret](t, system, name)
		before := secret.DeepCopy()
		secret.Data = data
		must(t, cluster.Client.Patch(t.Context(), secret, client.MergeFrom(before)))
	}
	aged := func(age time.Duration) (pki.Authority, map[string][]byte) {
		ca, err := pki.Authority{}.Renew(time.Now().Add(-age))
		must(t, err)
		certificates, keys, err := ca.Encode()
		must(t, err)
		return ca, map[string][]byte{"ca.crt": certificates, "ca.key": keys}
	}
	agree()
	replace(feed, map[string][]byte{pki.CertificateFile: []byte("damaged")})
	agree()

	_, expired := aged(pki.AuthorityLifetime + time.Hour)
	replace(authority.SecretName, expired)
	agree()

	// A CA near its end gets a successor, and signs until that is known.
	old, data := aged(pki.AuthorityLifetime * 3 / 4)
	replace(authority.SecretName, data)
	await(t, system, feed, func(secret *corev1.Secret) error {
		bundle := string(secret.Data[pki.CAFile])
		return want("the bundle", []any{strings.HasPrefix(bundle, string(old.Bundle())), strings.Count(bundle, "BEGIN")}, "[true 2]")
	})
	agree()
}

// A namespace that is deleted, or deleted and made again, has none of the chart's Roles.
func TestALostNamespaceStopsNoOtherFleet(t *testing.T) {
	must(t, cluster.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: lost}}))
	values := []string{"fleetNamespaces={lost}", "secretNamespaces={lost}", "keyVault.enabled=true,keyVault.tenantID=tenant,keyVault.clientID=client"}
	install(t, values...)
	must(t, cluster.Client.DeleteAllOf(t.Context(), &rbacv1.RoleBinding{}, client.InNamespace(lost)))
	operatortest.Eventually(t, func() error {
		return want("having rights", may(t, "tidegate-operator", "list", "", "secrets", lost), false)
	})

	start(t)
	newFleet(t, "stranded", "namespace: "+lost)
	newFleet(t, "unharmed", "")
	settle(t, "unharmed")
	awaitCondition(t, "stranded", "Progressing", "False NamespaceNotAllowed")

	install(t, values...)
	settle(t, "stranded")
}

func TestFailoverAndUninstall(t *testing.T) {
	install(t)
	leader := start(t)
	resource := newFleet(t, "lasting", "")
	settle(t, "lasting")
	versions := func() []string {
		return []string{
			get[corev1.Secret](t, system, authority.SecretName).ResourceVersion, get[corev1.Secret](t, system, "nginx-lasting-feed").ResourceVersion,
			get[corev1.Service](t, system, "nginx-lasting").ResourceVersion, get[appsv1.Deployment](t, system, "nginx-lasting").ResourceVersion,
			get[networkingv1.IngressClass](t, "", "lasting").ResourceVersion,
		}
	}
	before := versions()

	follower := start(t)
	must(t, want("the follower's writes", follower.takeWrites(""), "[]"))
	leader.stop()
	edit(t, resource, "spec: {logFormat: $status}")
	settle(t, "lasting")
	must(t, want("the objects' versions under a new leader", versions(), before))

	follower.stop()
	helm(t, "uninstall", "tidegate")
	must(t, absent[appsv1.Deployment](t, system, "tidegate-operator"))
	must(t, want("the objects' versions after the uninstall", versions(), before))
	crd := get[apiextensionsv1.CustomResourceDefinition](t, "", "nginxingresscontrollers.tidegate.dev")
	must(t, want("being deleted", []bool{crd.DeletionTimestamp != nil, get[corev1.Namespace](t, "", system).DeletionTimestamp != nil}, "[false false]"))
}

// The pod is one that Kustomize gave another image, and a service mesh a sidecar.
func TestFleetsTakeTheImageOfTheOperatorsPod(t *testing.T) {
	install(t)
	deployment := get[appsv1.Deployment](t, system, "tidegate-operator")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "operator-1", Namespace: system}, Spec: *deployment.Spec.Template.Spec.DeepCopy()}
	container := pod.Spec.Containers[0]
	container.Image = "mirror.example.com/tidegate:2"
	pod.Spec.Containers = []corev1.Container{{Name: "mesh", Image: "mesh"}, container}
	cluster.Create(t, pod)
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}
	for _, variable := range container.Env {
		t.Setenv(variable.Name, fields[variable.ValueFrom.FieldRef.FieldPath])
	}
	awaitImage := func(image string) {
		t.Helper()
		await(t, system, "nginx-following", func(live *appsv1.Deployment) error {
			return want("the fleet's image", live.Spec.Template.Spec.Containers[0].Image, image)
		})
	}

	operator := start(t)
	newFleet(t, "following", "")
	awaitImage(container.Image)
	operator.stop()

	edit(t, deployment, "spec: {template: {spec: {containers: [{name: operator, image: other, command: [tidegate, operator], args: [--image=named:3]}]}}}")
	t.Cleanup(func() { helm(t, "uninstall", "tidegate") })
	start(t)
	awaitImage("named:3")
}

func TestChartTakesReusedValuesThatLackAClass(t *testing.T) {
	if out, err := tryHelm(t, "template", programs.Checkout("charts", "tidegate"), "--set", "gatewayClass=null"); err != nil || strings.Contains(out, "--gateway-class") {
		t.Errorf("error %v, or a class is named in %.300s", err, out)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for value, mention := range map[string]string{
		"defaultFleet.type=internal": "private",
		"operator.replica=3":         "replica",
		"fleetNamespaces={Team_A}":   "fleetNamespaces",
		"keyVault.enabled=true":      "needs keyVault.",
	} {
		if out, err := tryHelm(t, "template", programs.Checkout("charts", "tidegate"), "--set", value); err == nil || !strings.Contains(out, mention) {
			t.Errorf("--set %s: error %v, and no mention of %q in %.300s", value, err, mention, out)
		}
	}
}
