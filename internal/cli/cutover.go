package cli

import (
	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/cutover"
)

func newCutoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cutover FLEET",
		Short: "Point the old controller's Service at a fleet, or back",
		Long: `Point the old controller's Service at a fleet's pods, so that the IP address stays,
and have the fleet write that address into the status of Ingresses.

Exit status: 0 if it switched or would switch, 1 if something is in the way, 2 on an error.`,
		Example: `  tidegate cutover nginx --dry-run
  tidegate cutover nginx
  tidegate cutover nginx --back`,
		Args:              takes("a fleet's name"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cluster := addClusterFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "the Service's namespace, which must be the fleet's"
	output := addOutputFlag(cmd, formatText, formatJSON)
	var request cutover.Request
	cmd.Flags().StringVar(&request.Service, "service", "", "the old controller's Service, in the fleet's namespace (default: the one that migrate found)")
	cmd.Flags().BoolVar(&request.Back, "back", false, "undo a cut-over")
	cmd.Flags().BoolVar(&request.Force, "force", false, "go on although an owner or Helm may revert or delete the Service")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the changes and what is in their way, and make none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Fleet, request.Namespace = args[0], *cluster.Namespace
		config, err := clusterConfig(cluster)
		if err != nil {
			return err
		}
		client, err := cutover.NewClient(config)
		if err != nil {
			return err
		}
		plan, err := cutover.Prepare(cmd.Context(), client, request)
		switch {
		case err != nil, len(plan.Obstacles) > 0:
		case *dryRun:
			err = plan.DryRun(cmd.Context())
		default:
			err = plan.Apply(cmd.Context(), func(stage string) { cmd.PrintErrln(stage) })
		}
		if err != nil {
			return err
		}
		if err := output.print(cmd, plan, plan.WriteText); err != nil || len(plan.Obstacles) == 0 {
			return err
		}
		return errFound
	}
	return cmd
}
