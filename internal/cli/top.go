package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tidegate.dev/tidegate/internal/cli/top"
	"tidegate.dev/tidegate/internal/live"
)

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top [FLEET]",
		Short: "Show live traffic by host, Ingress or route, and backend pod",
		Long: `Show the requests, errors, latency, retries and ejections of every fleet or of one,
by host, by Ingress or route, or by backend pod. It needs no Prometheus.

In a terminal the table refreshes every second: Tab changes the view, s the order,
/ filters, the arrows scroll, and q quits. Otherwise it is printed once.
A user who has permissions in only one namespace sees only that one.`,
		Example: `  tidegate top
  tidegate top public --by pod --sort errors --filter checkout
  tidegate top -n shop --window 10s -o json`,
		Args:              takesAtMost("a fleet"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var view top.View
	flags := addLiveFlags(cmd, addClusterFlags(cmd))
	cmd.Flags().Lookup("namespace").Usage = "show only this namespace"
	output := addOutputFlag(cmd, formatText, formatJSON)
	addChoiceFlag(cmd, &view.By, "by", "what a row is", top.Groupings...)
	addChoiceFlag(cmd, &view.Sort, "sort", "the order of the rows", top.Orders...)
	cmd.Flags().StringVar(&view.Filter, "filter", "", "show only the rows whose names contain this text")
	window := cmd.Flags().Duration("window", live.MaxSeconds*time.Second, "the longest time that rates and latencies cover; if it is given, a single table waits for all of it")
	once := cmd.Flags().Bool("once", false, "print one table, even in a terminal")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		seconds := int(*window / time.Second)
		if seconds < 1 || seconds > live.MaxSeconds || *window%time.Second != 0 {
			return fmt.Errorf("--window %s is not possible; give whole seconds from 1s to %ds", window, live.MaxSeconds)
		}
		source, namespace, err := flags.open(cmd)
		if err != nil {
			return err
		}
		read := func(ctx context.Context) (*top.Report, error) {
			traffic, err := source.Traffic(ctx, live.Query{Fleet: strings.Join(args, ""), Namespace: namespace, Seconds: seconds})
			return top.NewReport(traffic, namespace), err
		}
		report, err := read(cmd.Context())
		if err != nil {
			return err
		}
		screen, isScreen := cmd.OutOrStdout().(*os.File)
		isScreen = isScreen && isTerminal(screen)
		if isScreen && isTerminal(os.Stdin) && output.format == formatText && !*once {
			return top.Watch(cmd.Context(), screen, report, view, read)
		}
		// A pod that keeps restarting would never have the whole window, so the wait is bounded.
		for waited := 0; cmd.Flags().Changed("window") && report.Seconds() < seconds && waited < seconds; waited++ {
			time.Sleep(time.Second)
			if report, err = read(cmd.Context()); err != nil {
				return err
			}
		}
		width := 0
		if isScreen {
			width, _, _ = term.GetSize(int(screen.Fd())) // Zero is no limit.
		}
		report = report.Arranged(view)
		return output.print(cmd, report, func(w io.Writer) error { return report.Print(w, view, width) })
	}
	return cmd
}
