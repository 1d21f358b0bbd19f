package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/remote"
	"tidegate.dev/tidegate/internal/live"
)

// liveFlags say where a command finds running proxies: in a cluster, or in a "tidegate serve" on this machine.
type liveFlags struct {
	cluster                    *genericclioptions.ConfigFlags
	operatorNamespace, address string
	statusPort                 int
}

func addLiveFlags(cmd *cobra.Command, cluster *genericclioptions.ConfigFlags) *liveFlags {
	f := &liveFlags{cluster: cluster}
	cmd.Flags().StringVar(&f.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "the operator's namespace")
	cmd.Flags().IntVar(&f.statusPort, "status-port", 10254, `read the "tidegate serve" that has this status port, and not a cluster`)
	cmd.Flags().StringVar(&f.address, "address", "127.0.0.1", `the IP address of that "tidegate serve"`)
	return f
}

func (f *liveFlags) readsServe(cmd *cobra.Command) bool {
	_, err := clusterConfig(f.cluster)
	return cmd.Flags().Changed("status-port") || cmd.Flags().Changed("address") || errors.Is(err, errNoCluster)
}

// open also returns the namespace to which queries keep: the one given, or the context's for a user who may not see all.
func (f *liveFlags) open(cmd *cobra.Command) (live.Source, string, error) {
	given := *f.cluster.Namespace
	if f.readsServe(cmd) {
		return live.Client{Transport: serveTransport{}, URL: "http://" + net.JoinHostPort(f.address, strconv.Itoa(f.statusPort))}, given, nil
	}
	config, err := clusterConfig(f.cluster)
	if err != nil {
		return nil, "", err
	}
	own, _, err := f.cluster.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, "", err
	}
	operator, only, err := remote.Open(cmd.Context(), config, f.operatorNamespace, own)
	if given != "" {
		only = given
	}
	return operator, only, err
}

// serveTransport says what to do if nothing listens.
type serveTransport struct{}

var direct = &http.Transport{} // The default one would obey HTTP_PROXY for an address other than loopback.

func (serveTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := direct.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf(`%w; start "tidegate serve" or give its --status-port, or set KUBECONFIG to read a cluster`, err)
	}
	return response, nil
}
