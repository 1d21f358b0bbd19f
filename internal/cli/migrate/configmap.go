package migrate

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/translate/selection"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// fromConfigMaps is for an input that has a controller's ConfigMap, and no controller.
func fromConfigMaps(in Input) (installs []*install) {
	for _, object := range in.All(manifest.ConfigMap) {
		if !isControllerConfig(object.Value.(*corev1.ConfigMap)) {
			continue
		}
		old := &install{Fleet: newFleet(object.String(), "", object.Namespace, in.Shadow), name: object.Name, configMap: configMapsOf(in)}
		old.serve(cmp.Or(in.Class, selection.DefaultClass))
		old.flags = map[string]string{"configmap": object.Namespace + "/" + object.Name}
		for _, protocol := range []string{"tcp", "udp"} {
			// The first is the name in ingress-nginx's docs, and the second the chart's.
			for _, name := range []string{protocol + "-services", strings.TrimSuffix(object.Name, "-controller") + "-" + protocol} {
				if in.ConfigMap(object.Namespace, name) != nil {
					old.flags[protocol+"-services-configmap"] = object.Namespace + "/" + name
				}
			}
		}
		if service := in.Service(object.Namespace, object.Name); service != nil {
			old.services = []*corev1.Service{service}
		}
		old.notCarried("Deployment", "it is not in the input, so the flags, the pods and their number are not known, and the class is assumed to be %s; add it, or name the class with --class", old.class)
		installs = append(installs, old)
	}
	return installs
}

// isControllerConfig recognizes the controller's ConfigMap by its name, or because at least half of its keys are settings.
func isControllerConfig(configMap *corev1.ConfigMap) bool {
	known := 0
	for key := range configMap.Data {
		if settings.Table.Row(key) != nil {
			known++
		}
	}
	named := nginxName.MatchString(configMap.Name) && strings.HasSuffix(configMap.Name, "-controller")
	return named || known > 0 && 2*known >= len(configMap.Data)
}
