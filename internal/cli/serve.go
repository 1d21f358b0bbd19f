package cli

import (
	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/internal/cli/serve"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve -f PATH",
		Short: "Serve Ingresses and Gateways from files, with no cluster",
		Long: `Serve Ingresses and Gateways from files, with the same translation and NGINX as a fleet.

The files hold the Ingresses or routes with their Services, EndpointSlices and
Secrets, and may hold a NginxIngressController. Without one, a Gateway of the class
tidegate is served as if it had its own fleet. Changes take effect when you save them.`,
		Example: `  tidegate serve -f manifests/
  curl -H 'Host: shop.example.com' http://127.0.0.1:8080/`,
		Args: takes(),
	}
	options := serve.Options{Version: currentBuild().Version}
	paths := addFilesFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	addFleetFlags(cmd, &options.Fleet, &options.Class)
	flags := cmd.Flags()
	flags.StringVar(&options.Address, "address", "127.0.0.1", "the IP address to listen on")
	flags.IntVar(&options.HTTPPort, "http-port", 8080, "the port for HTTP, and for listeners on port 80")
	flags.IntVar(&options.HTTPSPort, "https-port", 8443, "the port for HTTPS, and for listeners on port 443")
	flags.IntVar(&options.StatusPort, "status-port", 10254, "the port for /readyz and /metrics")
	flags.StringVar(&options.Zone, "zone", "", "the proxy's zone, for Services with topology-aware routing")
	flags.StringVar(&options.Node, "node", "", "the proxy's node, for Services that keep traffic on the same node")
	flags.StringVar(&options.GeoIPFolder, "geoip-dir", "/etc/ingress-controller/geoip", "a directory of GeoIP databases, named EDITION.mmdb")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Paths, options.Stdin = *paths, cmd.InOrStdin()
		options.AccessLog, options.Messages = cmd.OutOrStdout(), cmd.ErrOrStderr()
		return serve.Run(cmd.Context(), options)
	}
	return cmd
}
