package cli

import (
	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/check"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say which Ingresses will answer as they do on ingress-nginx, and which routes will be served",
		Long: `Give each Ingress a verdict: same, differs or unsupported, with the cause and the
fix of each finding, and print the lines that the fleet's resource needs. It reads
the files that -f names, or else the cluster. Where the bundled NGINX is at hand,
that loads the configuration too.

Gateways, ListenerSets, routes and policies are served, shadowed by an Ingress,
unguarded, partial or unserved.

Exit status: 0 if all are the same, served or shadowed, no line is needed and every
guard acts as before; 1 if not; 2 if the input could not be read.`,
		Example: `  tidegate check
  helm template ./chart | tidegate check -f -
  tidegate check --fleet-file fleet.yaml -o html > report.html`,
		Args: takes(),
	}
	source := addSourceFlags(cmd)
	source.neighbours = true
	cmd.Flags().Lookup("namespace").Usage = "report only on this namespace; in files, objects that name none are taken to be in it"
	output := addOutputFlag(cmd, formatText, formatJSON, "html")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		input, err := source.read(cmd)
		if err != nil {
			return err
		}
		report, err := check.Run(cmd.Context(), input)
		if err != nil {
			return err
		}
		if len(report.Ingresses)+len(report.GatewayAPI) == 0 {
			cmd.PrintErrln("warning: no Ingress was examined, and no Gateway; if the input has some, look at --namespace, --class and the fleet's class")
		}
		write := report.WriteText
		if output.format == "html" {
			write = report.WriteHTML
		}
		if err := output.print(cmd, report, write); err != nil || report.AllSame() {
			return err
		}
		return errFound
	}
	return cmd
}
