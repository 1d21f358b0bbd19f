package cli

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"tidegate.dev/tidegate/internal/cli/explain"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain URL",
		Short: "Say what happens to a request, and why",
		Long: `Say which Ingress or route takes a request and why the others lose, which redirects,
checks and rewrites apply, and which backend gets which path. It sends no request.
It reads the files that -f names, or else the cluster.

With --live it adds what the running pods know: endpoints and their health, recent
errors and their causes, DNS, the certificate, and the limits behind a 413 or a 504.

The URL's port chooses a Gateway's listener. Its scheme may also be tcp, udp or tls.`,
		Example: `  tidegate explain https://shop.example.com/api/cart
  tidegate explain --live https://shop.example.com/api/cart
  tidegate explain -f manifests/ -X POST -H 'X-Canary: always' --client 203.0.113.7 shop.example.com/api
  tidegate explain tcp://db.example.com:5432`,
		Args:              takes("a URL"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	source := addSourceFlags(cmd)
	output := addOutputFlag(cmd, formatText, formatJSON)
	method := cmd.Flags().StringP("method", "X", http.MethodGet, "the request's method")
	lines := cmd.Flags().StringArrayP("header", "H", nil, "a header, as 'Name: value'; can be repeated")
	client := cmd.Flags().IP("client", nil, "the address that the connection comes from")
	askPods := cmd.Flags().Bool("live", false, "add what the running pods know, and name the likely causes of errors")
	pods := addLiveFlags(cmd, source.cluster)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		header, err := parseHeaders(*lines)
		if err != nil {
			return err
		}
		peer, _ := netip.AddrFromSlice(*client)
		request, err := explain.NewRequest(*method, args[0], header, peer)
		if err != nil {
			return err
		}
		input, err := source.read(cmd)
		if err != nil {
			return err
		}
		// "tidegate serve" has nothing but the files.
		input.Complete = input.Complete || *askPods && !input.Live && pods.readsServe(cmd)
		explanation, err := explain.Run(input, request)
		if err != nil {
			return err
		}
		if *askPods {
			running, namespace, err := pods.open(cmd)
			if err != nil {
				return err
			}
			if err := explanation.AddLive(cmd.Context(), running, namespace, input, request); err != nil {
				return err
			}
		}
		return output.print(cmd, explanation, explanation.WriteText)
	}
	return cmd
}

func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(strings.TrimSpace(name)) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("--header %q is not a header; write 'Name: value'", line)
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header, nil
}
