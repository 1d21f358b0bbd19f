package operatortest

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// CRD is another project's CRD, as a file or a folder in its Go module.
type CRD struct{ module, path string }

// The CRDs that tests hold Tidegate's objects and examples against.
var (
	SecretProviderClasses = CRD{"sigs.k8s.io/secrets-store-csi-driver@v1.6.0", "deploy/secrets-store.csi.x-k8s.io_secretproviderclasses.yaml"}
	ClusterIssuers        = CRD{"github.com/cert-manager/cert-manager@v1.21.3", "deploy/crds/cert-manager.io_clusterissuers.yaml"}
	ScaledObjects         = CRD{"github.com/kedacore/keda/v2@v2.18.1", "config/crd/bases/keda.sh_scaledobjects.yaml"}
	ArgoApplications      = CRD{"github.com/argoproj/argo-cd/v3@v3.2.0", "manifests/crds/application-crd.yaml"}
	FluxSources           = CRD{"github.com/fluxcd/source-controller@v1.7.3", "config/crd/bases"}
	FluxHelmReleases      = CRD{"github.com/fluxcd/helm-controller@v1.4.3", "config/crd/bases"}
	CalicoPolicies        = CRD{calico, "libcalico-go/config/crd/crd.projectcalico.org_networkpolicies.yaml"}
	CalicoGlobalPolicies  = CRD{calico, "libcalico-go/config/crd/crd.projectcalico.org_globalnetworkpolicies.yaml"}
	// GatewayAPI is the standard channel of the release that Tidegate links, and OldestGatewayAPI that of the oldest that it works with.
	GatewayAPI       = CRD{"sigs.k8s.io/gateway-api@v1.6.3", "config/crd/standard"}
	OldestGatewayAPI = CRD{"sigs.k8s.io/gateway-api@v1.2.1", "config/crd/standard"}
	// OldBackendTLSPolicies serves only v1alpha2, which Tidegate does not read.
	OldBackendTLSPolicies = CRD{"sigs.k8s.io/gateway-api@v1.0.0", "config/crd/experimental/gateway.networking.k8s.io_backendtlspolicies.yaml"}
	// ExperimentalHTTPRoutes have the filter ExternalAuth.
	ExperimentalHTTPRoutes = CRD{GatewayAPI.module, "config/crd/experimental/gateway.networking.k8s.io_httproutes.yaml"}
)

// Calico's releases are not versions of its module, so this is a commit of August 2025.
const calico = "github.com/projectcalico/calico@v1.11.0-cni-plugin.0.20250813170300-a0db560f0520"

// Install adds a CRD to the cluster. Its module is fetched by itself, so that its dependencies do not become Tidegate's.
func (c *Cluster) Install(t testing.TB, crd CRD) {
	t.Helper()
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", crd.module)
	download.Dir = t.TempDir()
	out, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(out, &module) != nil {
		t.Fatalf("downloading %s: %v\n%s", crd.module, err, out)
	}
	options := envtest.CRDInstallOptions{Paths: []string{filepath.Join(module.Dir, crd.path)}, ErrorIfPathMissing: true, MaxTime: patience}
	if _, err := envtest.InstallCRDs(c.Config, options); err != nil {
		t.Fatal(err)
	}
}
