package cli

import (
	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/check"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report which Ingresses will behave as on ingress-nginx, and which routes will be served",
		Long: `Report whether each Ingress will behave on Tidegate as it does on ingress-nginx. The
verdict is same, differs or unsupported, and each finding has a cause and a fix. The
report ends with any lines that you need to add to the NginxIngressController.

Gateways, ListenerSets, routes and policies get one of these verdicts:
  served      it works as written
  shadowed    an Ingress still has the same host or path
  unguarded   requests may reach its backends without its access controls
  partial     a rule, listener, backend or annotation does not work
  unserved    it is not served at all

The command reads the files that -f names, or else the cluster. If the bundled NGINX
is installed, it also tests the configuration.

The exit status is 0 if every verdict is same, served or shadowed, no line needs to be
added, and all access controls work as before. It is 1 otherwise, and 2 if the input
could not be read.`,
		Example: `  tidegate check
  helm template ./chart | tidegate check -f -
  tidegate check --fleet-file fleet.yaml -o html > report.html`,
		Args: takes(),
	}
	source := addSourceFlags(cmd)
	source.neighbours = true
	cmd.Flags().Lookup("namespace").Usage = "report only on this namespace; objects in files that have no namespace are put in it"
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
			cmd.PrintErrln("warning: no Ingress or Gateway was examined; if the input has some, check --namespace, --class and the fleet's class")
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
