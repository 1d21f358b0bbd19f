package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/backend"
)

// hasEndpoints says so, and whether the input holds enough to be sure of it.
func (w *walk) hasEndpoints(target *route.Target) (has, sure bool) {
	if backend := w.routes.Backend(target.Backend); backend != nil && (len(backend.Endpoints) > 0 || backend.External != nil) {
		return true, true
	}
	sure = w.input.Complete || len(w.input.EndpointSlices(target.Namespace, target.Service)) > 0
	return !sure, sure
}

// passThrough says where an unopened connection goes, and reports whether it gets there.
func (w *walk) passThrough(to *route.Passthrough) bool {
	destination := to.Address
	if to.Spread != nil {
		target := backend.ParseName(to.Spread.Backend).Target()
		if has, _ := w.hasEndpoints(target); !has {
			w.step("passthrough", "the TLS connection is closed, since %s/%s has no ready endpoint for port %s", target.Namespace, target.Service, target.Port)
			return false
		}
		destination = "Service " + target.Namespace + "/" + target.Service
	}
	w.step("passthrough", "the TLS connection is passed through to %s without being decrypted, so the path is ignored", destination)
	return true
}

func (w *walk) addBackend(target *route.Target, path, when string) {
	if target != nil {
		w.Backends = append(w.Backends, Backend{target.Namespace, target.Service, target.Port, path, when})
	}
}

func (w *walk) chooseBackend() bool {
	backends := w.rule.Backends
	if len(backends) == 0 {
		return true // Its 404 waits for the checks.
	}
	if len(backends) > 1 && backends[1].Canary == (route.Ref{}) {
		return w.byWeight()
	}
	target := &backends[0].Target
	sent, ok := w.pathFor(&backends[0])
	if !ok {
		return false
	}
	for i := 1; i < len(backends); i++ {
		canary := &backends[i]
		share, reason := w.share(i)
		if has, _ := w.hasEndpoints(&canary.Target); !has && canary.Status == 0 {
			share, reason = never, "it has no ready endpoint"
		}
		w.step("canary", "%s/%s takes %s: %s", canary.Canary.Namespace, canary.Canary.Name, share, reason)
		switch {
		case canary.Status != 0 && share == always:
			return w.respond(canary.Status, "", "refuse", `the canary cannot be served; "tidegate check" says why`)
		case canary.Status != 0:
		case share == always:
			w.addBackend(&canary.Target, w.sent, "")
			return true
		case share == sometimes:
			defer w.addBackend(&canary.Target, w.sent, "as the canary, "+reason)
		}
	}
	has, sure := w.hasEndpoints(target)
	switch {
	case has:
		w.addBackend(target, sent, "")
		if !sure {
			w.addBackend(w.rule.Fallback, sent, "if that has no ready endpoint")
		}
	case w.rule.Fallback != nil:
		w.step("backend", "%s/%s has no ready endpoint, so the request goes to the default-backend Service", target.Namespace, target.Service)
		w.addBackend(w.rule.Fallback, sent, "")
	case w.input.Get(manifest.Key{GroupKind: manifest.Service, Namespace: target.Namespace, Name: target.Service}) == nil:
		return w.respond(http.StatusServiceUnavailable, "", "backend", "there is no Service %s/%s", target.Namespace, target.Service)
	default:
		return w.respond(http.StatusServiceUnavailable, "", "backend", "%s/%s has no ready endpoint for port %s", target.Namespace, target.Service, target.Port)
	}
	return true
}

// byWeight gives no backend's share to another.
func (w *walk) byWeight() bool {
	total, status := 0, 0
	for _, to := range w.rule.Backends {
		total += to.Weight
	}
	for _, to := range w.rule.Backends {
		share := fmt.Sprintf("%d in %d", to.Weight, total)
		if to.Status != 0 {
			w.step("weight", `%s get %d, because their backend cannot be used; "tidegate check" says why`, share, to.Status)
			status = cmp.Or(status, to.Status)
			continue
		}
		sent, ok := w.pathFor(&to)
		switch has, _ := w.hasEndpoints(&to.Target); {
		case !ok:
			return false
		case has:
			w.step("weight", "%s go to %s", share, title(to.Target))
			w.addBackend(&to.Target, sent, "by weight, "+share)
		case w.rule.Fallback != nil:
			w.step("weight", "%s go to default-backend, since %s has no ready endpoint", share, title(to.Target))
			w.addBackend(w.rule.Fallback, sent, "by weight, "+share)
		default:
			w.step("weight", "%s get 503, since %s has no ready endpoint", share, title(to.Target))
			status = http.StatusServiceUnavailable
		}
	}
	return len(w.Backends) > 0 || w.respond(status, "", "backend", "none of the rule's backends is available")
}

func title(target route.Target) string {
	return target.Namespace + "/" + target.Service + ":" + target.Port
}

// The shares of a canary.
const (
	never     = "none of these requests"
	sometimes = "some of these requests"
	always    = "this request"
)

// share is that of one of the rule's backends.
func (w *walk) share(index int) (share, reason string) {
	total := 0
	for _, backend := range w.rule.Backends {
		if affinity := backend.Balance.Affinity; affinity != nil && w.request.cookie(affinity.Cookie) != "" {
			return sometimes, "if the affinity cookie names it"
		}
		total += backend.Weight
	}
	request := w.request.toMatch()
	for _, override := range w.rule.Overrides {
		if !request.Meets(override.Condition) {
			continue
		}
		value, _ := request.Part(override.On, override.Name)
		reason = fmt.Sprintf("%s is %q", override.Name, value)
		if override.On == route.OnCookie {
			reason = "the cookie " + reason
		}
		if override.Backend == index {
			return always, reason
		}
		return never, reason
	}
	weight := w.rule.Backends[index].Weight
	reason = fmt.Sprintf("by weight, %d in %d", weight, total)
	switch weight {
	case 0:
		return never, reason
	case total:
		return always, reason
	}
	return sometimes, reason
}

// errorPages adds the backend that responds in place of the proxy or of another backend.
func (w *walk) errorPages() {
	pages := cmp.Or(w.rule.ErrorPages, w.settings.ErrorPages, &route.ErrorPages{})
	codes, target := pages.Codes, w.settings.DefaultTarget
	if pages.Target != nil {
		if has, _ := w.hasEndpoints(pages.Target); has {
			target = pages.Target
		}
	}
	switch {
	case slices.Contains(codes, w.Status):
		w.step("error-page", "custom-http-errors includes %d, so the default backend serves the error page", w.Status)
		w.addBackend(target, "/", "")
	case len(codes) > 0 && len(w.Backends) > 0:
		w.addBackend(target, "/", fmt.Sprintf("if the status is one of %v", codes))
	}
}
