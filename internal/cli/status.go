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
		Short: "Show each fleet, its pods, load, lag and problems",
		Long: `Show each fleet, its pods, load, lag and problems, and each Gateway with its
listeners and the routes that it does not serve in full.

The exit status is 1 if a fleet is not available or its routes are not current.`,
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
		if slices.ContainsFunc(status.Fleets, func(f inspect.Fleet) bool { return !f.Healthy }) {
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
	return flags
}

func openInstallation(flags *genericclioptions.ConfigFlags) (*inspect.Cluster, error) {
	config, err := clusterConfig(flags)
	if err != nil {
		return nil, err
	}
	return inspect.New(config, cmp.Or(*flags.Namespace, v1alpha1.DefaultNamespace))
}
