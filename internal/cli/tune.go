package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/tune"
	"tidegate.dev/tidegate/internal/cli/tune/history"
)

// historySource is the flags that say where a traffic history comes from.
type historySource struct {
	file, shape string
	csv         history.CSVOptions
	query       history.Query
	queryRange  model.Duration
}

func newTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune (-f FILE | --prometheus URL | --shape NAME)",
		Short: "Find the scaling settings that suit your traffic",
		Long: `Replay a traffic history under each scaling threshold, using the operator's own scaling
logic and a model of the HorizontalPodAutoscaler. The report shows when the fleet would
be overloaded, and proposes a spec.scaling block that avoids it, with its cost.

--capacity is the load that one pod serves at its CPU request, in the unit of the
history. That is usually requests per second. For a history of CPU use in cores, give
the CPU request itself.`,
		Example: `  tidegate tune --shape burst
  tidegate tune -f requests.csv --capacity 4000 --plot replicas.png
  tidegate tune --prometheus http://localhost:9090 --range 7d --capacity 4000
  tidegate tune -f requests.csv --capacity 4000 --fleet public.yaml --node-start 2m --time-zone Europe/Berlin`,
		Args: takes(),
	}
	source := historySource{queryRange: model.Duration(24 * time.Hour)}
	flags := cmd.Flags()
	flags.StringVarP(&source.file, "filename", "f", "", "a CSV file of times and rates, or - for standard input")
	flags.StringArrayVar(&source.csv.Columns, "column", nil, "the heading or position of the file's column of rates; repeat it to add columns up")
	flags.StringVar(&source.csv.DateOrder, "date-order", "", "dmy or mdy, if the file's dates are ambiguous")
	flags.StringVar(&source.csv.Decimal, "decimal", "", `the decimal mark, "." or ",", if the file's numbers are ambiguous`)
	flags.StringVar(&source.query.Address, "prometheus", "", "the URL of a Prometheus server")
	flags.StringVar(&source.query.Expression, "query", "sum(irate(nginx_ingress_controller_requests[2m]))", "a PromQL query that gives one series")
	flags.Var(&source.queryRange, "range", "how far back to query")
	flags.DurationVar(&source.query.Step, "step", 15*time.Second, "the time between the query's samples")
	flags.StringVar(&source.shape, "shape", "", "a built-in history: "+strings.Join(history.Shapes(), ", "))
	capacity := flags.Float64("capacity", 0, "the load that one pod serves at its CPU request (required unless --shape is given)")
	described := addTunedFleetFlags(flags)
	plot := flags.String("plot", "", "also draw the plot into this .png, .svg or .pdf file")
	output := addOutputFlag(cmd, formatText, formatJSON)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("shape", cobra.FixedCompletions(history.Shapes(), cobra.ShellCompDirectiveNoFileComp)))
	cmd.MarkFlagsOneRequired("filename", "prometheus", "shape")
	cmd.MarkFlagsMutuallyExclusive("filename", "prometheus", "shape")
	for _, name := range []string{"column", "date-order", "decimal"} {
		cmd.MarkFlagsMutuallyExclusive(name, "prometheus", "shape")
	}
	for _, name := range []string{"query", "range", "step"} {
		cmd.MarkFlagsMutuallyExclusive(name, "filename", "shape")
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("capacity") {
			if source.shape == "" {
				return errors.New("--capacity is required: give the load that one pod serves at its CPU request, in the history's unit, such as requests per second")
			}
			*capacity = 1
		}
		if source.file == "-" && described.file == "-" {
			return errors.New("-f and --fleet cannot both read standard input; give one of them a file")
		}
		fleet, err := described.read(cmd)
		if err != nil {
			return err
		}
		source.csv.Zone = fleet.Zone
		h, err := source.read(cmd.Context(), cmd.InOrStdin())
		if err != nil {
			return err
		}
		report, err := tune.Compare(h, *capacity, fleet)
		if err != nil {
			return err
		}
		if *plot != "" {
			if err := report.Plot(*plot); err != nil {
				return err
			}
		}
		err = output.print(cmd, report, report.Write)
		for _, note := range report.Notes {
			cmd.PrintErrln("warning:", note)
		}
		return err
	}
	return cmd
}

func (s historySource) read(ctx context.Context, stdin io.Reader) (history.History, error) {
	switch {
	case s.shape != "":
		return history.Shape(s.shape)
	case s.query.Address != "":
		ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		s.query.End, s.query.Range = time.Now().Truncate(time.Second), time.Duration(s.queryRange)
		return history.FromPrometheus(ctx, s.query)
	case s.file == "-":
		return history.FromCSV(stdin, s.csv)
	}
	file, err := os.Open(s.file)
	if err != nil {
		return history.History{}, err
	}
	defer file.Close()
	h, err := history.FromCSV(file, s.csv)
	if err != nil {
		return h, fmt.Errorf("%s: %w", s.file, err)
	}
	return h, nil
}
