// Package inspect reads a running installation: the status of its fleets, and a report to attach to a bug. It writes
// nothing to the cluster. The status reads Secrets for the dates of certificates, and the report reads no Secret or ConfigMap.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// Cluster reads one installation.
type Cluster struct {
	client    client.Client
	clientset kubernetes.Interface
	config    *rest.Config
	// namespace is the operator's.
	namespace string
	now       func() time.Time
}

// New returns a reader for the installation whose operator runs in the namespace.
func New(config *rest.Config, namespace string) (*Cluster, error) {
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1 // Requests are made one at a time.
	c, err := client.New(config, client.Options{Scheme: types})
	if err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	return &Cluster{c, clientset, config, namespace, time.Now}, err
}

func (c *Cluster) fleets(ctx context.Context, names []string) ([]v1alpha1.NginxIngressController, error) {
	var list v1alpha1.NginxIngressControllerList
	if err := c.client.List(ctx, &list); meta.IsNoMatchError(err) {
		return nil, errors.New("this cluster does not have Tidegate installed; install its chart, or choose another cluster with --context")
	} else if err != nil {
		return nil, fmt.Errorf("listing fleets: %w", err)
	}
	fleets := slices.DeleteFunc(list.Items, func(r v1alpha1.NginxIngressController) bool {
		return !r.Managed() || (len(names) > 0 && !slices.Contains(names, r.Name))
	})
	for _, name := range names {
		if !slices.ContainsFunc(fleets, func(r v1alpha1.NginxIngressController) bool { return r.Name == name }) {
			return nil, fmt.Errorf("there is no Tidegate fleet named %q; kubectl get tide lists the fleets", name)
		}
	}
	return fleets, nil
}
