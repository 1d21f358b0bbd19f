package manifest

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// setDefaults does what the API server does to the fields that routing reads.
func setDefaults(value any) {
	switch v := value.(type) {
	case *corev1.Secret:
		v.Type = cmp.Or(v.Type, corev1.SecretTypeOpaque)
		if v.Data == nil {
			v.Data = map[string][]byte{}
		}
		for key, text := range v.StringData {
			v.Data[key] = []byte(text)
		}
		v.StringData = nil
	case *corev1.Service:
		v.Spec.Type = cmp.Or(v.Spec.Type, corev1.ServiceTypeClusterIP)
		for i := range v.Spec.Ports {
			port := &v.Spec.Ports[i]
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			if port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("") {
				port.TargetPort = intstr.FromInt32(port.Port)
			}
		}
	case *discoveryv1.EndpointSlice:
		for i := range v.Ports {
			port := &v.Ports[i]
			port.Name = cmp.Or(port.Name, new(""))
			port.Protocol = cmp.Or(port.Protocol, new(corev1.ProtocolTCP))
		}
	case *corev1.Namespace:
		if v.Labels == nil {
			v.Labels = map[string]string{}
		}
		v.Labels[corev1.LabelMetadataName] = v.Name
	}
}

// helmAction finds a template that is valid YAML, because it stands in quotes.
var helmAction = regexp.MustCompile(`\{\{-? *(\$?\.(Values|Release|Chart)\b|include |template |tpl )`)

// validate finds the problems for which the API server would reject an object, where they would change its routes.
func (o *Object) validate() []Problem {
	if o.Name == "" {
		return []Problem{o.missingName()}
	}
	ingress, ok := o.Value.(*networkingv1.Ingress)
	if !ok {
		return nil
	}
	if at := helmAction.FindIndex(o.JSON); at != nil {
		return []Problem{{Position: o.at(int64(at[0])), Message: unrendered}}
	}
	problems := o.validateName()
	report := func(field, reason string) {
		if reason != "" && len(problems) < maxProblems {
			problems = append(problems, o.Faultf(field, "%s", reason))
		}
	}
	if backend := ingress.Spec.DefaultBackend; backend != nil {
		report("spec.defaultBackend", backendProblem(backend))
	} else if len(ingress.Spec.Rules) == 0 {
		report("spec", "has neither rules nor a defaultBackend; add one of them")
	}
	for i, tls := range ingress.Spec.TLS {
		for j, host := range tls.Hosts {
			if net.ParseIP(host) == nil { // The server takes an address here, though not in a rule.
				report(fmt.Sprintf("spec.tls[%d].hosts[%d]", i, j), hostProblem(host))
			}
		}
	}
	for i, rule := range ingress.Spec.Rules {
		field := fmt.Sprintf("spec.rules[%d]", i)
		report(field+".host", hostProblem(rule.Host))
		if rule.HTTP == nil {
			continue
		}
		if len(rule.HTTP.Paths) == 0 {
			report(field+".http", "has no paths; add one")
		}
		for j, path := range rule.HTTP.Paths {
			field := fmt.Sprintf("%s.http.paths[%d]", field, j)
			report(field, pathProblem(path))
			report(field+".backend", backendProblem(&path.Backend))
		}
	}
	return problems
}

func (o *Object) missingName() Problem {
	return o.Faultf("metadata.name", "is missing; give the object a name")
}

func (o *Object) validateName() (problems []Problem) {
	if len(validation.IsDNS1123Subdomain(o.Name)) > 0 {
		problems = append(problems, o.Faultf("metadata.name", "is not a valid name; use lower-case letters, digits, '-' and '.'"))
	}
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		problems = append(problems, o.Faultf("metadata.namespace", "is not a valid namespace; use lower-case letters, digits and '-'"))
	}
	return problems
}

func hostProblem(host string) string {
	if host == "" || net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) == 0 {
		return ""
	}
	if strings.ContainsAny(host, "{$") {
		return fmt.Sprintf("%q is an unrendered template; fill it in first", host)
	}
	return fmt.Sprintf("%q is not a host name; write a lower-case DNS name, with no scheme or port", host)
}

func pathProblem(path networkingv1.HTTPIngressPath) string {
	const types = "Prefix, Exact or ImplementationSpecific"
	if path.PathType == nil {
		return "has no pathType; add " + types
	}
	switch *path.PathType {
	case networkingv1.PathTypeImplementationSpecific:
		if path.Path == "" {
			return ""
		}
	case networkingv1.PathTypeExact, networkingv1.PathTypePrefix:
	default:
		return fmt.Sprintf("%q is not a pathType; write %s", *path.PathType, types)
	}
	if !strings.HasPrefix(path.Path, "/") {
		return fmt.Sprintf(`the path %q must start with "/"`, path.Path)
	}
	return ""
}

func backendProblem(backend *networkingv1.IngressBackend) string {
	switch service := backend.Service; {
	case (service == nil) == (backend.Resource == nil):
		return "needs a service, with its name and port"
	case service == nil:
		return ""
	case service.Name == "":
		return "needs the Service's name"
	case (service.Port.Name == "") == (service.Port.Number == 0):
		return "needs the number or the name of the Service's port, and not both"
	}
	return ""
}
