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
			return value.Invalid(text, "is not a Service's name", "name a Service of this namespace, without the namespace")
		}
		return nil
	}}
)

var backendRows = table.Group{Title: "Backends", Rows: []table.Row{
	{Name: "backend-protocol", Format: table.AnyCaseOf("HTTP", "HTTPS", "AUTO_HTTP", "GRPC", "GRPCS", "FCGI"), Default: "HTTP", Doc: "What the backends speak."},
	{Name: "service-upstream", Format: table.Bool, Setting: "service-upstream", Doc: "Sends requests to the Service's cluster IP, not to its pods."},
	{Name: "upstream-vhost", Format: serverName, Invalid: problem.Dropped, Doc: "Replaces the Host header. It may hold variables."},
	{Name: "connection-proxy-header", Format: table.OneOf("close", "keep-alive"), Invalid: problem.Dropped, Doc: "Replaces the Connection header."},
	{Name: "default-backend", Format: serviceName, Invalid: problem.Dropped, Doc: "Takes the requests of a Service with no endpoints, and `custom-http-errors`."},
	{Name: "custom-http-errors", Format: table.Codes, Invalid: problem.Dropped, Doc: "Statuses that go to the default backend, in place of the fleet's list."},
	{Name: "disable-proxy-intercept-errors", Format: table.Bool, Default: "false", Needs: "custom-http-errors", Doc: "Sends only the proxy's own errors there."},
	{Name: "fastcgi-index", Format: fastCGIName, Risk: table.Medium, Invalid: problem.Dropped, Doc: "The script for a path that ends in a slash."},
	{Name: "fastcgi-params-configmap", Format: table.Reference, Risk: table.Medium, Invalid: problem.Dropped, Doc: "A ConfigMap of FastCGI parameters."},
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
