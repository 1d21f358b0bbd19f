package routing

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/object"
)

// What a fleet falls back on is stored, so that a replica that starts later serves the same.

// keptFrom names, on a kept certificate, the lost Secret that it is a copy of.
const keptFrom = "tidegate.dev/kept-from"

func (r *reporter) writeSettings(ctx context.Context, resource *v1alpha1.NginxIngressController, settings *v1alpha1.SettingsStatus) error {
	if equality.Semantic.DeepEqual(settings, resource.Status.Settings) {
		return nil
	}
	return r.applyStatus(ctx, resource, "tidegate-settings", map[string]any{"settings": settings})
}

// storeKept keeps one Secret in the operator's namespace for each certificate that is served without its own.
func (r *reporter) storeKept(ctx context.Context, resource *v1alpha1.NginxIngressController, kept map[object.Ref]*corev1.Secret) error {
	wanted := map[string]object.Ref{}
	for lost := range kept {
		wanted[certificate.KeptName(resource.Name, lost)] = lost
	}
	names := slices.Sorted(maps.Keys(wanted))
	before, known := r.stored.Load(resource.UID)
	if known && slices.Equal(before.([]string), names) {
		return nil
	}
	present := r.cache.SecretNames(r.opts.Namespace, certificate.KeptPrefix(resource.Name))
	if known {
		present = append(present, before.([]string)...) // The cache may not have them yet.
	}
	var err error
	for _, name := range present {
		if _, isWanted := wanted[name]; !isWanted {
			err = errors.Join(err, client.IgnoreNotFound(r.client.Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.opts.Namespace, Name: name}})))
		}
	}
	for name, lost := range wanted {
		err = errors.Join(err, client.IgnoreAlreadyExists(r.client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: r.opts.Namespace, Name: name, Annotations: map[string]string{keptFrom: lost.Namespace + "/" + lost.Name},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Name: resource.Name, UID: resource.UID}},
			},
			Type: corev1.SecretTypeTLS,
			Data: map[string][]byte{corev1.TLSCertKey: kept[lost].Data[corev1.TLSCertKey], corev1.TLSPrivateKeyKey: kept[lost].Data[corev1.TLSPrivateKeyKey]},
		})))
	}
	if err == nil {
		r.stored.Store(resource.UID, names)
	}
	return err
}
