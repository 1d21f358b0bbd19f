package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"tidegate.dev/tidegate/internal/cli/input/snapshot"
)

// rareClusterFlags work, but would bury a command's own flags in its help.
var rareClusterFlags = []string{
	"as", "as-group", "as-uid", "as-user-extra", "cache-dir", "certificate-authority", "client-certificate", "client-key", "cluster",
	"disable-compression", "insecure-skip-tls-verify", "proxy-url", "request-timeout", "server", "tls-server-name", "token", "user",
}

// addClusterFlags gives cmd kubectl's flags for choosing a cluster and a namespace.
func addClusterFlags(cmd *cobra.Command) *genericclioptions.ConfigFlags {
	flags := genericclioptions.NewConfigFlags(true)
	flags.AddFlags(cmd.Flags())
	for _, name := range rareClusterFlags {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
	cmd.Flags().Lookup("namespace").Usage = "use only this namespace; in files, objects that name none are taken to be in it"
	return flags
}

var errNoCluster = errors.New("there is no cluster to read; set KUBECONFIG")

// clusterConfig finds the cluster that kubectl's flags name. Where they name none, kubectl would try port 8080 of this
// machine, which is more likely "tidegate serve".
func clusterConfig(flags *genericclioptions.ConfigFlags) (*rest.Config, error) {
	config, err := flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server && *flags.APIServer == "" {
		return nil, errNoCluster
	}
	return config, err
}

// readCluster lists objects, for a command that could read files instead.
func readCluster(cmd *cobra.Command, flags *genericclioptions.ConfigFlags, request snapshot.Request) (*snapshot.Snapshot, error) {
	config, err := clusterConfig(flags)
	if errors.Is(err, errNoCluster) {
		return nil, fmt.Errorf("%w, or name files with -f", err)
	} else if err != nil {
		return nil, err
	}
	progress := newProgress(cmd)
	request.Progress = func(plural string, count int) { progress.show("reading %s: %d", plural, count) }
	live, err := snapshot.Read(cmd.Context(), config, request)
	progress.clear()
	if err == nil && len(live.Forbidden) > 0 {
		cmd.PrintErrf("warning: going on without %s, which you may not list\n", strings.Join(live.Forbidden, ", "))
	}
	if err == nil && len(live.Confined) > 0 {
		cmd.PrintErrf("warning: going on without other namespaces' %s, which you may not list\n", strings.Join(live.Confined, ", "))
	}
	if err == nil && len(live.Unseen) > 0 {
		cmd.PrintErrf("warning: going on without some or all %s, which you may not list\n", strings.Join(live.Unseen, ", "))
	}
	return live, err
}
