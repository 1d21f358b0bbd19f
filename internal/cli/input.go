package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// addFilesFlag gives cmd an -f that can be repeated.
func addFilesFlag(cmd *cobra.Command) *[]string {
	paths := cmd.Flags().StringArrayP("filename", "f", nil, "a file or folder of manifests, or - for standard input; can be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	return paths
}

// readFiles reads what -f names, and prints the warnings.
func readFiles(cmd *cobra.Command, paths []string) (*manifest.Set, error) {
	set, warnings, err := manifest.Read(paths, cmd.InOrStdin())
	printWarnings(cmd, warnings)
	return set, err
}

func printWarnings(cmd *cobra.Command, warnings []manifest.Problem) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", warning)
	}
}

// interruptible lets a signal end a command that is waiting for its standard input.
type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	buffer, done := make([]byte, len(p)), make(chan error, 1)
	go func() {
		n, err := i.reader.Read(buffer)
		buffer = buffer[:n]
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer), err
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	}
}
