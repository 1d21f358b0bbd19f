package compat

import (
	"fmt"
	"maps"
	"testing"

	"tidegate.dev/tidegate/test/compat/scenario"
)

// settle saves the manifests with one more host, and returns once that is served.
func (w *world) settle() {
	w.t.Helper()
	name := fmt.Sprint("marker-", len(w.Ingresses))
	w.Ingresses = append(w.Ingresses, scenario.Ingress{Name: name})
	w.rewrite()
	w.await(get("http://"+name+".example.com/", tree{"status": 200}))
}

func TestBadSettingsLeaveTheLastWholeOnes(t *testing.T) {
	staged(t, "fallbacks", func(w *world) {
		whole := w.Config
		for _, mistake := range []tree{
			{"ssl-ciphers": "NO-SUCH-CIPHER"},
			{"block-cidrs": "203.0.113.0/244"},
			{"server-snippet": "access_by_lua_block { ngx.exit(403) }"},
		} {
			w.Config = maps.Clone(whole)
			w.Config["hsts-max-age"] = 8
			maps.Copy(w.Config, mistake)
			w.settle()
			w.expect(w.Requests...)
		}
		w.Config = tree{"hsts-max-age": 9}
		w.rewrite()
		w.await(get("https://shop.example.com/", tree{"headers": tree{"Strict-Transport-Security": "~ max-age=9;"}}))
	})
}

func TestAHostKeepsItsCertificateWhileItNamesTheSecret(t *testing.T) {
	staged(t, "fallbacks", func(w *world) {
		w.Certificates = nil
		for _, secret := range []string{"", "{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {tls.crt: a, tls.key: b}}"} {
			w.Manifests = secret
			w.settle()
			w.expect(w.Requests...)
		}
		for _, name := range []string{"", "shop"} {
			w.Ingresses[0].TLS = name
			w.settle()
			w.expect(get("https://shop.example.com/", tree{"tls": tree{"certificate": nil}}))
		}
	})
}
