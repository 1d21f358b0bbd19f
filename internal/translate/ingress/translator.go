// Package ingress translates Ingresses into hosts and problems, with ingress-nginx's habits written out as ordinary rules.
// It is pure: no client, clock or logger goes in, and equal input gives equal output.
package ingress

import (
	"cmp"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// Reader also knows the Ingresses that were parsed before.
type Reader interface {
	certificate.Reader
	// Ingresses are those that have the name among their Names, in any order.
	Ingresses(name string) []*Ingress
	// Claims are those of other APIs' objects to a name.
	Claims(name string) []merge.Claim
}

// Translator reads the Ingresses of one fleet.
type Translator struct {
	*settings.Fleet
	annotations *annotation.Fleet
}

// NewTranslator reads the keys that concern only Ingresses, and adds their problems to the fleet's.
func NewTranslator(fleet *settings.Fleet) *Translator {
	prefix := cmp.Or(fleet.Spec.AnnotationsPrefix, v1alpha1.DefaultAnnotationsPrefix)
	return &Translator{Fleet: fleet, annotations: annotation.NewFleet(fleet.Config, prefix, fleet.Options.AssumePresent)}
}

// Annotations are what the fleet's settings mean for them.
func (t *Translator) Annotations() *annotation.Fleet { return t.annotations }

// SecretsOf guesses an Ingress's Secrets in its own namespace, so that they can be fetched together.
func SecretsOf(ingress *networkingv1.Ingress) (secrets []object.Ref) {
	add := func(name string) {
		secrets = append(secrets, object.Ref{Kind: object.Secret, Namespace: ingress.Namespace, Name: name})
	}
	for _, tls := range ingress.Spec.TLS {
		if tls.SecretName != "" {
			add(tls.SecretName)
		}
	}
	if name := keyVaultSecret(ingress); name != "" {
		add(name)
	}
	for key, text := range ingress.Annotations {
		if strings.HasSuffix(key, "-secret") && annotation.Table.Row(key[strings.LastIndexByte(key, '/')+1:]) != nil {
			add(text[strings.LastIndexByte(text, '/')+1:])
		}
	}
	return secrets
}
