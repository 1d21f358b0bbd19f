package cli

import "github.com/spf13/cobra"

func newBugReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bug-report",
		Short: "Gather versions, resources, events and logs for a bug report",
		Long: `Gather versions, resources, events and logs to attach to a bug report.

The command reads no Secret or ConfigMap. It leaves out access logs, and the value of
every setting and annotation that is not a boolean or a short number. The names of
hosts, paths and objects stay in, so read the report before you publish it.`,
		Example: "  tidegate bug-report > report.txt",
		Args:    takes(),
	}
	flags := addInspectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := openInstallation(flags)
		if err != nil {
			return err
		}
		return cluster.WriteReport(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), currentBuild())
	}
	return cmd
}
