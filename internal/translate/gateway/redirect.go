package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// redirect is a RequestRedirect. What it leaves empty is the request's.
type redirect struct {
	status, port int
	scheme, host string
	path         *route.PathEdit
	trimSlash    bool
}

var usualPorts = map[string]int{"http": 80, "https": 443}

func (f *filterReader) readRedirect(field string, given *gatewayv1.HTTPRequestRedirectFilter) {
	to := &redirect{
		status: ptr.Deref(given.StatusCode, http.StatusFound), port: int(ptr.Deref(given.Port, 0)), scheme: ptr.Deref(given.Scheme, ""),
		host: f.hostname(field+".hostname", given.Hostname), path: f.path(field+".path", given.Path),
		trimSlash: f.annotated["preserve-trailing-slash"] && f.config.TrimsSlash,
	}
	f.redirect = to
	switch {
	case !slices.Contains([]int{301, 302, 303, 307, 308}, to.status):
		f.reject(field+".statusCode", fmt.Sprintf("%d is not a redirect", to.status), "write 301, 302, 303, 307 or 308")
	case to.scheme != "" && usualPorts[to.scheme] == 0:
		f.reject(field+".scheme", value.Quote(to.scheme)+" is not known", "write http or https")
	case to.port < 0 || to.port > 65535:
		f.reject(field+".port", "it is not a valid port", "write a number from 1 to 65535")
	}
}

// on gives the response for a listener's requests.
func (to *redirect) on(l *Listener) *route.Response {
	scheme, port := cmp.Or(to.scheme, strings.ToLower(string(l.protocol))), cmp.Or(to.port, usualPorts[to.scheme], int(l.port.Port))
	location := route.Template{{Text: scheme + "://" + to.host}}
	if to.host == "" {
		location = append(location, route.Part{Variable: "host"})
	}
	if port != usualPorts[scheme] {
		location = append(location, route.Part{Text: ":" + strconv.Itoa(port)})
	}
	return &route.Response{Status: to.status, Location: location, WithTarget: true, Path: to.path, TrimSlash: to.trimSlash}
}
