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
		Short: "Write the NginxIngressController for the controller that runs today, or routes for its Ingresses",
		Long: `Write a NginxIngressController for an ingress-nginx install or an AKS application
routing resource, and list what could not be carried over. It reads the files
that -f names, or else the cluster, and changes nothing.

Files may hold the install's objects, its Helm values under any alias, a Flux
HelmRelease, an Argo CD Application, RKE2's HelmChartConfig, or only the
controller's ConfigMap.

The fleet gets the host bindings and keys that the input's Ingresses need. From
files with no Ingress, it leaves open all that ingress-nginx leaves open.

With --to gateway-api it writes the Gateways and HTTPRoutes that answer as a fleet's
Ingresses do, to be applied beside them. Its exit status is then 0 if all was
converted, 1 if it lists something that was not, and 2 if the input could not be read.`,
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
	cmd.Flags().StringVar(&in.Class, "class", "", "use only the install that serves this Ingress class")
	cmd.Flags().BoolVar(&in.Shadow, "shadow", true, "write a fleet that runs beside the old controller; false writes one that takes its class and addresses")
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
