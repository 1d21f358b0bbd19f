package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/gateway"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/merge"
	"tidegate.dev/tidegate/internal/translate/object"
)

// watcher is an object.Reader that records what was read through it, for the index.
type watcher struct {
	source object.Reader
	reads  []object.Ref
}

func (w *watcher) track(kind, namespace, name string) object.Ref {
	ref := object.Ref{Kind: kind, Namespace: namespace, Name: name}
	w.reads = append(w.reads, ref)
	return ref
}

func (w *watcher) Service(namespace, name string) *corev1.Service {
	w.track(object.Service, namespace, name)
	return w.source.Service(namespace, name)
}

func (w *watcher) EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice {
	w.track(object.Endpoints, namespace, service)
	return w.source.EndpointSlices(namespace, service)
}

func (w *watcher) Secret(namespace, name string) *corev1.Secret {
	w.track(object.Secret, namespace, name)
	return w.source.Secret(namespace, name)
}

func (w *watcher) ConfigMap(namespace, name string) *corev1.ConfigMap {
	w.track(object.ConfigMap, namespace, name)
	return w.source.ConfigMap(namespace, name)
}

// hostKind stands for the Ingresses of a host, which the records of its aliases read, and Ingresses that use their snippets.
const hostKind = "Host"

// routesKind stands for the routes that are attached under a name.
const routesKind = "Routes"

// reader is the ingress.Reader and the gateway.Reader of one translation.
type reader struct {
	watcher
	driver *Driver
	// host is the name being translated. Reads of its own Ingresses are not recorded, since touchHosts marks it for them.
	host string
	// instead takes the place of the Ingress of its name.
	instead *ingress.Ingress
	// previewing leaves the driver as it is.
	previewing bool
}

func (d *Driver) newReader() *reader { return &reader{watcher: watcher{source: d.source}, driver: d} }

func (r *reader) Leaf(namespace, name string) *certificate.Leaf {
	d, secret := r.driver, r.track(object.Secret, namespace, name)
	if r.previewing {
		return d.leaves.Peek(secret, d.source)
	}
	return d.leaves.Leaf(secret, d.source, func() *corev1.Secret {
		if d.options.Namespace == "" {
			return nil
		}
		return r.Secret(d.options.Namespace, certificate.KeptName(d.fleet.Object.Name, secret))
	})
}

func (r *reader) Ingresses(name string) (found []*ingress.Ingress) {
	if name != r.host {
		r.track(hostKind, "", name)
	}
	for _, e := range r.driver.byName.Get(name) {
		if r.instead == nil || r.instead.Object != e.id {
			found = append(found, e.parsed)
		}
	}
	if r.instead != nil && slices.Contains(r.instead.Names, name) {
		found = append(found, r.instead)
	}
	return found
}

func (r *reader) Claims(name string) (claims []merge.Claim) {
	for _, attached := range r.Routes(name) {
		claims = append(claims, attached.Claim())
	}
	return claims
}

func (r *reader) Routes(name string) []*gateway.Route {
	if r.driver.gateways.Translator == nil {
		return nil
	}
	r.track(routesKind, "", name)
	return r.driver.gateways.byName.Get(name)
}

func (r *reader) Owner(name string) string { return r.driver.fleet.Owner(name, r) }

func (r *reader) IngressHost(name string) *route.Host {
	if len(r.Ingresses(name)) == 0 {
		return nil
	}
	return r.driver.fleet.Host(name, r).Value
}

func (r *reader) IngressOrigins(name string) (origins []merge.Origin) {
	for _, in := range r.Ingresses(name) {
		origins = append(origins, in.Origin)
	}
	return origins
}

func (r *reader) HasRoutes(id string) bool {
	r.track(hasRouteKind, "", id)
	return r.driver.gateways.byHost[id] > 0
}

func (r *reader) Listener(id string) *gateway.Listener {
	r.track(listenerKind, "", id)
	return r.driver.gateways.listeners.Holders[id]
}

func (r *reader) Parent(ref object.Ref) *gateway.Parent {
	r.reads = append(r.reads, parentRead(ref))
	return r.driver.gateways.listeners.Parents[ref]
}

func (r *reader) GatewayObject(ref object.Ref) *gatewayapi.Object {
	r.reads = append(r.reads, ref)
	return r.driver.source.GatewayObject(ref)
}

func (r *reader) GatewayObjects(kind, namespace string) []*gatewayapi.Object {
	r.track(kind, namespace, "")
	return r.driver.source.GatewayObjects(kind, namespace)
}

func (r *reader) NamespaceLabels(name string) (map[string]string, bool) {
	r.track(object.Namespace, "", name)
	return r.driver.source.NamespaceLabels(name)
}
