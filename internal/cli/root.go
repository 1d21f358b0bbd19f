// Package cli owns the command line: flags, output formats and exit statuses. Each command has a file here, and does
// its work in another package.
//
// Results go to the command's standard output; progress, warnings and errors go to its standard error. A command that
// ran and found something wrong returns errFound. Any other error means that it could not do its job.
package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/printable"
)

// The exit statuses of every command.
const (
	exitOK     = 0
	exitFound  = 1
	exitFailed = 2
)

// errFound ends a command whose output already says what it found.
var errFound = errors.New("see the findings")

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "tidegate",
		Short:         "Autoscaled NGINX fleets for Kubernetes Ingress",
		Example:       "  tidegate check -f manifests/\n  tidegate status",
		Version:       currentBuild().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(withHelp)
	root.AddCommand(
		newTuneCommand(),
		newOperatorCommand(),
		newRenderCommand(),
		newStatusCommand(),
		newTopCommand(),
		newConfigCommand(),
		newBugReportCommand(),
		newServeCommand(),
		newCheckCommand(),
		newExplainCommand(),
		newMigrateCommand(),
		newCompareCommand(),
		newCutoverCommand(),
		newAdoptCommand(),
		newVersionCommand(),
	)
	return root
}

// Run runs the command that args name, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(interruptible{ctx, stdin})
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitFound
	default:
		root.PrintErr("error: ")
		for line := range strings.Lines(err.Error()) {
			root.PrintErrln(printable.Text(strings.TrimSpace(line))) // It may quote a file or a server.
		}
		return exitFailed
	}
}
