package migrate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"tidegate.dev/tidegate/internal/translate/selection"
)

// builtIn matches the chart's values for what Tidegate always does in its own way.
var builtIn = regexp.MustCompile(`^(global|rbac|serviceAccount|revisionHistoryLimit|podSecurityPolicy|controller\.(image|existingPsp|configAnnotations|configMapNamespace|tcp|udp|` +
	`\w+Probe|healthCheckHost|election\w+|disableLeaderElection|ingressClassResource|metrics|enableMimalloc|progressDeadlineSeconds|unhealthyPodEvictionPolicy|` +
	`enableAnnotationValidations|updateStrategy|automountServiceAccountToken|(pod|container)SecurityContext))\b`)

// elsewhere says what takes the place of some other values.
var elsewhere = map[string]string{
	"controller.opentelemetry":  "tracing is built in; the OpenTelemetry keys of spec.config turn it on",
	"controller.extraModules":   "the proxy cannot load additional NGINX modules",
	"controller.customTemplate": "the proxy has no configuration template to replace; move your changes into the snippets of spec.config",
	"controller.hostname":       "pods keep their own names; to change that, set hostname in spec.podTemplate",
}

// fromValues works out the install that the chart makes of some values. Its defaults are those of chart 4.12 on.
func fromValues(in Input, r *release) (*install, error) {
	old := &install{Fleet: newFleet(r.from, "", "", in.Shadow)}
	old.NotCarried = append(old.NotCarried, r.NotCarried...)
	old.Notes = append(old.Notes, r.Notes...)
	t := &tree{values: map[string]any{}, origins: r.origins, opened: map[string]bool{}}
	if r.chart == rke2Chart {
		t.values, _ = decodeValues([]byte(rke2Defaults)) // It is a constant.
		old.note("chart", "RKE2's defaults apply: a DaemonSet with host ports and no Service, which also serves Ingresses with no class")
	}
	overlay(t.values, r.values)

	unfilled := &old.unfilled
	name, namespace := unfilled.mark("release", cmp.Or(r.name, chartName)), unfilled.mark("namespace", cmp.Or(r.namespace, chartName))
	unfilled.known = map[string]string{".Release.Name": name, ".Release.Namespace": namespace, ".Chart.Name": r.chart}
	takeName := func(path, fallback string) string { return unfilled.mark(path, take(t, path, fallback)) }
	shortName, fullName := takeName("nameOverride", r.chart), name
	if !strings.Contains(name, shortName) {
		fullName += "-" + shortName
	}
	fullName = dnsName(takeName("fullnameOverride", fullName))
	namespace = takeName("namespaceOverride", namespace)
	old.name = dnsName(fullName + "-" + takeName("controller.name", "controller"))
	old.spec.Namespace = namespace
	for helper, text := range map[string]string{"name": shortName, "fullname": fullName, "namespace": namespace, "controller.fullname": old.name} {
		unfilled.known[`include "ingress-nginx.`+helper+`" .`] = text
	}
	t.values = unfilled.markAll("", t.values).(map[string]any)
	if r.name == "" {
		old.note("release", "assumed to be %s in the namespace %s, so the old Service is %s; if that is wrong, use --release and --namespace", name, namespace, old.name)
	} else if r.namespace == "" {
		old.note("namespace", "assumed to be %s; if that is wrong, use --namespace", namespace)
	}

	old.serve(take(t, "controller.ingressClassResource.name", selection.DefaultClass))
	old.defaultClass = take(t, "controller.ingressClassResource.default", false)
	for _, alias := range take[[]string](t, "controller.ingressClassResource.aliases", nil) {
		old.alsoServe(alias)
	}
	common := takeText(t, "commonLabels")
	old.settingsFromValues(t, namespace)
	old.podsFromValues(t, merged(common, map[string]string{nameLabel: shortName, instanceLabel: name, componentLabel: "controller"}))
	old.container.Image = chartName + ":" + take(t, "controller.image.tag", controllerVersion(r.version))
	old.servicesFromValues(t, common)
	old.scalingFromValues(t)
	old.policiesFromValues(t)
	old.backendFromValues(t, in, fullName)
	take[any](t, "enabled", nil) // An umbrella chart's condition.
	old.leaveRest(t)
	return old, t.err()
}

// dnsName cuts a name as the chart's helpers do.
func dnsName(name string) string { return strings.TrimSuffix(name[:min(len(name), 63)], "-") }

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

var minorVersion = regexp.MustCompile(`^[~=]?v?(\d+\.\d+)(\.[\dxX*]+)?$`)

// controllerVersion gives a release of the controller with the defaults of that in a version of the chart. It is empty
// for a range that spans minor versions.
func controllerVersion(chartVersion string) string {
	chart, err := version.ParseGeneric(minorVersion.ReplaceAllString(chartVersion, "$1"))
	switch {
	case err != nil || !minorVersion.MatchString(chartVersion):
		return ""
	case chart.LessThan(version.MajorMinor(4, 8)):
		return "v1.8.0"
	case chart.LessThan(version.MajorMinor(4, 12)):
		return "v1.9.0"
	default:
		return "v1.12.0"
	}
}

func (old *install) leaveRest(t *tree) {
	var replaced []string
	for _, path := range t.left(t.values, "") {
		if group := builtIn.FindString(path); group != "" {
			replaced = append(replaced, group)
		} else {
			old.notCarried(path, "%s", cmp.Or(elsewhere[path], "the chart does not read it, or a fleet has no such setting"))
		}
	}
	if len(replaced) > 0 {
		old.notCarried(strings.Join(slices.Compact(replaced), ", "), notNeeded)
	}
}

func (old *install) settingsFromValues(t *tree, namespace string) {
	config := map[string]string{}
	configMaps := map[string]map[string]string{"controller.config": config, "tcp": takeText(t, "tcp"), "udp": takeText(t, "udp")}
	old.configMap = func(reference string) (map[string]string, bool) {
		data, found := configMaps[reference]
		return data, found
	}
	if allow := take[*bool](t, "controller.allowSnippetAnnotations", nil); allow != nil {
		config["allow-snippet-annotations"] = strconv.FormatBool(*allow)
	}
	// controller.headers is what older charts call proxySetHeaders.
	for _, pair := range [][2]string{{"add-headers", "controller.addHeaders"}, {"proxy-set-headers", "controller.headers"}, {"proxy-set-headers", "controller.proxySetHeaders"}} {
		key, path := pair[0], pair[1]
		if headers := takeText(t, path); len(headers) > 0 {
			config[key], configMaps[path] = path, headers
		}
	}
	if take(t, "dhParam", "") != "" {
		config["ssl-dh-param"] = namespace + "/" + old.name
		old.note("dhParam", "the Secret %s must be kept when you uninstall the old controller", config["ssl-dh-param"])
	}
	maps.Copy(config, takeText(t, "controller.config"))

	old.flags = map[string]string{
		"configmap": "controller.config", "tcp-services-configmap": "tcp", "udp-services-configmap": "udp",
		"ingress-class":               take(t, "controller.ingressClass", selection.DefaultClass),
		"watch-ingress-without-class": strconv.FormatBool(take(t, "controller.watchIngressWithoutClass", false)),
	}
	for flag, path := range map[string]string{
		"health-check-path": "controller.healthCheckPath", "maxmind-license-key": "controller.maxmindLicenseKey",
	} {
		if text := take(t, path, ""); text != "" {
			old.flags[flag] = text
		}
	}
	if take(t, "controller.ingressClassByName", false) {
		old.flags["ingress-class-by-name"] = "true"
	}
	if take(t, "controller.scope.enabled", false) {
		old.flags["watch-namespace"] = take(t, "controller.scope.namespace", namespace)
	} else {
		old.flags["watch-namespace-selector"] = take(t, "controller.scope.namespaceSelector", "")
	}
	if take(t, "controller.reportNodeInternalIp", false) {
		old.flags["report-node-internal-ip-address"] = "true"
	}
	if take(t, "controller.enableTopologyAwareRouting", false) {
		old.flags["enable-topology-aware-routing"] = "true"
	}
	published := take(t, "controller.publishService.pathOverride", "")
	old.publishesNodes = !take(t, "controller.publishService.enabled", true)
	if !old.publishesNodes && published != "" {
		old.flags["publish-service"] = strings.ReplaceAll(published, "$(POD_NAMESPACE)", namespace)
	}
	if take(t, "controller.admissionWebhooks.enabled", true) {
		old.flags["validating-webhook"] = "true"
	}
	for _, settled := range []string{"controller.scope", "controller.admissionWebhooks"} {
		take[any](t, settled, nil)
	}
	for name, value := range takeText(t, "controller.extraArgs") {
		old.flags[name] = strings.ReplaceAll(cmp.Or(value, "true"), "$(POD_NAMESPACE)", namespace)
	}
}
