package backend

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/translate/object"
)

// maxExternalHops is more aliases than a resolver follows.
const maxExternalHops = 16

// crossing gives the namespace into which an ExternalName Service leads, if it may not, and is otherwise empty.
func (r *Resolver) crossing(objects object.Reader, service *corev1.Service) string {
	own, ofFleet := service.Namespace, r.DefaultBackend
	if service.Spec.Type != corev1.ServiceTypeExternalName || r.AllowCrossing ||
		ofFleet != nil && *ofFleet == (v1alpha1.ObjectReference{Namespace: own, Name: service.Name}) {
		return ""
	}
	for hops := 0; service != nil && service.Spec.Type == corev1.ServiceTypeExternalName && hops < maxExternalHops; hops++ {
		namespace, name := r.inCluster(objects, service.Spec.ExternalName)
		if namespace != own {
			return namespace
		}
		service = objects.Service(own, name)
	}
	return ""
}

// clusterName matches the names that cluster DNS gives to Services and pods, under any cluster domain or none.
var clusterName = regexp.MustCompile(`^(?:[^.]+\.)*?([^.]+)\.([^.]+)\.(?:svc(?:\..*)?|pod(?:\.cluster\..*|\..*\.local)?)$`)

var usualDomain = regexp.MustCompile(`\.(svc|pod|local)$|\.(svc|pod)\.cluster(\.|$)`)

// inCluster finds the Service that a name resolves to in a proxy pod. The namespace is empty for a name outside the cluster.
// A final dot counts for nothing here, so that no spelling of a name passes the guard where another would not.
func (r *Resolver) inCluster(objects object.Reader, host string) (namespace, name string) {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if parts := clusterName.FindStringSubmatch(host); parts != nil {
		// A cluster's domain can be any, so only the Service's presence tells api.eu.svc.example.com from one of its names.
		if usualDomain.MatchString(host) || objects.Service(parts[2], parts[1]) != nil {
			return parts[2], parts[1]
		}
		return "", ""
	}
	// The pod's search domains complete [POD.]SERVICE[.NAMESPACE], which only the Service's presence tells from a public name.
	labels := strings.Split(host, ".")
	last, pods := len(labels)-1, r.PodNamespace
	switch {
	case (last == 1 || last == 2) && objects.Service(labels[last], labels[last-1]) != nil:
		return labels[last], labels[last-1]
	case last <= 1 && objects.Service(pods, labels[last]) != nil:
		return pods, labels[last]
	}
	return "", ""
}
