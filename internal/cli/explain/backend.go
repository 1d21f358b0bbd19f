package explain

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/dlclark/regexp2"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/route"
)

// hasEndpoints gives its answer, and whether the input holds enough to be sure of it.
func (w *walk) hasEndpoints(target *route.Target) (has, sure bool) {
	if backend := w.routes.Backend(target.Backend); backend != nil && (len(backend.Endpoints) > 0 || backend.External != nil) {
		return true, true
	}
	sure = w.input.Complete || len(w.input.EndpointSlices(target.Namespace, target.Service)) > 0
	return !sure, sure
}

func (w *walk) addBackend(target *route.Target, path, when string) {
	if target != nil {
		w.Backends = append(w.Backends, Backend{target.Namespace, target.Service, target.Port, path, when})
	}
}

func (w *walk) chooseBackend() bool {
	target := w.route.Target
	if target == nil {
		return true // Its 404 waits for the checks.
	}
	if canary := w.route.Canary; canary != nil {
		share, reason := w.canaryShare(canary)
		if has, _ := w.hasEndpoints(&canary.Target); !has && canary.Refuse == 0 {
			share, reason = never, "it has no ready endpoint"
		}
		w.step("canary", "%s/%s takes %s: %s", canary.Source.Namespace, canary.Source.Name, share, reason)
		switch {
		case canary.Refuse != 0 && share == always:
			return w.answer(canary.Refuse, "", "refuse", `the canary cannot be served; "tidegate check" says why`)
		case canary.Refuse != 0:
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
		w.addBackend(target, w.sent, "")
		if !sure {
			w.addBackend(w.route.Fallback, w.sent, "if that has no ready endpoint")
		}
	case w.route.Fallback != nil:
		w.step("backend", "%s/%s has no ready endpoint, so default-backend takes the request", target.Namespace, target.Service)
		w.addBackend(w.route.Fallback, w.sent, "")
	case w.input.Get(manifest.Key{GroupKind: manifest.Service, Namespace: target.Namespace, Name: target.Service}) == nil:
		return w.answer(http.StatusServiceUnavailable, "", "backend", "there is no Service %s/%s", target.Namespace, target.Service)
	default:
		return w.answer(http.StatusServiceUnavailable, "", "backend", "%s/%s has no ready endpoint for port %s", target.Namespace, target.Service, target.Port)
	}
	return true
}

// The shares of a canary.
const (
	never     = "none of these requests"
	sometimes = "some of these requests"
	always    = "this request"
)

func (w *walk) canaryShare(canary *route.Canary) (share, reason string) {
	for _, affinity := range []*route.Affinity{w.route.Target.Balance.Affinity, canary.Target.Balance.Affinity} {
		if affinity != nil && w.request.cookie(affinity.Cookie) != "" {
			return sometimes, "if the affinity cookie names it"
		}
	}
	words := map[string]string{"always": always, "never": never}
	if value := w.request.header.Get(string(canary.Header)); value != "" {
		switch reason := fmt.Sprintf("%s is %q", canary.Header, value); {
		case canary.HeaderValue != "":
			if value == canary.HeaderValue {
				return always, reason
			}
		case canary.HeaderPattern != "":
			if match(canary.HeaderPattern, value, regexp2.None) != nil {
				return always, reason
			}
		case words[value] != "":
			return words[value], reason
		}
	}
	if value := w.request.cookie(canary.Cookie); words[value] != "" {
		return words[value], fmt.Sprintf("the cookie %s is %q", canary.Cookie, value)
	}
	reason = fmt.Sprintf("by weight, %d in %d", canary.Weight, canary.Total)
	switch {
	case canary.Weight <= 0:
		return never, reason
	case canary.Weight >= canary.Total:
		return always, reason
	}
	return sometimes, reason
}

// errorPages adds the backend that answers in place of the proxy or of another backend.
func (w *walk) errorPages() {
	codes := w.settings.ErrorCodes
	if w.route.Profile != nil && w.route.Profile.ErrorCodes != nil {
		codes = w.route.Profile.ErrorCodes
	}
	target := w.settings.DefaultTarget
	if w.route.Errors != nil {
		if has, _ := w.hasEndpoints(w.route.Errors); has {
			target = w.route.Errors
		}
	}
	switch {
	case slices.Contains(codes, w.Status):
		w.step("error-page", "custom-http-errors has %d, so the default backend answers instead", w.Status)
		w.addBackend(target, "/", "")
	case len(codes) > 0 && len(w.Backends) > 0:
		w.addBackend(target, "/", fmt.Sprintf("if the status is one of %v", codes))
	}
}
