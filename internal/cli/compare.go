package cli

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/compare"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Send the same requests to two controllers, and report the differences",
		Long: `Send the same requests to two addresses, and report differences in the responses'
status, redirect, headers and certificate.

The requests are derived from the Ingresses and HTTPRoutes in the files that -f names,
or else in the cluster. With --access-log they come from a log instead. They reach your
backends, but use only GET, HEAD and OPTIONS, so GRPCRoutes are not compared.

An address is HOST (for ports 80 and 443), HOST:HTTP_PORT,HTTPS_PORT, or a URL.

The exit status is 0 if nothing differs, 1 if something does, and 2 on an error.`,
		Example: `  tidegate compare 203.0.113.10 203.0.113.20
  kubectl logs -n ingress-nginx deploy/ingress-nginx-controller | tidegate compare 203.0.113.10 203.0.113.20 --access-log -`,
		Args:              takes("the old address", "the new one"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	source := addSourceFlags(cmd)
	output := addOutputFlag(cmd, formatText, formatJSON)
	var options compare.Options
	var log compare.Log
	flags := cmd.Flags()
	flags.Float64Var(&options.Rate, "rate", 20, "the maximum requests per second to each address")
	flags.DurationVar(&options.Timeout, "timeout", 10*time.Second, "how long to wait for each response")
	flags.StringSliceVar(&options.IgnoreHeaders, "ignore-header", nil, "a response header not to compare; can be repeated")
	headers := flags.StringArrayP("header", "H", nil, "a header for every request, as 'Name: value'; can be repeated")
	flags.StringVar(&log.Name, "access-log", "", "take the requests from this access log, or - for standard input")
	flags.StringVar(&log.Host, "host", "", "the host to use for log lines that do not include one")
	flags.IntVar(&log.Limit, "limit", 10000, "the maximum number of distinct requests to take from the log")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case options.Rate <= 0 || options.Timeout <= 0 || log.Limit <= 0:
			return errors.New("--rate, --timeout and --limit must be above zero")
		case log.Name == "" && (flags.Changed("host") || flags.Changed("limit")):
			return errors.New("--host and --limit apply only to an access log; add --access-log")
		case log.Name == manifest.Stdin && slices.Contains(*source.paths, manifest.Stdin):
			return errors.New("-f and --access-log cannot both read standard input")
		}
		if options.Old, err = compare.ParseAddress(args[0]); err != nil {
			return err
		}
		if options.New, err = compare.ParseAddress(args[1]); err != nil {
			return err
		}
		if options.Header, err = parseHeaders(*headers); err != nil {
			return err
		} else if options.Header.Get("Host") != "" {
			return errors.New("--header cannot set Host, which comes from the Ingresses, the routes, the log or --host")
		}
		plan, err := planRequests(cmd, source, &log)
		if err != nil {
			return err
		}
		progress := newProgress(cmd)
		options.Progress = func(done, total int) { progress.show("compared %d of %d requests", done, total) }
		report, err := compare.Run(cmd.Context(), plan, options)
		progress.clear()
		if err != nil {
			return err
		}
		if err := output.print(cmd, report, report.WriteText); err != nil || report.Summary.Different == 0 {
			return err
		}
		return errFound
	}
	return cmd
}

func planRequests(cmd *cobra.Command, source *source, log *compare.Log) (*compare.Plan, error) {
	log.Ingresses = func() (*manifest.Set, error) {
		input, err := source.read(cmd)
		return input.Set, err
	}
	switch log.Name {
	case "":
		input, err := source.read(cmd)
		if err != nil {
			return nil, err
		}
		return compare.FromIngresses(input)
	case manifest.Stdin:
		return log.Read(cmd.InOrStdin())
	}
	file, err := os.Open(log.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return log.Read(file)
}
