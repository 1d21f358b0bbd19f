package cli

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/cli/cutover"
)

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt FLEET",
		Short: "Make a fleet the owner of the old controller's Services and IngressClass",
		Long: `Make a fleet the owner of the old controller's Services and IngressClass, so that
changes to the fleet apply to the addresses that clients already use.

The command copies the Services' settings into the fleet's spec and sets spec.takeover
to Adopt. The operator then cuts over any Service that still selects the old pods.

The exit status is 0 if the adoption succeeded or would succeed, 1 if something
blocks it, and 2 on an error.`,
		Example: `  tidegate adopt nginx --dry-run
  tidegate adopt nginx`,
		Args:              takes("a fleet's name"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addTakeoverFlags(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("namespace")) // The Services are in the fleet's namespace.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.run(cmd, func(c client.Client) (takeoverPlan, error) {
			return cutover.PrepareAdoption(cmd.Context(), c, args[0])
		})
	}
	return cmd
}
