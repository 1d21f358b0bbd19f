package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tidegate.dev/tidegate/internal/operator"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

func newOperatorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "Run the operator (the Helm chart runs this command)",
		Long: `Run the operator (the Helm chart runs this command).

The chart sets TIDEGATE_POD_NAMESPACE and TIDEGATE_POD_NAME. With them, --namespace
defaults to the pod's namespace, and --image to the image of its container "operator".`,
		Example: "  tidegate operator --kubeconfig ~/.kube/config --log-level debug",
		Args:    takes(),
	}
	var o operator.Options
	var level slog.Level
	kubeconfig := clientcmd.NewDefaultClientConfigLoadingRules()
	addInstallationFlags(cmd, &o.Installation)
	flags := cmd.Flags()
	flags.StringVar(&kubeconfig.ExplicitPath, "kubeconfig", "", "a kubeconfig file, for running outside the cluster")
	flags.StringSliceVar(&o.FleetNamespaces, "fleet-namespaces", nil, `the namespaces in which fleets may run, besides the operator's own; "*" allows all`)
	flags.StringSliceVar(&o.SecretNamespaces, "secret-namespaces", nil, "the namespaces in which Secrets may be read, besides the fleets' own (default: all)")
	addChoiceFlag(cmd, &o.DefaultFleet, "default-fleet", `create a fleet named "default" with this type of load balancer`, "none", "public", "private")
	flags.StringVar(&o.DefaultFleetClass, "default-fleet-class", "nginx", "the ingress class of the default fleet")
	flags.StringVar(&o.GatewayClass, "gateway-class", "tidegate", `the GatewayClass to create, whose Gateways each get a fleet; "" for none`)
	flags.BoolVar(&o.KeyVault.Enabled, "key-vault", false, "fetch certificates from Azure Key Vault")
	addChoiceFlag(cmd, &o.Webhook, "webhook", "what the admission webhook does when an Ingress has problems", "refuse", "warn", "none")
	flags.StringVar(&o.FeedAddress, "feed-address", fmt.Sprint(":", fleet.OperatorFeedPort), "the address on which the operator streams routes to proxy pods")
	flags.StringVar(&o.WebhookAddress, "webhook-address", ":10250", "the address for the admission webhook and live traffic data")
	flags.StringVar(&o.MetricsAddress, "metrics-address", ":8443", "the address for /metrics, served over HTTPS")
	flags.StringVar(&o.ProbeAddress, "probe-address", ":8081", "the address for /healthz and /readyz")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if vault := o.KeyVault; vault.Enabled && (vault.TenantID == "" || vault.ClientID == "") {
			return errors.New("--key-vault needs --key-vault-tenant-id and --key-vault-client-id")
		}
		if o.Webhook == "none" {
			o.Webhook = ""
		}
		// Kustomize rewrites a pod's namespace and image, but not its arguments.
		if namespace := os.Getenv("TIDEGATE_POD_NAMESPACE"); namespace != "" && !flags.Changed("namespace") {
			o.Namespace = namespace
		}
		if !flags.Changed("image") {
			o.ImageFromPod = os.Getenv("TIDEGATE_POD_NAME")
		}
		handler := slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level})
		slog.SetDefault(slog.New(handler))
		log.SetLogger(logr.FromSlogHandler(handler))
		klog.SetLogger(logr.FromSlogHandler(handler))
		cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(kubeconfig, &clientcmd.ConfigOverrides{}).ClientConfig()
		if err != nil {
			return fmt.Errorf("finding the cluster: %w", err)
		}
		cluster.QPS = -1 // The API server's priority and fairness sets the pace.
		return operator.Run(cmd.Context(), cluster, o)
	}
	return cmd
}
