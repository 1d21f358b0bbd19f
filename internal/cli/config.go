package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/printable"
	"tidegate.dev/tidegate/internal/live"
)

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [FLEET]",
		Short: "Print the nginx.conf that a fleet runs, or a host's records",
		Long: `Print the nginx.conf that one pod of a fleet runs. Hosts, paths and endpoints are
not in that file: they are records, which --host prints as JSON.

Keys and password files are left out, and so is the text of request headers, URL
parameters and conditions, since it may be a credential.`,
		Example: `  tidegate config public
  tidegate config public --host shop.example.com
  tidegate config --status-port 10254`,
		Args:              takesAtMost("a fleet"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var query live.Query
	flags := addLiveFlags(cmd, addClusterFlags(cmd))
	cobra.CheckErr(cmd.Flags().MarkHidden("namespace"))
	output := addOutputFlag(cmd, formatText, formatJSON)
	cmd.Flags().StringVar(&query.Host, "host", "", "print the records that serve this host name")
	cmd.Flags().StringVar(&query.Pod, "pod", "", "ask this pod (default: the first ready one)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, _, err := flags.open(cmd)
		if err != nil {
			return err
		}
		query.Fleet, query.Host = strings.Join(args, ""), strings.ToLower(query.Host)
		config, err := source.Config(cmd.Context(), query)
		if err != nil {
			return err
		}
		return output.print(cmd, config, func(w io.Writer) error { return printConfig(w, config) })
	}
	return cmd
}

func printConfig(w io.Writer, config *live.Config) error {
	var text strings.Builder
	if config.Records != nil {
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(config.Records); err != nil {
			return err
		}
	} else {
		if config.Pod != "" {
			fmt.Fprintf(&text, "# Fleet %s, pod %s\n", config.Fleet, config.Pod)
		}
		text.WriteString(config.NGINX)
	}
	var out printable.Lines
	for line := range strings.Lines(text.String()) {
		out.Addf("%s", strings.TrimSuffix(line, "\n"))
	}
	return out.Print(w)
}
