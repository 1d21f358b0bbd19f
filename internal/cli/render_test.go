package cli_test

import (
	"strings"
	"testing"

	"tidegate.dev/tidegate/internal/cli"
)

func TestRender(t *testing.T) {
	const (
		head  = "apiVersion: tidegate.dev/v1alpha1\nkind: NginxIngressController\nmetadata: {name: public}\n"
		vault = head + "spec: {defaultSSLCertificate: {keyVaultURI: 'https://v.vault.azure.net/certificates/c'}}"
	)
	for name, c := range map[string]struct {
		input, flags   string
		status         int
		stdout, stderr string
	}{
		"defaults":         {input: head, stdout: "averageUtilization: 70"},
		"installation":     {input: head, flags: "-n edge", stdout: "--operator=tidegate-operator.edge.svc:9443"},
		"refused":          {input: head + "spec:\n  scaling:\n    threshold: fast", status: 1, stderr: `:6: NginxIngressController public: spec.scaling.threshold: Unsupported value: "fast"`},
		"unquoted":         {input: head + "spec:\n  config:\n    use-gzip: true", status: 1, stderr: "put the value in quotes"},
		"one of two":       {input: head + "---\n" + strings.Replace(head, "public", "Other", 1), status: 1, stderr: "metadata.name"},
		"one class":        {input: head + "---\n" + strings.Replace(head, "public", "b", 1) + "spec: {ingressClassName: public}", stdout: "nginx-b", stderr: "IngressClass public is also needed by the fleet"},
		"30 February":      {input: head + "spec: {scaling: {schedules: [{name: a, cron: 0 8 30 2 *, duration: 1h, minReplicas: 3}]}}", stdout: "nginx-public", stderr: "schedules[a].cron: \"0 8 30 2 *\" never matches"},
		"other version":    {input: strings.Replace(head, "v1alpha1", "v1", 1), status: 1, stderr: "write tidegate.dev/v1alpha1"},
		"no tenant":        {input: vault, stdout: "kind: SecretProviderClass", stderr: "give --key-vault-tenant-id"},
		"tenant":           {input: vault, flags: "--key-vault-tenant-id t --key-vault-client-id c", stdout: "userAssignedIdentityID: c"},
		"other controller": {input: head + "spec: {managedBy: example.com/other}", stderr: "creates no objects"},
		"AKS":              {input: strings.Replace(head, "tidegate.dev", "approuting.kubernetes.azure.com", 1), status: 2, stderr: "tidegate migrate"},
		"no resource":      {input: "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}", status: 2, stderr: "there is no NginxIngressController"},
	} {
		var stdout, stderr strings.Builder
		status := cli.Run(t.Context(), strings.Fields("render -f - "+c.flags), strings.NewReader(c.input), &stdout, &stderr)
		has := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if status != c.status || !has(stdout.String(), c.stdout) || !has(stderr.String(), c.stderr) {
			t.Errorf("%s: status %d, stderr %q, stdout %.300q", name, status, &stderr, &stdout)
		}
	}
}
