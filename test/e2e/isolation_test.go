//go:build e2e

package e2e

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/feed"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/test/e2e/harness"
)

func TestFleetsKeepToTheirOwnIngressesAndSecrets(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.App("web")
	s.Create(s.TLSSecret("unused", "unused.test"))
	fleets := map[string]*harness.Fleet{"red": s.Fleet(), "blue": s.Fleet()}
	secrets := map[string]*corev1.Secret{}
	for name, f := range fleets {
		secrets[name] = s.TLSSecret(name, name+".test")
		s.Create(secrets[name], harness.WithTLS(f.Ingress(name, name+".test", "web"), name))
	}
	for name, f := range fleets {
		awaitCertificate(s, f, name+".test", secrets[name])
	}

	for name, other := range map[string]string{"red": "blue", "blue": "red"} {
		response, err := fleets[name].Get("https://" + other + ".test/")
		if err != nil {
			t.Fatal(err)
		}
		if response.StatusCode != http.StatusNotFound || presents(response, secrets[other]) {
			t.Errorf("%s answers for %s with %s and a certificate for %v",
				name, other, response.Status, response.TLS.PeerCertificates[0].DNSNames)
		}

		var received []string
		for _, record := range fedRecords(t, s, fleets[name]) {
			if kind, _ := route.SplitKey(record.Key); kind == route.KindCertificate {
				received = append(received, record.Key)
			}
		}
		if len(received) != 1 || !strings.Contains(received[0], s.Namespace+"/"+name) {
			t.Errorf("%s is sent the certificates %v, want only its own", name, received)
		}
	}
}

// fedRecords returns what the operator sends to an agent that holds a fleet's certificate.
func fedRecords(t *testing.T, s *harness.Sandbox, f *harness.Fleet) map[string]route.Record {
	t.Helper()
	secret := &corev1.Secret{ObjectMeta: f.Meta()}
	secret.Name = fleet.FeedSecretName(f.Resource)
	identity := &pki.Identity{}
	if err := errors.Join(s.Refresh(secret), identity.Set(pki.CredentialsFrom(secret.Data))); err != nil {
		t.Fatal(err)
	}
	operator := s.Kubectl("get", "service", "tidegate-operator", "-n", v1alpha1.DefaultNamespace, "-o", "jsonpath={.spec.clusterIP}")

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	sink := &firstTable{records: map[string]route.Record{}, done: cancel}
	if err := feed.NewClient(feed.Options{
		Fleet: f.Resource.Name, Pod: "test", Operator: net.JoinHostPort(operator, "9443"),
		Identity: identity, Sink: sink, Log: slog.New(slog.DiscardHandler),
	}).Run(ctx); err != nil {
		t.Fatal(err)
	}
	return sink.records
}

// firstTable is a feed.Sink that keeps what it gets first.
type firstTable struct {
	mu      sync.Mutex
	records map[string]route.Record
	done    func()
}

func (w *firstTable) Update(_ context.Context, records []route.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, record := range records {
		w.records[record.Key] = record
	}
}

func (w *firstTable) Apply(ctx context.Context, delta route.Delta) (route.Outcome, error) {
	w.Update(ctx, delta.Put)
	w.done()
	return route.Outcome{}, nil
}
