package fleets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/authority"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/keyvault"
	"tidegate.dev/tidegate/internal/operator/takeover"
	"tidegate.dev/tidegate/internal/pki"
)

// problem is something that a person has to fix, as a condition's reason and message.
type problem struct{ reason, message string }

// observation is what one pass saw of a fleet.
type observation struct {
	objects []*object
	// move is nil if the namespace could not be read.
	move *move
	// leaving is the workload of the kind that the spec no longer asks for.
	leaving       workload
	nodeAddresses []string
	// problem keeps the fleet from being what its spec says, and keyVaultProblem keeps its certificate away.
	problem, keyVaultProblem *problem
	// failure joins the writes that the API server rejected.
	failure error
}

// object is one of a fleet's objects. live is nil if it does not exist, or is someone else's.
type object struct {
	want, live client.Object
	// frozen is for an object that is someone else's, that is being switched, or that an invalid spec would harm.
	frozen bool
}

// find returns the fleet's own live object of a type and name, or nil.
func find[T client.Object](seen *observation, name string) (none T) {
	for _, o := range seen.objects {
		if live, ok := o.live.(T); ok && live.GetName() == name {
			return live
		}
	}
	return none
}

func (seen *observation) workload(resource *v1alpha1.NginxIngressController) workload {
	for _, o := range seen.objects {
		if w := workloadOf(o.live); w.Object != nil && w.GetName() == fleet.Name(resource) {
			return w
		}
	}
	return workload{}
}

// service is the one that has the fleet's own address: the main one, or its preview.
func (seen *observation) service(resource *v1alpha1.NginxIngressController) *corev1.Service {
	return cmp.Or(find[*corev1.Service](seen, fleet.ServiceName(resource)), find[*corev1.Service](seen, fleet.Name(resource)))
}

// converge writes what it can. Its error means that it did not see enough to report on the fleet.
func (r *reconciler) converge(ctx context.Context, resource *v1alpha1.NginxIngressController) (*observation, error) {
	seen := &observation{}
	namespace := fleet.Namespace(resource, r.installation.Namespace)
	if resource.Spec.OfOneGateway() && !fleet.MadeForGateway(resource) {
		seen.problem = &problem{reasonInvalid, "spec.gateway.name: this field is only for the fleets that the operator creates for Gateways; " +
			"give the Gateway a class with FleetParameters, or set spec.gateway.className instead"}
		return seen, nil
	}
	if len(r.namespaces) > 0 && !slices.Contains(r.namespaces, namespace) {
		seen.problem = &problem{reasonNamespace, fmt.Sprintf("the operator is not allowed to use the namespace %s; add it to the Helm value fleetNamespaces", namespace)}
		return seen, nil
	}
	switch err := r.observe(ctx, resource, seen); {
	case apierrors.IsForbidden(err):
		return &observation{problem: &problem{reasonNamespace, fmt.Sprintf(
			"the operator has lost its Role in the namespace %s; check that the namespace exists, and run helm upgrade again: %v", namespace, err)}}, nil
	case err != nil:
		return nil, err
	}
	// A new fleet with a problem gets no objects, since it would only cost a load balancer. A running one is still maintained.
	if seen.problem != nil && seen.workload(resource).Object == nil && seen.leaving.Object == nil {
		return seen, nil
	}
	for _, o := range seen.objects {
		if o.frozen {
			continue
		}
		err := r.write(ctx, resource, o)
		if apierrors.IsConflict(err) || errors.Is(err, pki.ErrNoAuthority) {
			return nil, err // The cache is behind, which is nothing to report.
		}
		seen.failure = errors.Join(seen.failure, err)
	}
	if seen.problem == nil || seen.problem.reason != reasonInvalid {
		seen.failure = errors.Join(seen.failure, r.prune(ctx, resource, seen))
	}
	var err error
	if resource.Spec.PublishNodeAddresses != "" || seen.workload(resource).hostPorts && outsideAddress(seen.service(resource)) == "" {
		seen.nodeAddresses, err = r.nodeAddresses(ctx, resource)
	}
	return seen, err
}

// observe looks up the objects that the fleet should have.
func (r *reconciler) observe(ctx context.Context, resource *v1alpha1.NginxIngressController, seen *observation) error {
	vaultObjects, err := r.keyVaultObjects(resource, seen)
	if err != nil {
		return err
	}
	if seen.move, err = r.takeOver(ctx, resource); err != nil {
		return err
	}
	objects, invalid := fleet.Objects(resource, r.installation, seen.move.services)
	if invalid != nil {
		seen.problem = &problem{reasonInvalid, invalid.Error()}
	}
	for i, want := range append(vaultObjects, objects...) {
		live, err := r.Live(ctx, want)
		if err != nil {
			return err
		}
		// The feed's certificate is renewed whatever is wrong with the spec.
		_, isSecret := want.(*corev1.Secret)
		o := &object{want: want, live: live, frozen: invalid != nil && !isSecret}
		if _, isService := want.(*corev1.Service); isService && seen.move.services[want.GetName()] != nil {
			o.frozen = o.frozen || takeover.IsShared(seen.move.services[want.GetName()])
		}
		if live != nil && !apply.Ours(live, want) {
			o.live, o.frozen = nil, true
			if i < len(vaultObjects) {
				seen.keyVaultProblem = collision(resource, want)
			} else if seen.problem == nil {
				seen.problem = collision(resource, want)
			}
		}
		seen.objects = append(seen.objects, o)
	}

	var other client.Object = &appsv1.DaemonSet{}
	if resource.Spec.Workload == v1alpha1.WorkloadDaemonSet {
		other = &appsv1.Deployment{}
	}
	err = r.Cache.Get(ctx, client.ObjectKey{Namespace: fleet.Namespace(resource, r.installation.Namespace), Name: fleet.Name(resource)}, other)
	if err == nil && fleet.Owns(resource, other) {
		seen.leaving = workloadOf(other)
	}
	return client.IgnoreNotFound(err)
}

func collision(resource *v1alpha1.NginxIngressController, want client.Object) *problem {
	taken := apply.Describe(want) + " already exists and does not belong to this fleet; "
	if _, isClass := want.(*networkingv1.IngressClass); isClass {
		return &problem{reasonClassCollision, taken + "use another class, or set spec.shadow or spec.useExistingIngressClass to serve its Ingresses without owning it"}
	}
	if _, isService := want.(*corev1.Service); isService && want.GetName() != fleet.Name(resource) && want.GetName() != fleet.PodsServiceName(resource) {
		return &problem{"NameCollision", taken + "choose another name, or set spec.takeover to Adopt to take it over with its traffic"}
	}
	return &problem{"NameCollision", taken + "delete it, or create the fleet with another name or controllerNamePrefix"}
}

func (r *reconciler) keyVaultObjects(resource *v1alpha1.NginxIngressController, seen *observation) ([]fleet.Object, error) {
	objects, err := fleet.KeyVaultObjects(resource, r.installation)
	if len(objects) == 0 {
		return nil, err
	}
	if !r.installation.KeyVault.Enabled {
		seen.keyVaultProblem = &problem{"KeyVaultDisabled", "Key Vault support is disabled; set the Helm values keyVault.enabled, keyVault.tenantID and keyVault.clientID"}
		return nil, nil
	}
	if established, err := r.driver.Established(); !established {
		seen.keyVaultProblem = &problem{"DriverNotInstalled", keyvault.DriverMissing}
		return nil, err
	}
	return objects, nil
}

func (r *reconciler) write(ctx context.Context, resource *v1alpha1.NginxIngressController, o *object) error {
	if err := r.prepare(ctx, resource, o); err != nil {
		return err
	}
	created := o.live == nil
	stored, err := r.Apply(ctx, resource, o.live, o.want)
	if err != nil {
		return err
	}
	o.live = stored
	// The number of pods has its own writers, so it is only given a start. An autoscaler does not lift it from zero.
	switch live := stored.(type) {
	case *appsv1.Deployment:
		if live.Name == fleet.Name(resource) && (created || resource.Autoscaled() && ptr.Deref(live.Spec.Replicas, 1) == 0) {
			return r.setInitialCount(ctx, resource, live, "replicas")
		}
		if spares := resource.Spec.Scaling.SparePods; live.Name == fleet.SpareName(resource) && ptr.Deref(live.Spec.Replicas, 1) != spares {
			return r.setCount(ctx, live, "replicas", spares)
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		if created {
			return r.setInitialCount(ctx, resource, live, "minReplicas")
		}
	}
	return nil
}

// prepare does what has to come before an object is applied.
func (r *reconciler) prepare(ctx context.Context, resource *v1alpha1.NginxIngressController, o *object) error {
	switch want := o.want.(type) {
	case *corev1.Secret:
		return r.issueCredentials(ctx, resource, o.live, want)
	case *networkingv1.IngressClass:
		// A class's controller cannot be changed, and making the class anew would take the routes from old pods that still run.
		if live, ok := o.live.(*networkingv1.IngressClass); ok && takeover.WasAdopted(live) {
			want.Spec = live.Spec
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		live, ok := o.live.(*autoscalingv2.HorizontalPodAutoscaler)
		if !ok {
			return nil
		}
		fleet.AdjustmentOf(live).Adjust(want)
		// The API server rejects a maxReplicas below the minReplicas in force, which is not applied with it.
		if ptr.Deref(live.Spec.MinReplicas, 1) > want.Spec.MaxReplicas {
			return r.setInitialCount(ctx, resource, live, "minReplicas")
		}
	}
	return nil
}

// setInitialCount sets a count to the fewest pods that the fleet may have now.
func (r *reconciler) setInitialCount(ctx context.Context, resource *v1alpha1.NginxIngressController, live client.Object, field string) error {
	replicas, most := resource.Bounds()
	if status := resource.Status.Scaling; status != nil {
		replicas = min(max(replicas, status.Floor), most)
	}
	return r.setCount(ctx, live, field, replicas)
}

func (r *reconciler) setCount(ctx context.Context, live client.Object, field string, replicas int32) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{%q:%d}}`, field, replicas))
	return r.Client.Patch(ctx, live, patch, client.FieldOwner("tidegate-start"))
}

// issueCredentials gives the feed's Secret the credentials that it has, or new ones if those are due or damaged.
func (r *reconciler) issueCredentials(ctx context.Context, resource *v1alpha1.NginxIngressController, live client.Object, want *corev1.Secret) error {
	ca, err := authority.Read(ctx, r.Cache, r.installation.Namespace)
	if err != nil {
		return err
	}
	var current pki.Credentials
	if secret, ok := live.(*corev1.Secret); ok {
		current = pki.CredentialsFrom(secret.Data)
	}
	credentials, err := ca.Issue(time.Now(), current, pki.FleetName(resource.Name))
	want.Data = credentials.Files()
	return err
}
