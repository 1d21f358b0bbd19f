package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/selection"
)

// The causes that no request's error has.
const (
	wrongClass          live.Cause = "WrongClass"
	configurationError  live.Cause = "ConfigurationError"
	notServed           live.Cause = "NotServed"
	nameUnresolved      live.Cause = "NameUnresolved"
	certificateExpiring live.Cause = "CertificateExpiring"
	certificateExpired  live.Cause = "CertificateExpired"
	certificateMismatch live.Cause = "CertificateMismatch"
)

// diagnose lists what is wrong now, and then the causes of recent errors that this does not explain.
func (e *Explanation) diagnose(in preview.Input, fleets []live.Inspection, request Request) {
	l := e.Live
	e.diagnoseRoute(in, fleets)
	e.diagnoseConfiguration()
	for _, b := range l.Backends {
		l.diagnoseBackend(b)
	}
	for _, n := range l.Names {
		switch {
		case n.Error == "":
		case n.Setting == live.AuthURL:
			l.add(live.AuthUnresolved, fmt.Sprintf("The host of auth-url, %s, does not resolve: %s.", n.Name, n.Error), live.Error{Cause: live.AuthUnresolved}.Fix())
		default:
			l.add(nameUnresolved, fmt.Sprintf("The host of %s, %s, does not resolve: %s.", n.Setting, n.Name, n.Error), "Correct the name.")
		}
	}
	if l.Certificate != nil && e.Winner != nil {
		l.diagnoseCertificate(request.host)
	}
	for _, recent := range l.Errors {
		explained := slices.ContainsFunc(l.Problems, func(p Problem) bool {
			return p.Cause == recent.Cause || p.Cause == configurationError && recent.Cause == live.NoEndpoints
		})
		if !explained && (recent.Cause.IsFault() || recent.Cause == live.RateLimited || recent.Cause == live.BodyTooLarge) {
			more := fmt.Sprintf(" This last happened %s ago.", max(l.now.Sub(recent.Last), 0).Round(time.Second))
			if recent.Cause == live.ConnectFailed && l.hasEndpoint(recent.Address) {
				more += " A TCP connection succeeds now, so either the pod has recovered or the TLS handshake fails."
			}
			l.addError(recent, more)
		}
	}
}

func (l *Live) hasEndpoint(address string) bool {
	return slices.ContainsFunc(l.Backends, func(b live.Backend) bool {
		return slices.ContainsFunc(b.Endpoints, func(e live.Endpoint) bool { return e.Address == address })
	})
}

func (l *Live) add(cause live.Cause, what, fix string) {
	if p := (Problem{cause, what, fix}); !slices.Contains(l.Problems, p) {
		l.Problems = append(l.Problems, p)
	}
}

// addError also names the settings behind it.
func (l *Live) addError(e live.Error, more string) {
	for _, s := range l.Settings {
		if s.Cause == e.Cause {
			more += fmt.Sprintf(" %s is %s, from %s.", s.Name, s.Value, s.From)
		}
	}
	l.add(e.Cause, e.Problem()+more, e.Fix())
}

func (e *Explanation) diagnoseRoute(in preview.Input, fleets []live.Inspection) {
	l := e.Live
	for _, p := range e.OtherClass {
		why, fix, _ := strings.Cut(strings.TrimPrefix(p.Reason, "it would match, but "), "; ")
		l.add(wrongClass, fmt.Sprintf("%s would take the request, but %s.", p.source(), why), sentence(cmp.Or(fix, "label the namespace, or change the selector")))
	}
	var classes []string
	for _, f := range fleets {
		classes = append(classes, f.Classes...)
	}
	switch {
	case e.hasNoRule() && e.OtherClass == nil:
		l.add(notServed, "No Ingress or route of this fleet has a rule for the request.", "Check the host and the path for a typo.")
	case e.Winner == nil, e.hasNoRule():
	case !l.Assigned && classes != nil && !isRoute(e.Winner.source()) && !slices.Contains(classes, selection.Class(ingressOf(in, e.Winner.source()))):
		// A user who cannot list the fleets has been shown the Ingress as if its class had one.
		l.add(wrongClass, fmt.Sprintf("%s would take the request, but no fleet serves its class, %q.", e.Winner.source(), selection.Class(ingressOf(in, e.Winner.source()))),
			"Set spec.ingressClassName to one of: "+strings.Join(classes, ", ")+".")
	case l.Assigned && l.Pods == 0:
		l.add(notServed, "No pod of fleet "+l.Fleet+" has responded.", `Run "tidegate status".`)
	case l.Serving == 0:
		l.add(notServed, fmt.Sprintf("No pod has a rule of %s for this host.", e.Winner.source()), `Check that it has been applied and that its class is right, and run "tidegate check".`)
	case l.Serving < l.Pods:
		l.add(notServed, fmt.Sprintf("Only %d of %d pods serve %s.", l.Serving, l.Pods, e.Winner.source()), `If that lasts, "tidegate status" says why a pod is behind.`)
	}
}

// diagnoseConfiguration adds what the translator has against the source, if the rule cannot serve all of its requests.
func (e *Explanation) diagnoseConfiguration() {
	isClosed := e.Live.Closed && !e.hasNoRule()
	for _, p := range e.problems {
		ofEmptyBackend := slices.ContainsFunc(e.Live.Backends, func(b live.Backend) bool { return isEmpty(b) && namesService(p.Reason, b) })
		if ofEmptyBackend || isClosed && (p.Effect == problem.Refused || p.Effect == problem.Dropped || p.Cause == problem.MissingObject) {
			e.Live.add(configurationError, fmt.Sprintf("%s: %s: %s.", p.Object, p.Field, p.Reason), sentence(p.Fix))
		}
	}
	if isClosed && !slices.ContainsFunc(e.Live.Problems, func(p Problem) bool { return p.Cause == configurationError }) {
		e.Live.add(configurationError, "The proxy rejects some or all of the path's requests, because a setting or a backend cannot be used.", `Run "tidegate check".`)
	}
}

func isEmpty(b live.Backend) bool { return len(b.Endpoints) == 0 && !b.External && !b.Hidden }

func namesService(text string, b live.Backend) bool {
	namespace, service, _ := route.SplitBackend(b.Name)
	return strings.Contains(text, "Service "+namespace+"/"+service+" ")
}

func sentence(text string) string {
	first := min(len(text), 1)
	return strings.ToUpper(text[:first]) + text[first:] + "."
}

func (l *Live) diagnoseBackend(b live.Backend) {
	instead := ""
	if b.Replaced {
		instead = " Its requests go to the path's main or default backend instead."
	}
	switch namespace, service, _ := route.SplitBackend(b.Name); {
	case slices.ContainsFunc(l.Problems, func(p Problem) bool { return p.Cause == configurationError && namesService(p.Problem, b) }):
	case b.Missing:
		l.add(live.NoEndpoints, fmt.Sprintf("Service %s/%s does not exist.%s", namespace, service, instead), "Create it, or correct its name in the backend.")
	case isEmpty(b):
		l.addError(live.Error{Cause: live.NoEndpoints, Backend: b.Name}, instead)
	}
	someConnects := slices.ContainsFunc(b.Endpoints, func(e live.Endpoint) bool { return e.ConnectError == "" && e.Failures < e.Attempts })
	for _, e := range b.Endpoints {
		found := live.Error{Backend: b.Name, Pod: e.Pod, Address: e.Address, Cause: e.Health.Cause()}
		switch {
		case e.ConnectError != "" && someConnects:
			l.add(live.ConnectFailed, fmt.Sprintf("%s takes no connection at %s (%s), though other pods of its Service do.", cmp.Or(e.Pod, "An endpoint"), e.Address, e.ConnectError),
				live.Error{Cause: live.EndpointFailing}.Fix())
		case e.ConnectTimeout:
			found.Cause = live.ConnectTimeout
			l.addError(found, "")
		case e.ConnectError != "":
			found.Cause = live.ConnectFailed
			l.addError(found, " The error is: "+e.ConnectError+".")
		case e.Health != "":
			l.addError(found, "")
		}
	}
}

func (l *Live) diagnoseCertificate(host string) {
	const renew = `Renew it. If cert-manager issues it, "kubectl describe certificate" says what holds that up.`
	c := l.Certificate
	switch {
	case c.Covers:
	case c.Default:
		l.add(certificateMismatch, fmt.Sprintf("Clients get %s, which is not valid for %s.", certificateName(c), host),
			`List the host under spec.tls, with a Secret that covers it. If it is listed, "tidegate check" says why the Secret is not used.`)
	default:
		l.add(certificateMismatch, fmt.Sprintf("Clients get %s, which is not valid for %s.", certificateName(c), host), "Issue a certificate that has this name.")
	}
	if c.Covers && route.ExpiresSoon(c.NotBefore, c.NotAfter, l.now) {
		cause := certificateExpiring
		if l.now.After(c.NotAfter) {
			cause = certificateExpired
		}
		l.add(cause, sentence(certificateName(c)+" "+expiry(c, l.now)), renew)
	}
}

func certificateName(c *live.Certificate) string {
	name := "the certificate"
	switch {
	case c.NotAfter.IsZero():
		return "the proxy's self-signed default certificate"
	case c.Default:
		name = "the default certificate"
	}
	if c.Secret.Name != "" {
		name += " in Secret " + c.Secret.Namespace + "/" + c.Secret.Name
	}
	return name
}

func expiry(c *live.Certificate, now time.Time) string {
	date, left := c.NotAfter.UTC().Format("2006-01-02 15:04 UTC"), c.NotAfter.Sub(now)
	switch {
	case left < 0:
		return "expired on " + date
	case left < 48*time.Hour:
		return fmt.Sprintf("expires on %s, in %s", date, count(int(left.Round(time.Hour).Hours()), "hour"))
	}
	return fmt.Sprintf("expires on %s, in %s", date, count(int(left.Round(24*time.Hour).Hours()/24), "day"))
}
