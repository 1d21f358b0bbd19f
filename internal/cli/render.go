package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/admit"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/operator/apply"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/scaling/schedule"
)

func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render -f PATH",
		Short: "Print the Kubernetes objects of a fleet",
		Long: `Print, as YAML, the objects that the operator creates for each NginxIngressController in the input, after the API
server's defaults and validation, and for each Gateway that gets a fleet of its own. It needs no cluster. The feed's
Secret is printed without its certificate.

The exit status is 1 if the API server would reject a resource or the operator would reject a Gateway, and 2 if the
input cannot be read.`,
		Example: "  tidegate render -f fleet.yaml",
		Args:    takes(),
	}
	paths := addFilesFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	var installation fleet.Installation
	addInstallationFlags(cmd, &installation)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		set, err := readFiles(cmd, *paths)
		if err != nil {
			return err
		}
		if aks := set.All(manifest.AKSFleet); len(aks) > 0 {
			return aks[0].Faultf("apiVersion", `this is AKS's resource; write %s, or convert it with "tidegate migrate"`, v1alpha1.GroupVersion)
		}
		input := preview.Input{Set: set}
		ofGateways := input.OwnFleets()
		if len(set.All(manifest.Fleet))+len(ofGateways) == 0 {
			return errors.Join(input.Classes().WhyNotOurs(),
				fmt.Errorf("there is no %s of %s in %s, and no Gateway that gets a fleet", v1alpha1.Kind, v1alpha1.GroupVersion, strings.Join(*paths, ", ")))
		}
		var all []fleet.Object
		var refusals error
		makers := map[string]string{}
		for _, object := range set.All(manifest.Fleet) {
			objects, err := render(cmd, object, installation)
			all, refusals = append(all, objects...), errors.Join(refusals, err)
			for _, made := range objects {
				name := apply.Describe(made)
				if first, taken := makers[name]; taken {
					cmd.PrintErrln("warning:", object.Faultf("spec", "%s is also needed by the fleet %s, and only one fleet can own it; choose another class or name", name, first))
					break
				}
				makers[name] = object.Name
			}
		}
		for _, f := range ofGateways {
			objects, err := renderGateway(cmd, input, f, installation)
			all, refusals = append(all, objects...), errors.Join(refusals, err)
		}
		if refusals != nil {
			cmd.PrintErrln(refusals)
			return errFound
		}
		text, err := fleet.YAML(all)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	}
	return cmd
}

func render(cmd *cobra.Command, object *manifest.Object, installation fleet.Installation) ([]fleet.Object, error) {
	resource, err := admit.Fleet(object)
	if err != nil {
		return nil, err
	}
	if !resource.Managed() {
		cmd.PrintErrln("warning:", object.Faultf("spec.managedBy", "names another controller, so Tidegate creates no objects for it"))
		return nil, nil
	}
	return objectsOf(cmd, preview.Fleet{Resource: resource, Object: object}, installation)
}

// renderGateway puts the fleet's resource first, since the operator makes that too.
func renderGateway(cmd *cobra.Command, input preview.Input, f preview.Fleet, installation fleet.Installation) ([]fleet.Object, error) {
	if err := f.Own.Err(); err != nil {
		return nil, err
	}
	routes := input.Routes(f)
	for _, p := range routes.Problems(f.Own.Gateway) {
		cmd.PrintErrln("warning:", f.Own.Gateway.Faultf(p.Field, "%s; %s", p.Reason, p.Fix))
	}
	f.Resource.Spec.Gateway.Ports = routes.Ports()
	objects, err := objectsOf(cmd, f, installation)
	return append([]fleet.Object{f.Resource}, objects...), err
}

func objectsOf(cmd *cobra.Command, f preview.Fleet, installation fleet.Installation) ([]fleet.Object, error) {
	resource, object := f.Resource, f.Source("spec.scaling.schedules")
	_, problems := schedule.Parse(resource.Spec.Scaling.Schedules)
	for _, problem := range problems {
		cmd.PrintErrln("warning:", manifest.Problem{Position: object.Locate("spec.scaling.schedules"), Message: fmt.Sprintf("%s: %v", object, problem)})
	}
	vaultObjects, err := fleet.KeyVaultObjects(resource, installation)
	if err != nil {
		return nil, err
	}
	if vault := installation.KeyVault; len(vaultObjects) > 0 && (vault.TenantID == "" || vault.ClientID == "") {
		cmd.PrintErrln("warning:", f.Source("spec.defaultSSLCertificate").Faultf("spec.defaultSSLCertificate.keyVaultURI",
			"the SecretProviderClass lacks its tenant or identity; give --key-vault-tenant-id and --key-vault-client-id"))
	}
	objects, err := fleet.Objects(resource, installation, nil)
	if invalid, ok := errors.AsType[fleet.Problem](err); ok {
		return nil, f.Source(invalid.Field).Faultf(invalid.Field, "%s", invalid.Message)
	}
	return append(objects, vaultObjects...), err
}

// addInstallationFlags gives cmd the flags through which the chart's values shape every fleet.
func addInstallationFlags(cmd *cobra.Command, i *fleet.Installation) {
	flags := cmd.Flags()
	flags.StringVarP(&i.Namespace, "namespace", "n", v1alpha1.DefaultNamespace, "the operator's namespace")
	// A build between releases has "+dirty" or the like in its version, which a tag cannot hold.
	tag := strings.NewReplacer("+", "-", "(", "", ")", "").Replace(currentBuild().Version)
	flags.StringVar(&i.Image, "image", "localhost/tidegate:"+tag, "the image for fleets that do not specify one")
	flags.StringSliceVar(&i.ImagePullSecrets, "image-pull-secrets", nil, "the image pull Secrets for fleets that do not specify any")
	addChoiceFlag(cmd, &i.ImagePullPolicy, "image-pull-policy", "the fleets' pull policy", "IfNotPresent", "Always", "Never")
	flags.StringVar(&i.KeyVault.TenantID, "key-vault-tenant-id", "", "the Azure tenant of the key vaults")
	flags.StringVar(&i.KeyVault.ClientID, "key-vault-client-id", "", "the client ID of the identity that reads the key vaults")
	addChoiceFlag(cmd, &i.KeyVault.Identity, "key-vault-identity", "the type of the identity that reads the key vaults", fleet.ManagedIdentity, fleet.WorkloadIdentity)
	flags.StringVar(&i.KeyVault.Image, "key-vault-image", "registry.k8s.io/pause:3.10", "the image of the idle pods that keep certificates mounted")
}
