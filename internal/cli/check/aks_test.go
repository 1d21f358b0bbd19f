package check_test

import (
	"fmt"
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli/check"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/translate/problem"
)

const (
	aksIngress = "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, %s}, spec: {ingressClassName: nginx, rules: [{host: shop.test}]}}\n"
	aksService = "---\n{apiVersion: v1, kind: Service, metadata: {name: shop, annotations: {%s}}, spec: {ports: [{port: 80}]}}\n"
	hostKey    = "kubernetes.azure.com/ingress-host: shop.test"
	fromVault  = "annotations: {kubernetes.azure.com/tls-cert-keyvault-uri: 'https://v.vault.azure.net/certificates/c'}"
	ofService  = "ownerReferences: [{apiVersion: v1, kind: Service, name: shop, uid: '1', controller: true}]"
)

func told(ingress check.Ingress) (text string) {
	for _, finding := range ingress.Findings {
		text += finding.Reason + "\n"
	}
	return text
}

func TestWhatAKSsOperatorDidIsMentioned(t *testing.T) {
	for _, c := range []struct {
		metadata, service, want string
		verdict                 problem.Effect
	}{
		{ofService, fmt.Sprintf(aksService, hostKey), "AKS generated this Ingress", problem.Same},
		{ofService + ", " + fromVault, "", "AKS generated this Ingress", problem.Same},
		{ofService + ", " + fromVault, fmt.Sprintf(aksService, ""), "", problem.Same},
		{ofService, "", "", problem.Same},
		{"annotations: {kubernetes.azure.com/use-osm-mtls: 'true'}", "", "Open Service Mesh", problem.Unsupported},
		{"annotations: {kubernetes.azure.com/use-osm-mtls: 'false'}", "", "", problem.Same},
	} {
		report := run(t, fmt.Sprintf(aksIngress, c.metadata)+c.service)
		got := report.Ingresses[0]
		if got.Verdict != c.verdict || (len(got.Findings) == 0) != (c.want == "") || !strings.Contains(told(got), c.want) || len(report.Skipped) > 0 {
			t.Errorf("%s: got %s, %q and %+v, want %q", c.metadata, got.Verdict, told(got), report.Skipped, c.want)
		}
	}
	if got := run(t, fmt.Sprintf(aksService, hostKey)).Skipped; len(got) != 1 || !strings.Contains(got[0].Reason, "only AKS generates it") {
		t.Errorf("for a Service alone, got %+v", got)
	}
}

func TestDependingOnAKSsSecretIsMentionedIfAllSecretsAreKnown(t *testing.T) {
	text := fmt.Sprintf(aksIngress, fromVault) + "---\n{apiVersion: v1, kind: Secret, metadata: {name: keyvault-shop}}\n"
	set, _, err := manifest.Read([]string{manifest.Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, complete := range []bool{true, false} {
		report, err := check.Run(t.Context(), preview.Input{Set: set, Complete: complete})
		if err != nil || strings.Contains(told(report.Ingresses[0]), "depends on Secret keyvault-shop") != complete {
			t.Errorf("complete is %t: got %+v, %v", complete, report, err)
		}
	}
}
