package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/cli/cutover"
)

// takeoverPlan is the change that cutover or adopt is about to make.
type takeoverPlan interface {
	Blocked() bool
	DryRun(context.Context) error
	Apply(ctx context.Context, progress func(stage string)) error
	WriteText(io.Writer) error
}

// takeoverFlags are those that cutover and adopt share.
type takeoverFlags struct {
	cluster *genericclioptions.ConfigFlags
	output  *outputFlag
	dryRun  *bool
}

func addTakeoverFlags(cmd *cobra.Command) takeoverFlags {
	return takeoverFlags{
		cluster: addClusterFlags(cmd),
		output:  addOutputFlag(cmd, formatText, formatJSON),
		dryRun:  cmd.Flags().Bool("dry-run", false, "show the changes and anything that blocks them, without making them"),
	}
}

// run prepares a plan, applies it unless it is blocked, and prints it.
func (f takeoverFlags) run(cmd *cobra.Command, prepare func(client.Client) (takeoverPlan, error)) error {
	config, err := clusterConfig(f.cluster)
	if err != nil {
		return err
	}
	c, err := cutover.NewClient(config)
	if err != nil {
		return err
	}
	plan, err := prepare(c)
	switch {
	case err != nil, plan.Blocked():
	case *f.dryRun:
		err = plan.DryRun(cmd.Context())
	default:
		err = plan.Apply(cmd.Context(), func(stage string) { cmd.PrintErrln(stage) })
	}
	if err != nil {
		return err
	}
	if err := f.output.print(cmd, plan, plan.WriteText); err != nil || !plan.Blocked() {
		return err
	}
	return errFound
}
