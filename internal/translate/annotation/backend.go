package annotation

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

var (
	fastCGIName = table.Chars("file name", "-._")
	serviceName = table.Format{Name: "Service", Check: func(text string) *value.Problem {
		if len(validation.IsDNS1035Label(text)) > 0 {
			return value.Invalid(text, "is not a valid Service name", "name a Service of this namespace, without the namespace")
		}
		return nil
	}}
)

var backendRows = table.Group{Title: "Backends", Rows: []table.Row{
	{Name: "backend-protocol", Format: table.AnyCaseOf("HTTP", "HTTPS", "AUTO_HTTP", "GRPC", "GRPCS", "FCGI"), Default: "HTTP", Doc: "Sets the protocol with which the proxy connects to the backends."},
	{Name: "service-upstream", Format: table.Bool, Setting: "service-upstream", Doc: "Sends requests to the Service's cluster IP, not to its pods."},
	{Name: "upstream-vhost", Format: serverName, Invalid: problem.Dropped, Doc: "Replaces the Host header that backends get. It may contain variables."},
	{Name: "connection-proxy-header", Format: table.OneOf("close", "keep-alive"), Invalid: problem.Dropped, Doc: "Replaces the Connection header that backends get."},
	{Name: "default-backend", Format: serviceName, Invalid: problem.Dropped, Doc: "This Service gets the requests for a backend with no endpoints, and serves the error pages for `custom-http-errors`."},
	{Name: "custom-http-errors", Format: table.Codes, Invalid: problem.Dropped, Doc: "Responses with these statuses are replaced by a page from the default backend. This list replaces the fleet's."},
	{Name: "disable-proxy-intercept-errors", Format: table.Bool, Default: "false", Needs: "custom-http-errors", Doc: "Uses the error pages only for the proxy's own errors, and passes the backend's on unchanged."},
	{Name: "fastcgi-index", Format: fastCGIName, Risk: table.Medium, Invalid: problem.Dropped, Doc: "Names the script for a path that ends in a slash."},
	{Name: "fastcgi-params-configmap", Format: table.Reference, Risk: table.Medium, Invalid: problem.Dropped, Doc: "Names a ConfigMap of FastCGI parameters."},
}}

var protocols = map[string]route.Protocol{
	"HTTPS": route.HTTPS, "AUTO_HTTP": route.AutoHTTP, "GRPC": route.GRPC, "GRPCS": route.GRPCS, "FCGI": route.FastCGI,
}

func (r *reader) backend() {
	r.transport.Protocol = protocols[strings.ToUpper(r.String("backend-protocol"))]
	r.ClusterIP = r.Bool("service-upstream")
	r.base.UpstreamHost = r.Template("upstream-vhost", r.scope.Variables)
	r.base.Connection = r.String("connection-proxy-header")
	r.DefaultBackend = r.String("default-backend")
	r.base.ErrorPages = settings.ReadErrorPages(r.Values)

	script := route.Script{Index: r.String("fastcgi-index")}
	r.eachEntry("fastcgi-params-configmap", false, func(name, text string) *value.Problem {
		template, invalid := value.ParseTemplate(text, r.scope.Variables)
		script.Parameters = append(script.Parameters, route.Header{Name: route.HeaderName(name), Value: template})
		return invalid
	})
	for _, name := range []string{"fastcgi-index", "fastcgi-params-configmap"} {
		if r.Has(name) && r.transport.Protocol != route.FastCGI {
			r.Report(name, problem.NoEffect, problem.Same, "it does nothing without backend-protocol FCGI", "set that too, or remove it")
			script = route.Script{}
		}
	}
	r.transport.FastCGI = unlessSame(&script, &route.Script{})
}
