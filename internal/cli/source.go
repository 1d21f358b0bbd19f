package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/cli/input/snapshot"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// addFleetFlags gives cmd the flags that choose among fleets.
func addFleetFlags(cmd *cobra.Command, fleet, class *string) {
	cmd.Flags().StringVar(fleet, "fleet", "", "use only the NginxIngressController of this name, or the fleet of the Gateway NAMESPACE/NAME")
	cmd.Flags().StringVar(class, "class", "", "use only this class of Ingresses or Gateways")
}

// source is where a command finds Ingresses: in files if -f is given, and otherwise in a cluster.
type source struct {
	paths     *[]string
	cluster   *genericclioptions.ConfigFlags
	fleetFile string
	input     preview.Input
	// neighbours keeps other namespaces' Ingresses, routes and Services in the input, in spite of --namespace.
	neighbours bool
}

func addSourceFlags(cmd *cobra.Command) *source {
	s := &source{paths: addFilesFlag(cmd), cluster: addClusterFlags(cmd)}
	addFleetFlags(cmd, &s.input.FleetName, &s.input.Class)
	cmd.Flags().StringVar(&s.fleetFile, "fleet-file", "", "take the fleet from this file, such as one that tidegate migrate wrote and you have not applied yet")
	cmd.Flags().BoolP("all-namespaces", "A", false, "read every namespace, which is also the default")
	cmd.MarkFlagsMutuallyExclusive("all-namespaces", "namespace")
	return s
}

func (s *source) read(cmd *cobra.Command) (preview.Input, error) {
	in, namespace := s.input, *s.cluster.Namespace
	in.Namespace = namespace
	var err error
	if len(*s.paths) > 0 {
		if in.Set, err = readFiles(cmd, *s.paths); err != nil {
			return in, err
		}
		if namespace != "" {
			in.Place(namespace)
			for _, ingress := range in.All(manifest.Ingress) {
				if ingress.Namespace != namespace && !s.neighbours {
					in.Delete(ingress.Key)
				}
			}
		}
	} else {
		request := snapshot.Request{
			Namespace: namespace,
			Gateways:  true,
			Required:  []schema.GroupKind{manifest.Ingress},
			Optional: []schema.GroupKind{
				manifest.Fleet, manifest.IngressClass, manifest.Namespace, manifest.Service, manifest.EndpointSlice, manifest.Secret, manifest.ConfigMap,
			},
		}
		if s.neighbours {
			request.Everywhere = []schema.GroupKind{manifest.Ingress, manifest.Service}
		}
		live, err := readCluster(cmd, s.cluster, request)
		if err != nil {
			return in, err
		}
		in.Set, in.Live, in.Complete = live.Set, true, namespace == "" && len(live.Forbidden) == 0
		in.Partial, in.PartialGateways = !live.HasAll(manifest.Ingress), len(live.Unseen) > 0
	}
	for _, route := range in.AllOfGatewayAPI(gatewayapi.RouteKinds...) {
		if namespace != "" && route.Namespace != namespace && !s.neighbours {
			in.Delete(route.Key)
		}
	}
	if s.fleetFile != "" {
		return in, s.replaceFleets(cmd, in.Set)
	}
	if aks := in.All(manifest.AKSFleet); len(aks) > 0 && len(in.All(manifest.Fleet)) == 0 {
		cmd.PrintErrln("warning:", aks[0].Faultf("apiVersion", `this is an AKS resource, so its settings are ignored; convert it with "tidegate migrate", and pass the result with --fleet-file`))
	}
	return in, nil
}

func (s *source) replaceFleets(cmd *cobra.Command, set *manifest.Set) error {
	given, err := readFiles(cmd, []string{s.fleetFile})
	if err != nil {
		return err
	}
	fleets := given.All(manifest.Fleet)
	if len(fleets) == 0 {
		return fmt.Errorf("%s has no NginxIngressController of tidegate.dev", s.fleetFile)
	}
	for _, fleet := range set.All(manifest.Fleet) {
		set.Delete(fleet.Key)
	}
	for _, object := range slices.Concat(fleets, given.All(manifest.ConfigMap), given.All(manifest.Service)) {
		set.Put(object)
	}
	return nil
}
