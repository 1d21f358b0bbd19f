package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/inspect"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [FLEET...]",
		Short: "Show the health of each fleet and Gateway",
		Long: `Show each fleet with its pods, their load, its problems and the certificates that have
expired or expire soon. Show each Gateway with its listeners and the routes that it
does not serve in full.

The exit status is 1 if a fleet is not available, its routes are not current, its
rollout is stuck, or it serves an expired certificate. A fleet in shadow is never
called healthy, since it takes no production traffic, but that alone exits with 0.`,
		Example: `  tidegate status
  tidegate status public -o json`,
	}
	flags := addInspectionFlags(cmd)
	output := addOutputFlag(cmd, formatText, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		cluster, err := openInstallation(flags)
		if err != nil {
			return err
		}
		status, err := cluster.Status(cmd.Context(), names...)
		if err != nil {
			return err
		}
		if err := output.print(cmd, status, status.Print); err != nil {
			return err
		}
		if slices.ContainsFunc(status.Fleets, func(f inspect.Fleet) bool { return f.State == inspect.Unhealthy }) {
			return errFound
		}
		return nil
	}
	return cmd
}

// addInspectionFlags gives cmd kubectl's flags, with --namespace standing for the operator's.
func addInspectionFlags(cmd *cobra.Command) *genericclioptions.ConfigFlags {
	flags := addClusterFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the operator's namespace (default " + v1alpha1.DefaultNamespace + ")"
	cmd.Flags().StringVar(flags.Namespace, "operator-namespace", "", "the same as --namespace, under the name that top and config use")
	return flags
}

func openInstallation(flags *genericclioptions.ConfigFlags) (*inspect.Cluster, error) {
	config, err := clusterConfig(flags)
	if err != nil {
		return nil, err
	}
	return inspect.New(config, cmp.Or(*flags.Namespace, v1alpha1.DefaultNamespace))
}
