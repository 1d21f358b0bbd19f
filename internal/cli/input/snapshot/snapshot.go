// Package snapshot reads objects from a live cluster into the form that files are read into. It only lists.
package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// pageSize is kubectl's. A test lowers it.
var pageSize = 500

type resource struct {
	version, plural string
	fieldSelector   string
	// custom means that a cluster may lack its CRD.
	custom bool
	// older are the versions to try where the CRD lacks that one.
	older []string
}

var resources = map[schema.GroupKind]resource{
	manifest.Ingress:       {version: "v1", plural: "ingresses"},
	manifest.IngressClass:  {version: "v1", plural: "ingressclasses"},
	manifest.Service:       {version: "v1", plural: "services"},
	manifest.EndpointSlice: {version: "v1", plural: "endpointslices"},
	// Helm's release records are most of a cluster's Secrets by size, and no Ingress uses one.
	manifest.Secret:     {version: "v1", plural: "secrets", fieldSelector: "type!=helm.sh/release.v1"},
	manifest.ConfigMap:  {version: "v1", plural: "configmaps"},
	manifest.Namespace:  {version: "v1", plural: "namespaces"},
	manifest.Deployment: {version: "v1", plural: "deployments"},
	manifest.DaemonSet:  {version: "v1", plural: "daemonsets"},
	manifest.Autoscaler: {version: "v2", plural: "horizontalpodautoscalers"},
	manifest.Fleet:      {version: "v1alpha1", plural: "nginxingresscontrollers", custom: true},
	manifest.AKSFleet:   {version: "v1alpha1", plural: "nginxingresscontrollers", custom: true},

	manifest.ServiceAccount:     {version: "v1", plural: "serviceaccounts"},
	manifest.DisruptionBudget:   {version: "v1", plural: "poddisruptionbudgets"},
	manifest.NetworkPolicy:      {version: "v1", plural: "networkpolicies"},
	manifest.ScaledObject:       {version: "v1alpha1", plural: "scaledobjects", custom: true},
	manifest.ExternalDNS:        {version: "v1alpha1", plural: "externaldnses", custom: true},
	manifest.ClusterExternalDNS: {version: "v1alpha1", plural: "clusterexternaldnses", custom: true},
}

// GatewayKinds are those of Gateway API, and FleetParameters.
var GatewayKinds = []schema.GroupKind{manifest.Parameters}

func init() {
	resources[manifest.Parameters] = resource{version: "v1alpha1", plural: "fleetparameters", custom: true}
	for _, kind := range gatewayapi.Kinds {
		GatewayKinds = append(GatewayKinds, manifest.GatewayKind(kind.Name))
		resources[manifest.GatewayKind(kind.Name)] = resource{version: kind.Versions[0], older: kind.Versions[1:], plural: kind.Resource, custom: true}
	}
}

// Request says what to read.
type Request struct {
	// Namespace is empty for all of them.
	Namespace string
	// Required kinds must be readable. A kind whose CRD is not installed has no objects.
	Required []schema.GroupKind
	// Optional kinds are left out where the user may not list them.
	Optional []schema.GroupKind
	// Everywhere are those of the kinds above that are read in all namespaces, if the user may, whatever Namespace says.
	Everywhere []schema.GroupKind
	// Gateways adds GatewayKinds as optional kinds, in all namespaces if the user may, where the cluster has Gateway API.
	Gateways bool
	// Progress hears how many objects of a kind have been read so far.
	Progress func(plural string, count int)
}

// Snapshot is what was read.
type Snapshot struct {
	*manifest.Set
	// Forbidden names the optional kinds that were left out, as kubectl does.
	Forbidden []string
	// Confined names the kinds of Everywhere that could be read only in the request's namespace.
	Confined []string
	// Unseen names those of GatewayKinds that could not be read in full. They are in neither list above.
	Unseen []string
}

// Read lists the objects, a page at a time.
func Read(ctx context.Context, config *rest.Config, request Request) (*Snapshot, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // One request at a time needs no limit.
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Set: manifest.NewSet()}
	for i, kind := range slices.Concat(request.Required, request.Optional) {
		switch err := snapshot.listWidest(ctx, client, kind, request); {
		case err == nil, apierrors.IsNotFound(err) && resources[kind].custom:
		case apierrors.IsForbidden(err) && i >= len(request.Required):
			snapshot.Forbidden = append(snapshot.Forbidden, resources[kind].plural)
		default:
			return nil, fmt.Errorf("listing %s at %s: %w", resources[kind].plural, config.Host, err)
		}
	}
	if request.Gateways {
		err = snapshot.listGateways(ctx, config, client, request)
	}
	return snapshot, err
}

// listGateways asks for the group first, since a user without rights gets 403 even for a kind that does not exist.
func (s *Snapshot) listGateways(ctx context.Context, config *rest.Config, client dynamic.Interface, request Request) error {
	groups, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	if apierrors.IsNotFound(groups.RESTClient().Get().AbsPath("/apis", gatewayapi.Group).Do(ctx).Error()) {
		return nil
	}
	request.Everywhere = GatewayKinds
	for _, kind := range GatewayKinds {
		part := &Snapshot{Set: s.Set}
		switch err := part.listWidest(ctx, client, kind, request); {
		case apierrors.IsForbidden(err), part.Confined != nil:
			s.Unseen = append(s.Unseen, resources[kind].plural)
		case err != nil && !apierrors.IsNotFound(err):
			return fmt.Errorf("listing %s at %s: %w", resources[kind].plural, config.Host, err)
		}
	}
	return nil
}

// HasAll reports whether a kind of the request's Everywhere was read in all namespaces.
func (s *Snapshot) HasAll(kind schema.GroupKind) bool {
	return !slices.Contains(slices.Concat(s.Forbidden, s.Confined), resources[kind].plural)
}

func (s *Snapshot) listWidest(ctx context.Context, client dynamic.Interface, kind schema.GroupKind, request Request) error {
	if request.Namespace == "" || !slices.Contains(request.Everywhere, kind) {
		return s.list(ctx, client, kind, request)
	}
	wide := request
	wide.Namespace = ""
	if err := s.list(ctx, client, kind, wide); !apierrors.IsForbidden(err) {
		return err
	}
	err := s.list(ctx, client, kind, request)
	if err == nil {
		s.Confined = append(s.Confined, resources[kind].plural)
	}
	return err
}

func (s *Snapshot) list(ctx context.Context, client dynamic.Interface, kind schema.GroupKind, request Request) error {
	r := resources[kind]
	err := s.listVersion(ctx, client, kind, r, request)
	for i := 0; i < len(r.older) && apierrors.IsNotFound(err); i++ {
		r.version = r.older[i]
		err = s.listVersion(ctx, client, kind, r, request)
	}
	return err
}

func (s *Snapshot) listVersion(ctx context.Context, client dynamic.Interface, kind schema.GroupKind, r resource, request Request) error {
	namespace := request.Namespace
	if manifest.ClusterScoped(kind) {
		namespace = ""
	}
	api := client.Resource(schema.GroupVersionResource{Group: kind.Group, Version: r.version, Resource: r.plural}).Namespace(namespace)
	count := 0
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return api.List(ctx, options)
	})
	pages.PageBufferSize = 0
	defer func() { request.Progress(r.plural, count) }()
	return pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: r.fieldSelector, Limit: int64(pageSize)}, func(item runtime.Object) error {
		data, err := json.Marshal(item)
		if err != nil {
			return err
		}
		objects, problems := manifest.FromJSON(data)
		if len(problems) > 0 {
			return problems[0]
		}
		s.Put(objects[0])
		count++
		if count%pageSize == 0 {
			request.Progress(r.plural, count)
		}
		return nil
	})
}
