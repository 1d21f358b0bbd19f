// Package authority keeps the operator's CA in a Secret, and each replica's own certificate in memory.
package authority

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/pki"
)

const (
	// SecretName is the CA's Secret, in the operator's namespace. It has no owner and is not the chart's, so it
	// outlives an uninstall, and running fleets trust the next install.
	SecretName = "tidegate-ca"
	// CheckInterval is how often certificates are looked at for renewal.
	CheckInterval = time.Hour

	keyFile = "ca.key"
)

// Setup has the leader make and renew the CA, and every replica keep identity issued by it.
func Setup(mgr manager.Manager, namespace string, identity *pki.Identity) error {
	k := &keeper{client: mgr.GetClient(), reader: mgr.GetAPIReader(), namespace: namespace, identity: identity}
	only := builder.WithPredicates(Only(namespace))
	return errors.Join(
		builder.ControllerManagedBy(mgr).Named("authority").For(&corev1.Secret{}, only).
			WatchesRawSource(apply.AtStart(reconcile.Request{NamespacedName: key(namespace)})).
			Complete(reconcile.Func(k.renewAuthority)),
		builder.ControllerManagedBy(mgr).Named("identity").For(&corev1.Secret{}, only).
			WithOptions(controller.Options{NeedLeaderElection: new(false)}).
			Complete(reconcile.Func(k.renewIdentity)),
		mgr.AddReadyzCheck("identity", func(*http.Request) error {
			_, err := identity.Certificate(nil)
			return err
		}),
	)
}

// Only passes the events of the CA's Secret.
func Only(namespace string) predicate.Predicate {
	return predicate.NewPredicateFuncs(func(object client.Object) bool { return client.ObjectKeyFromObject(object) == key(namespace) })
}

// Read returns the CA. Until the leader has made one, it is empty and issues nothing.
func Read(ctx context.Context, reader client.Reader, namespace string) (pki.Authority, error) {
	var secret corev1.Secret
	err := reader.Get(ctx, key(namespace), &secret)
	return parse(&secret), client.IgnoreNotFound(err)
}

func key(namespace string) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: SecretName}
}

func parse(secret *corev1.Secret) pki.Authority {
	return pki.ParseAuthority(secret.Data[pki.CAFile], secret.Data[keyFile])
}

type keeper struct {
	client    client.Client
	reader    client.Reader
	namespace string
	identity  *pki.Identity
	issued    pki.Credentials
}

// renewAuthority reads past the cache and writes with a precondition, since a CA made twice would cut off every fleet.
func (k *keeper) renewAuthority(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.namespace, Name: SecretName}}
	err := k.reader.Get(ctx, key(k.namespace), secret)
	absent := apierrors.IsNotFound(err)
	if err != nil && !absent {
		return reconcile.Result{}, err
	}
	renewed, err := parse(secret).Renew(time.Now())
	if err != nil {
		return reconcile.Result{}, err
	}
	certificates, keys, err := renewed.Encode()
	if err != nil {
		return reconcile.Result{}, err
	}
	if !bytes.Equal(certificates, secret.Data[pki.CAFile]) || secret.Labels[fleet.ManagedByLabel] != fleet.ManagedBy {
		before := secret.DeepCopy()
		secret.Data = map[string][]byte{pki.CAFile: certificates, keyFile: keys}
		metav1.SetMetaDataLabel(&secret.ObjectMeta, fleet.ManagedByLabel, fleet.ManagedBy)
		if absent {
			err = k.client.Create(ctx, secret)
		} else {
			err = k.client.Patch(ctx, secret, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
		}
		if err != nil {
			return reconcile.Result{}, fmt.Errorf("saving the CA: %w", err)
		}
	}
	return reconcile.Result{RequeueAfter: CheckInterval}, nil
}

// renewIdentity keeps the certificate that it has while the CA is missing or damaged.
func (k *keeper) renewIdentity(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	ca, err := Read(ctx, k.client, k.namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	issued, err := ca.Issue(time.Now(), k.issued, pki.OperatorName, fleet.OperatorHost(k.namespace))
	if err != nil {
		return reconcile.Result{}, err
	}
	k.issued = issued
	return reconcile.Result{RequeueAfter: CheckInterval}, k.identity.Set(issued)
}
