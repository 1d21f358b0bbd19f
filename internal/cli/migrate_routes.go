package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/convert"
)

// The values of migrate's --to.
const (
	toFleet  = "fleet"
	toRoutes = "gateway-api"
)

// routeMigration is migrate with --to gateway-api.
type routeMigration struct {
	to      string
	source  source
	options convert.Options
}

func (m *routeMigration) addFlags(cmd *cobra.Command) {
	addChoiceFlag(cmd, &m.to, "to", "what to write", toFleet, toRoutes)
	cmd.Flags().StringVar(&m.options.Ingress, "ingress", "", "with --to gateway-api, convert only the Ingress of this name")
	cmd.Flags().StringVar(&m.source.input.FleetName, "fleet", "", "with --to gateway-api, use only the NginxIngressController of this name")
	cmd.Flags().StringVar(&m.source.fleetFile, "fleet-file", "", "with --to gateway-api, take the fleet from this file")
	cmd.Flags().BoolVar(&m.options.OldCRDs, "old-crds", false, "with --to gateway-api, write only what the CRDs of Gateway API v1.2.1 accept")
}

// checkFlags rejects the flags that belong to the other value of --to.
func (m *routeMigration) checkFlags(cmd *cobra.Command) error {
	others := map[string][]string{toFleet: {"ingress", "fleet", "fleet-file", "old-crds"}, toRoutes: {"release", "shadow"}}
	for _, name := range others[m.to] {
		if cmd.Flags().Changed(name) {
			return withHelp(cmd, fmt.Errorf("--%s cannot be used with --to %s", name, m.to))
		}
	}
	return nil
}

func (m *routeMigration) run(cmd *cobra.Command, output *outputFlag) error {
	input, err := m.source.read(cmd)
	if err != nil {
		return err
	}
	if input.Partial {
		cmd.PrintErrln("warning: the Ingresses of some namespaces could not be listed, so a host that they share may be converted wrongly")
	}
	result, err := convert.Run(input, m.options)
	if err != nil {
		return err
	}
	if output.format != formatJSON && !isTerminal(cmd.OutOrStdout()) {
		cmd.PrintErr(result.Remarks())
	}
	if err := output.print(cmd, result, result.WriteYAML); err != nil || len(result.Problems) == 0 {
		return err
	}
	return errFound
}
