package fleets

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/takeover"
)

// DetectCloud looks at a few nodes, since some, such as virtual ones, name no cloud.
func DetectCloud(ctx context.Context, c client.Reader) (cloud v1alpha1.Cloud, err error) {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.Limit(20)); err != nil {
		return "", fmt.Errorf("listing nodes to detect the cloud provider: %w", err)
	}
	for _, node := range nodes.Items {
		cloud = cmp.Or(cloud, fleet.CloudOfNode(node.Spec.ProviderID))
	}
	return cloud, nil
}

// nodeAddresses are those of the nodes that have a ready pod.
func (r *reconciler) nodeAddresses(ctx context.Context, resource *v1alpha1.NginxIngressController) (addresses []string, err error) {
	var pods corev1.PodList
	if err := r.Cache.List(ctx, &pods, client.InNamespace(fleet.Namespace(resource, r.installation.Namespace)), client.MatchingLabels(fleet.Selector(resource))); err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || !takeover.IsReady(&pod) || pod.Status.HostIP == "" {
			continue
		}
		var node corev1.Node
		if err := r.Cache.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		external := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeExternalIP })
		if external >= 0 && resource.Spec.PublishNodeAddresses != v1alpha1.NodeAddressesInternal {
			addresses = append(addresses, node.Status.Addresses[external].Address)
		} else {
			addresses = append(addresses, pod.Status.HostIP)
		}
	}
	// With none, DNS controllers would delete the records, although the pods are about to come back.
	if addresses == nil {
		return resource.Status.NodeAddresses, nil
	}
	return slices.Compact(slices.Sorted(slices.Values(addresses))), nil
}
