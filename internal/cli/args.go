package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// takes accepts one argument for each name.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return withHelp(cmd, fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names, " and ")))
		case len(args) == len(names):
			return nil
		case cmd.Flags().Lookup("filename") != nil:
			return fmt.Errorf("%q is not expected; if it is a file, put -f before it", args[len(names)])
		default:
			return withHelp(cmd, fmt.Errorf("%q is not expected", args[len(names)]))
		}
	}
}

// takesAtMost also accepts no argument.
func takesAtMost(name string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return takes(name)(cmd, args)
	}
}

func withHelp(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
}
