package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/input/snapshot"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress"
)

// Certificate is one that a fleet serves, and that has expired or expires soon.
type Certificate struct {
	// Secret is NAMESPACE/NAME.
	Secret   string    `json:"secret"`
	NotAfter time.Time `json:"notAfter"`
	Expired  bool      `json:"expired"`
	// Default is true for the fleet's default certificate, which also serves every host that has no other.
	Default bool     `json:"default,omitempty"`
	Hosts   []string `json:"hosts,omitempty"`
	// UsedBy are the Ingresses, Gateways and ListenerSets that name the Secret, as "Kind NAMESPACE/NAME".
	UsedBy []string `json:"usedBy,omitempty"`
}

// certificateSource has the objects from which the translator works out the certificates of every fleet.
type certificateSource struct {
	input preview.Input
	// err says why there is no input, and unseen which kinds of Gateway API it lacks.
	err    error
	unseen string
}

func (c *Cluster) readCertificates(ctx context.Context, gatewayObjects *manifest.Set, unseen string) certificateSource {
	live, err := snapshot.Read(ctx, c.config, snapshot.Request{
		Required: []schema.GroupKind{manifest.Secret, manifest.Ingress, manifest.IngressClass, manifest.Namespace, manifest.Fleet},
		Optional: []schema.GroupKind{manifest.Service}, // They only decide whether a host's TLS is passed through.
		Progress: func(string, int) {},
	})
	if apierrors.IsForbidden(err) {
		err = errors.New("you need permission to list Secrets, Ingresses, IngressClasses and Namespaces in the whole cluster")
	}
	if err != nil {
		return certificateSource{err: err}
	}
	for _, kind := range snapshot.GatewayKinds {
		for _, obj := range gatewayObjects.All(kind) {
			live.Put(obj)
		}
	}
	return certificateSource{input: preview.Input{Set: live.Set, Live: true, OperatorNamespace: c.namespace}, unseen: unseen}
}

// expiring lists the fleet's certificates that have expired or expire soon, and says why the list may be incomplete.
func (s certificateSource) expiring(r *v1alpha1.NginxIngressController, now time.Time) (found []Certificate, notChecked string) {
	if s.err != nil {
		return nil, s.err.Error()
	}
	s.input.FleetName = r.Name
	fleets, err := s.input.Declared()
	if err != nil {
		return nil, err.Error()
	}
	routes := s.input.Routes(fleets[0])
	for name, c := range servedCertificates(routes) {
		leaf := routes.Certificate(name).Leaf() // The translator makes a record only of a chain that parses.
		if route.ExpiresSoon(leaf.NotBefore, leaf.NotAfter, now) {
			c.NotAfter = leaf.NotAfter.UTC()
			c.Expired = now.After(leaf.NotAfter)
			found = append(found, *c)
		}
	}
	slices.SortFunc(found, func(a, b Certificate) int {
		return cmp.Or(a.NotAfter.Compare(b.NotAfter), cmp.Compare(a.Secret, b.Secret))
	})
	if s.unseen != "" && r.Spec.Gateway != nil {
		notChecked = "this applies only to those of Gateways, because " + s.unseen
	}
	return found, notChecked
}

// servedCertificates has the users of each certificate record, by the record's name, which is that of its Secret.
func servedCertificates(routes *preview.Routes) map[string]*Certificate {
	served := map[string]*Certificate{}
	entry := func(name string) *Certificate {
		if served[name] == nil {
			served[name] = &Certificate{Secret: name}
		}
		return served[name]
	}
	if name := routes.Settings().DefaultCertificate; name != "" {
		entry(name).Default = true
	}
	ingresses := ingressesBySecret(routes)
	for _, id := range routes.HostNames() {
		host := routes.Host(id)
		if host.TLS == nil || host.TLS.Certificate == "" || host.Passthrough != nil {
			continue
		}
		for _, name := range append([]string{host.TLS.Certificate}, host.TLS.Others...) {
			c := entry(name)
			if host.Name != route.AnyHost {
				c.Hosts = append(c.Hosts, route.AsWritten(host.Name))
			}
			// On a shared fleet, the hosts of listeners on port 443 are in the table of the Ingresses, which has no name.
			if host.Table != "" || ingresses[name] == nil {
				if listener, _ := routes.ListenerOf(cmp.Or(host.Table, "443"), host.Name); listener.Name != "" {
					c.UsedBy = append(c.UsedBy, listener.Parent.String())
				}
			}
		}
	}
	for name, c := range served {
		c.UsedBy = append(c.UsedBy, ingresses[name]...)
		c.Hosts = slices.Compact(slices.Sorted(slices.Values(c.Hosts)))
		c.UsedBy = slices.Compact(slices.Sorted(slices.Values(c.UsedBy)))
	}
	return served
}

func ingressesBySecret(routes *preview.Routes) map[string][]string {
	users := map[string][]string{}
	for _, obj := range routes.Ingresses {
		for _, secret := range ingress.SecretsOf(obj.Value.(*networkingv1.Ingress)) {
			name := secret.Namespace + "/" + secret.Name
			users[name] = append(users[name], obj.String())
		}
	}
	return users
}
