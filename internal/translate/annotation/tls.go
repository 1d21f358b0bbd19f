package annotation

import (
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var (
	subject = table.Text.Named("CN= and a regex").And(func(text string) *value.Problem {
		if !strings.HasPrefix(text, "CN=") {
			return value.Invalid(text, `does not start with "CN="`, `write it like "CN=(alice|bob)"`)
		}
		return value.CheckRegex(strings.TrimSpace(text))
	})
	errorPage = table.Pattern("a URL with a path", `^(?:https?://)?[A-Za-z0-9.-]*(?::\d+)?/[\w./-]*$`, "https://example.com/help").
			OrAsBefore(table.Pattern("a URL", `^(?:https?://|/)[\w.:/?&=%#~+-]+$`, "https://example.com/help"))
)

var clientCertificateRows = table.Group{Title: "Client certificates (for the whole host)", Rows: []table.Row{
	{Name: "auth-tls-secret", Format: table.Reference, Risk: table.Medium, Invalid: problem.Dropped, Guard: table.Asks, Doc: "Names a Secret with the clients' CA in `ca.crt`, and optionally `ca.crl`. If the Secret is unusable, the host responds with 403."},
	{Name: "auth-tls-verify-client", Format: table.OneOf("on", "off", "optional", "optional_no_ca"), Default: "on", Risk: table.Medium, Needs: "auth-tls-secret", Doc: "Says whether a client certificate is required."},
	{Name: "auth-tls-verify-depth", Format: table.Count, Default: "1", Needs: "auth-tls-secret", Doc: "Limits the depth of the client's certificate chain."},
	{Name: "auth-tls-match-cn", Format: subject, Risk: table.High, Invalid: problem.Dropped, Needs: "auth-tls-secret", Guard: table.Asks, Doc: "A client whose certificate subject does not match gets 403."},
	{Name: "auth-tls-error-page", Format: errorPage, Risk: table.High, Invalid: problem.Dropped, Needs: "auth-tls-secret", Doc: "Redirects a client with a missing or invalid certificate to this URL."},
	{Name: "auth-tls-pass-certificate-to-upstream", Format: table.Bool, Default: "false", Invalid: problem.Dropped, Needs: "auth-tls-secret", Doc: "Sends the client's certificate to the backend in the header ssl-client-cert."},
}}

var backendTLSRows = table.Group{Title: "TLS to backends", Rows: []table.Row{
	{Name: "proxy-ssl-secret", Format: table.Reference, Risk: table.Medium, Invalid: problem.Dropped, Doc: "Names a Secret with a CA to trust in `ca.crt`, a client certificate in `tls.crt` and `tls.key`, or both."},
	{Name: "proxy-ssl-verify", Format: table.OnOff, Default: "off", Needs: "proxy-ssl-secret", Guard: table.Asks, Doc: "Verifies the backend's certificate."},
	{Name: "proxy-ssl-verify-depth", Format: table.Count, Default: "1", Needs: "proxy-ssl-secret", Doc: "Limits the depth of the backend's certificate chain."},
	{Name: "proxy-ssl-name", Format: serverName, Risk: table.High, Needs: "proxy-ssl-secret", Doc: "Sets the name that the backend's certificate must have."},
	{Name: "proxy-ssl-server-name", Format: table.OnOff, Default: "off", Needs: "proxy-ssl-secret", Doc: "Sends `proxy-ssl-name` to the backend by SNI."},
	{Name: "proxy-ssl-ciphers", Format: table.Ciphers, Default: "DEFAULT", Risk: table.Medium, Needs: "proxy-ssl-secret", Doc: "Sets the TLS 1.2 ciphers that are offered to backends."},
	{Name: "proxy-ssl-protocols", Format: table.Pattern("protocols", `^ *(?:TLSv1\.[23](?: +|$))+$`, "TLSv1.2 TLSv1.3"), Default: "TLSv1.2", Needs: "proxy-ssl-secret", Doc: "Sets the TLS versions that are offered to backends."},
}}

func (r *reader) clientCertificate() {
	r.Host.Closed = r.Rejected("auth-tls-secret") || r.Rejected("auth-tls-match-cn")
	if !r.Has("auth-tls-secret") {
		// Another Ingress of the host may name the Secret.
		verify, subject := r.Meant("auth-tls-verify-client"), r.Meant("auth-tls-match-cn")
		if subject != "" {
			r.Host.ClientAuth = &route.ClientAuth{MatchSubject: value.Bounded(subject)}
		} else if table.Asks(verify) && !strings.HasPrefix(verify, "optional") {
			r.Host.ClientAuth = &route.ClientAuth{Verify: "on"}
		}
		return
	}
	data, found := r.secret("auth-tls-secret", true)
	ca, crl, err := value.Authority(data)
	if err != nil {
		r.RejectRequests("auth-tls-secret", problem.UnusableObject, "the Secret is unusable: "+err.Error(), "correct it")
	} else if found && ca == "" {
		r.RejectRequests("auth-tls-secret", problem.UnusableObject, "the Secret has no ca.crt", "add the clients' CA under that key")
	}
	r.Host.Closed = r.Host.Closed || r.Rejected("auth-tls-secret")
	if r.Host.Closed {
		return
	}
	r.Host.ClientSecret = r.String("auth-tls-secret")
	r.Host.ClientAuth = &route.ClientAuth{
		CA: ca, CRL: crl,
		Verify:          r.String("auth-tls-verify-client"),
		Depth:           max(r.Int("auth-tls-verify-depth"), 1),
		PassCertificate: r.Bool("auth-tls-pass-certificate-to-upstream"),
		ErrorPage:       r.String("auth-tls-error-page"),
	}
	if r.Has("auth-tls-match-cn") {
		r.Host.ClientAuth.MatchSubject = value.Bounded(r.String("auth-tls-match-cn"))
	}
}

func (r *reader) backendTLS() {
	r.VerifiesBackends = r.AsksGuard("proxy-ssl-verify")
	if r.VerifiesBackends && !r.SpeaksTLS() && r.Canary == nil && !r.Rejected("proxy-ssl-verify") {
		r.RejectRequests("proxy-ssl-verify", problem.InvalidValue, "it verifies nothing, since the backends are not reached over TLS", "set backend-protocol to HTTPS or GRPCS, or remove it")
	}
	defer func() {
		r.LostBackendTLS = r.VerifiesBackends && r.BackendTLS == nil && r.Meant("proxy-ssl-secret") != ""
	}()
	if !r.Has("proxy-ssl-secret") {
		return
	}
	data, found := r.secret("proxy-ssl-secret", true)
	r.Template("proxy-ssl-name", r.scope.Variables)
	tls := &route.BackendTLS{Name: r.String("proxy-ssl-name"), SendName: r.Bool("proxy-ssl-server-name")}
	var err error
	tls.CA, tls.CRL, err = value.Authority(data)
	tls.Chain, tls.Key = value.KeyPair(data)
	if found && err == nil && (tls.CA == "" || tls.Chain != "" && tls.Key != "") {
		_, err = value.CheckKeyPair(tls.Chain, tls.Key)
	} else {
		tls.Chain, tls.Key = "", ""
	}
	switch {
	case err != nil:
		r.RejectRequests("proxy-ssl-secret", problem.UnusableObject, "the Secret is unusable: "+err.Error(), "correct it")
	case found && tls.CA == "" && r.Bool("proxy-ssl-verify"):
		r.RejectRequests("proxy-ssl-secret", problem.UnusableObject, "the Secret has no ca.crt to verify backends against", "add it, or turn proxy-ssl-verify off")
	}
	// ingress-nginx applies these only with a CA.
	if tls.CA != "" {
		tls.Verify, tls.VerifyDepth = r.Bool("proxy-ssl-verify"), max(r.Int("proxy-ssl-verify-depth"), 1)
		tls.Ciphers, tls.Protocols = r.String("proxy-ssl-ciphers"), slices.Compact(slices.Sorted(strings.FieldsSeq(r.String("proxy-ssl-protocols"))))
	}
	if !r.Rejected("proxy-ssl-secret") && !r.Rejected("proxy-ssl-verify") {
		r.BackendTLS = tls
	}
}
