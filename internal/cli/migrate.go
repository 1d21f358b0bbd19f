package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/snapshot"
	"tidegate.dev/tidegate/internal/cli/migrate"
)

func newMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Generate a fleet from your current controller, or Gateway API routes from Ingresses",
		Long: `Print an NginxIngressController that replaces an ingress-nginx installation or an AKS
application routing resource, and list the settings that could not be carried over.
The command reads the files that -f names, or else the cluster, and changes nothing.

The files may hold the installation's objects, its Helm values (also as a subchart),
a Flux HelmRelease, an Argo CD Application, an RKE2 HelmChartConfig, or only the
controller's ConfigMap.

Tidegate's defaults are stricter than ingress-nginx's, so the fleet gets the
hostBindings and config keys that your Ingresses need. If the files have no Ingress,
the fleet allows everything that ingress-nginx allows.

With --to gateway-api, the command prints Gateways and HTTPRoutes that behave like a
fleet's Ingresses and can be applied alongside them. The exit status is then 0 if
everything was converted, 1 if something was not, and 2 if the input could not be read.`,
		Example: `  tidegate migrate > fleet.yaml
  tidegate migrate -f values.yaml --release edge -n ingress > fleet.yaml
  tidegate migrate -f helmrelease.yaml > fleet.yaml
  tidegate migrate --to gateway-api -n shop > routes.yaml`,
		Args: takes(),
	}
	var in migrate.Input
	paths, cluster := addFilesFlag(cmd), addClusterFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the old controller's namespace; with --to gateway-api, the one to convert"
	output := addOutputFlag(cmd, "yaml", formatJSON)
	cmd.Flags().StringVar(&in.Release, "release", "", "the Helm release that a values file is for (default ingress-nginx)")
	cmd.Flags().StringVar(&in.Class, "class", "", "use only the installation that serves this Ingress class")
	cmd.Flags().BoolVar(&in.Shadow, "shadow", true, "write a fleet that runs alongside the old controller; with false, the fleet creates the IngressClass and requests the old addresses itself")
	routes := &routeMigration{source: source{paths: paths, cluster: cluster, neighbours: true}}
	routes.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := routes.checkFlags(cmd); err != nil {
			return err
		}
		if routes.to == toRoutes {
			routes.source.input.Class = in.Class
			return routes.run(cmd, output)
		}
		in.Namespace = *cluster.Namespace
		if len(*paths) > 0 {
			if err := readInstallFiles(cmd, *paths, &in); err != nil {
				return err
			}
		} else {
			live, err := readCluster(cmd, cluster, snapshot.Request{
				Namespace: in.Namespace,
				Required:  []schema.GroupKind{manifest.Deployment, manifest.Service, manifest.ConfigMap},
				Optional: []schema.GroupKind{
					manifest.DaemonSet, manifest.Autoscaler, manifest.IngressClass, manifest.AKSFleet, manifest.Ingress, manifest.Namespace,
					manifest.ServiceAccount, manifest.DisruptionBudget, manifest.NetworkPolicy, manifest.ScaledObject, manifest.ExternalDNS, manifest.ClusterExternalDNS,
				},
				Everywhere: []schema.GroupKind{manifest.Ingress, manifest.Service},
			})
			if err != nil {
				return err
			}
			in.Set, in.Live = live.Set, true
			in.Partial = !live.HasAll(manifest.Ingress) || !live.HasAll(manifest.Service)
		}
		result, err := migrate.Run(in)
		if err != nil {
			return err
		}
		if output.format != formatJSON && !isTerminal(cmd.OutOrStdout()) {
			cmd.PrintErr(result.Remarks())
		}
		return output.print(cmd, result, result.WriteYAML)
	}
	return cmd
}

// readInstallFiles reads objects, and the Helm values that other commands would skip.
func readInstallFiles(cmd *cobra.Command, paths []string, in *migrate.Input) error {
	set, warnings, err := manifest.Read(paths, cmd.InOrStdin())
	printWarnings(cmd, slices.DeleteFunc(warnings, func(warning manifest.Problem) bool {
		if warning.Skipped == nil || !migrate.IsValues(warning.Skipped) {
			return false
		}
		in.Values = append(in.Values, warning.Skipped)
		return true
	}))
	in.Set = set
	if err == nil && in.Namespace != "" {
		set.Place(in.Namespace)
	}
	return err
}
