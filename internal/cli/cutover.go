package cli

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/cli/cutover"
)

func newCutoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cutover FLEET",
		Short: "Point the old controller's Service at a fleet, or back",
		Long: `Point the old controller's Service at a fleet's pods, so that traffic moves to the
fleet and the IP address stays the same. The fleet then writes that address into the
status of its Ingresses. Undo it with --back.

The exit status is 0 if the switch succeeded or would succeed, 1 if something
blocks it, and 2 on an error.`,
		Example: `  tidegate cutover nginx --dry-run
  tidegate cutover nginx
  tidegate cutover nginx --back`,
		Args:              takes("a fleet's name"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addTakeoverFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the Service's namespace, which must be the fleet's"
	var request cutover.Request
	cmd.Flags().StringVar(&request.Service, "service", "", "the old controller's Service, in the fleet's namespace (default: the one that migrate found)")
	cmd.Flags().BoolVar(&request.Back, "back", false, "undo a cut-over")
	cmd.Flags().BoolVar(&request.Force, "force", false, "continue even if Helm, a GitOps tool or the Service's owner may revert or delete the Service")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Fleet = args[0]
		request.Namespace = *flags.cluster.Namespace
		return flags.run(cmd, func(c client.Client) (takeoverPlan, error) {
			return cutover.Prepare(cmd.Context(), c, request)
		})
	}
	return cmd
}
