// Package operator runs Tidegate's controllers, the only code that writes to the API server by itself. Every replica
// watches and serves the feed; only the leader writes.
package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/authority"
	"tidegate.dev/tidegate/internal/operator/autoscale"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/operator/fleets"
	"tidegate.dev/tidegate/internal/operator/keyvault"
	"tidegate.dev/tidegate/internal/operator/routing"
	"tidegate.dev/tidegate/internal/operator/traffic"
	"tidegate.dev/tidegate/internal/pki"
)

// operatorContainer is the operator's container in the chart. An injected sidecar may come before it.
const operatorContainer = "operator"

// Options are the operator's flags.
type Options struct {
	fleet.Installation
	// ImageFromPod names the operator's own pod, whose image then takes the place of Image. It may be empty.
	ImageFromPod string
	// FleetNamespaces are where fleets may live, besides the operator's namespace. "*" is everywhere.
	FleetNamespaces []string
	// SecretNamespaces are where Secrets may be read, besides the fleets' namespaces. Empty means everywhere.
	SecretNamespaces []string
	// DefaultFleet is public, private or none.
	DefaultFleet, DefaultFleetClass string
	// GatewayClass is the class that gives each Gateway a fleet, or empty to make none.
	GatewayClass string
	// Webhook is warn, refuse, or empty for none.
	Webhook string

	FeedAddress, MetricsAddress, ProbeAddress, WebhookAddress string
}

// fleetNamespaces is empty for all.
func (o Options) fleetNamespaces() []string {
	if slices.Contains(o.FleetNamespaces, "*") {
		return nil
	}
	return union([]string{o.Namespace}, o.FleetNamespaces)
}

// secretNamespaces is empty for all.
func (o Options) secretNamespaces() []string {
	if len(o.SecretNamespaces) == 0 || o.fleetNamespaces() == nil {
		return nil
	}
	return union(o.fleetNamespaces(), o.SecretNamespaces)
}

// keyVaultNamespaces are where certificates are fetched. It is empty for all.
func (o Options) keyVaultNamespaces() []string {
	if o.KeyVault.Enabled {
		return o.secretNamespaces()
	}
	return o.fleetNamespaces()
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Run runs the operator until ctx ends or it loses its lead. The process must end then, as its lease is given up.
func Run(ctx context.Context, cluster *rest.Config, o Options) error {
	identity := &pki.Identity{}
	mgr, err := newManager(cluster, o, identity)
	if err != nil {
		return fmt.Errorf("starting the operator: %w", err)
	}
	if o.Cloud, err = fleets.DetectCloud(ctx, mgr.GetAPIReader()); err != nil {
		return err
	}
	if o.ImageFromPod != "" {
		if o.Image, err = ownImage(ctx, mgr.GetAPIReader(), client.ObjectKey{Namespace: o.Namespace, Name: o.ImageFromPod}); err != nil {
			return fmt.Errorf("finding the fleets' image, as --image is not given: %w", err)
		}
	}
	routes, err := routing.Setup(mgr, routing.Options{
		Namespace: o.Namespace, Identity: identity, FeedAddress: o.FeedAddress, FeedService: fleet.OperatorService,
		SecretNamespaces: o.secretNamespaces(), FleetNamespaces: o.fleetNamespaces(), GatewayClass: o.GatewayClass, Webhook: o.Webhook,
	})
	if err != nil {
		return err
	}
	err = errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		authority.Setup(mgr, o.Namespace, identity),
		fleets.Setup(mgr, o.Installation, o.fleetNamespaces()),
		fleets.SetupDefault(mgr, o.DefaultFleet, o.DefaultFleetClass),
		autoscale.Setup(mgr, autoscale.Options{Namespace: o.Namespace, Identity: identity}),
		traffic.Setup(mgr, traffic.Options{Namespace: o.Namespace, Identity: identity, Routes: routes, Demand: autoscale.Demand}),
	)
	if o.Webhook != "" {
		err = errors.Join(err, authority.SetupWebhook(mgr, o.Namespace))
	}
	if o.KeyVault.Enabled {
		err = errors.Join(err, keyvault.Setup(mgr, o.KeyVault, routes.Cache(), routes))
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// ownImage reads the pod and not its Deployment, which during a rollout names an image that this operator may not suit.
func ownImage(ctx context.Context, reader client.Reader, key client.ObjectKey) (string, error) {
	var pod corev1.Pod
	if err := reader.Get(ctx, key, &pod); err != nil {
		return "", err
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == operatorContainer {
			return container.Image, nil
		}
	}
	return "", fmt.Errorf("pod %s has no container named %s", key, operatorContainer)
}

func newManager(cluster *rest.Config, o Options, identity *pki.Identity) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	webhookHost, port, err := net.SplitHostPort(o.WebhookAddress)
	webhookPort, badPort := strconv.Atoi(port)
	if err != nil || badPort != nil {
		return nil, fmt.Errorf("the webhook's address %q is not [HOST]:PORT", o.WebhookAddress)
	}
	serving := []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = identity.Certificate }}
	return manager.New(cluster, manager.Options{
		Scheme: scheme,
		// Routing watches what users write, with informers of its own.
		Cache:                         apply.CacheOptions(o.fleetNamespaces(), o.keyVaultNamespaces()),
		LeaderElection:                true,
		LeaderElectionID:              fleet.OperatorService,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        o.ProbeAddress,
		Metrics: metricsserver.Options{
			BindAddress:    o.MetricsAddress,
			SecureServing:  true,
			FilterProvider: requireAccess,
			TLSOpts:        serving,
		},
		WebhookServer: webhook.NewServer(webhook.Options{Host: webhookHost, Port: webhookPort, TLSOpts: serving}),
		// Names are checked across the process, in which tests run several operators.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
}
