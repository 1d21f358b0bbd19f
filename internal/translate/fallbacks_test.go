package translate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/certificate"
	"tidegate.dev/tidegate/internal/translate/ingress/ingresstest"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/settings"
)

func TestALostCertificateIsServedUntilItExpires(t *testing.T) {
	cluster, ingresses := sites(1)
	x, now := New(cluster), time.Time{}
	x.leaves = certificate.NewStore(func() time.Time { return now })
	cluster.SetIngress(ingresses[0])
	x.SetFleet(nil, Options{}, ingresstest.All)
	drain(x)
	expiry := certificate.ReadLeaf(cluster.Secrets["n0/tls"]).NotAfter
	delete(cluster.Secrets, "n0/tls")
	x.Touch(ingresstest.Ref(object.Secret, "n0/tls"))

	now = expiry.Add(-time.Second)
	if delta, changed := drain(x); len(delta.Put)+len(delta.Delete) > 0 || len(changed) != 1 || len(x.Kept()) != 1 {
		t.Errorf("before its end: %v changed, %v went, and %v were told", keys(delta.Put), delta.Delete, changed)
	}
	now = expiry
	if delta, _ := drain(x); !slices.Equal(delta.Delete, []string{"certificate/n0/tls"}) || len(x.Kept()) != 0 {
		t.Errorf("at its end: %v went, and %d are kept", delta.Delete, len(x.Kept()))
	}
}

func TestWhichSettingsAreInForce(t *testing.T) {
	x, fleet := New(ingresstest.NewCluster()), ingresstest.Fleet()
	for i, step := range []struct {
		key, text string
		refusal   string
		want      string
	}{
		{"block-cidrs", "typo", "", "1 partial"},
		{"hsts-max-age", "7", "", "2"},
		{"block-cidrs", "typo", "", "2 held"},
		{"ssl-ciphers", "UNKNOWN", "no cipher match", "2 held"},
		{"hsts-max-age", "8", "", "5"},
		{"proxy-body-size", "typo", "", "5 held"},
	} {
		fleet.Generation, fleet.Spec.Config = int64(i+1), map[string]string{step.key: step.text}
		x.SetFleet(fleet, Options{}, ingresstest.All)
		var outcome route.Outcome
		if !x.Settings().Partial {
			outcome.Settings = settings.ConfigDigest(x.Settings().InForce.Config)
		}
		if step.refusal != "" {
			outcome.Rejections = []route.Rejection{{Key: route.SettingsKey, Reason: step.refusal}}
		}
		fleet.Status.Settings = x.Settings().Judged(fleet.Status.Settings, []route.Outcome{outcome})

		// An operator that has just started knows only the resource.
		for _, index := range []*Driver{x, New(ingresstest.NewCluster())} {
			index.SetFleet(fleet, Options{}, ingresstest.All)
			s := index.Settings()
			if got := fmt.Sprint(s.InForce.Generation, map[bool]string{true: " held"}[s.Held], map[bool]string{true: " partial"}[s.Partial]); got != step.want {
				t.Errorf("after %s: %q: got %s, want %s", step.key, step.text, got, step.want)
			}
		}
	}
}
