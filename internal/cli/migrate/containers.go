package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

// oldUser is the uid of ingress-nginx's image.
const oldUser = 101

var (
	// oldPath matches where ingress-nginx keeps its own files, none of which the proxy reads.
	oldPath = regexp.MustCompile(`^(/chroot)?/(etc/nginx|etc/ingress-controller|usr/local/(certificates|nginx)|modules_mount)(/|$)`)
	// chartVolumes are those that the chart adds by itself, and oldVariables its variables and those that the proxy has too.
	chartVolumes = []string{"webhook-cert", "modules"}
	oldVariables = []string{"POD_NAME", "POD_NAMESPACE", "NODE_NAME", "LD_PRELOAD"}
	// fleetVolumes are the names that a fleet's pods may have already.
	fleetVolumes = []string{"feed", "work", "temp", "geoip"}
)

// takeContainers carries over the variables and mounts of the controller, the containers beside it, and their volumes.
func (old *install) takeContainers() {
	proxy := corev1.Container{Name: fleet.Container, EnvFrom: old.container.EnvFrom}
	proxy.Env = slices.DeleteFunc(slices.Clone(old.container.Env), func(variable corev1.EnvVar) bool {
		return slices.Contains(oldVariables, variable.Name) || variable.Value != "" && variable.Value == old.flags["maxmind-license-key"]
	})
	if len(proxy.Env) == 0 {
		proxy.Env = nil
	}
	dropped := slices.Clone(chartVolumes)
	for _, mount := range old.container.VolumeMounts {
		switch {
		case slices.Contains(chartVolumes, mount.Name):
		case oldPath.MatchString(mount.MountPath):
			dropped = append(dropped, mount.Name)
			if !old.takeGeoIPVolume(mount) {
				old.notCarried("volume at "+mount.MountPath, "the proxy reads no templates, plugins or other files of ingress-nginx")
			}
		case old.volume(mount.Name) == nil:
			old.notCarried("volume at "+mount.MountPath, "the pods have no volume named %s; add both in spec.podTemplate", mount.Name)
		default:
			proxy.VolumeMounts = append(proxy.VolumeMounts, mount)
		}
	}
	old.patch.Containers = append([]corev1.Container{proxy}, old.takeOthers(old.pod.Spec.Containers, dropped)...)
	old.patch.InitContainers = old.takeOthers(old.pod.Spec.InitContainers, dropped)
	if len(old.patch.Containers)+len(old.patch.InitContainers) > 1 {
		old.note("spec.podTemplate", "the additional containers run without root, capabilities or a ServiceAccount token; set runAsUser on any whose image runs as root")
	}
	for _, container := range slices.Concat(old.patch.Containers, old.patch.InitContainers) {
		for i := range container.VolumeMounts {
			old.takeVolume(&container.VolumeMounts[i])
		}
	}
}

func (old *install) volume(name string) *corev1.Volume {
	for _, volume := range old.pod.Spec.Volumes {
		if volume.Name == name {
			return &volume
		}
	}
	return nil
}

func (old *install) takeVolume(mount *corev1.VolumeMount) {
	volume := old.volume(mount.Name)
	if slices.Contains(fleetVolumes, mount.Name) {
		mount.Name = "extra-" + mount.Name
	}
	volume.Name = mount.Name
	if !slices.ContainsFunc(old.patch.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
		old.patch.Volumes = append(old.patch.Volumes, *volume)
	}
}

// takeGeoIPVolume reports whether a mount has the GeoIP databases, in a kind of volume that spec.geoIP takes.
func (old *install) takeGeoIPVolume(mount corev1.VolumeMount) bool {
	switch volume := old.volume(mount.Name); {
	case volume == nil || mount.SubPath != "" || !strings.HasSuffix(strings.TrimSuffix(mount.MountPath, "/"), "/geoip"):
		return false
	case volume.PersistentVolumeClaim != nil:
		old.spec.GeoIP = &v1alpha1.GeoIP{PersistentVolumeClaim: volume.PersistentVolumeClaim.ClaimName}
	case volume.ConfigMap != nil:
		old.spec.GeoIP = &v1alpha1.GeoIP{ConfigMap: volume.ConfigMap.Name}
	}
	return old.spec.GeoIP != nil
}

func (old *install) takeOthers(containers []corev1.Container, droppedVolumes []string) (taken []corev1.Container) {
	for _, original := range containers {
		if original.Name == old.container.Name {
			continue
		}
		if reason := old.whyNot(original, droppedVolumes); reason != "" {
			old.notCarried("container "+original.Name, "%s", reason)
			continue
		}
		container := *original.DeepCopy()
		if container.Name == fleet.Container {
			container.Name = "extra-" + container.Name
		}
		for i, port := range container.Ports {
			if fleet.IsOwnPort(port.Name) {
				container.Ports[i].Name = ""
			}
		}
		if security := container.SecurityContext; security != nil && ptr.Deref(security.RunAsUser, 0) == oldUser {
			security.RunAsUser, security.RunAsGroup = nil, nil
			container.SecurityContext = unlessEmpty(security)
		}
		taken = append(taken, container)
	}
	return taken
}

// whyNot says why a container does not go into the fleet's pods, or is empty.
func (old *install) whyNot(container corev1.Container, droppedVolumes []string) string {
	mounts := func(test func(name string) bool) bool {
		return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return test(mount.Name) })
	}
	own, _ := fleet.Pod(old.Resource) // It has no template yet.
	clashes := func(port corev1.ContainerPort) bool {
		servesClients := (port.Name == "http" || port.Name == "https") && len(old.container.Ports) == 0
		return servesClients || slices.ContainsFunc(own.Containers[0].Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port.ContainerPort })
	}
	switch {
	case strings.Contains(container.Image, "ingress-nginx/") || mounts(func(name string) bool { return slices.Contains(droppedVolumes, name) }):
		return "it works on ingress-nginx's own modules or files, which the proxy does not have"
	case container.Image == "" || container.Name == "" || mounts(func(name string) bool { return old.volume(name) == nil }):
		return "it lacks a name, an image or one of its volumes; add it in spec.podTemplate"
	case slices.ContainsFunc(container.Ports, clashes):
		return "it uses a port that the proxy needs; change that port, and add the container in spec.podTemplate"
	case asksForPrivilege(container.SecurityContext):
		return "it asks for root or for privileges, which would weaken the fleet's pods; if you need it, add it in spec.podTemplate, where you can also set sysctls"
	}
	return ""
}

func asksForPrivilege(security *corev1.SecurityContext) bool {
	s := cmp.Or(security, &corev1.SecurityContext{})
	added := ptr.Deref(s.Capabilities, corev1.Capabilities{}).Add
	return ptr.Deref(s.Privileged, false) || ptr.Deref(s.AllowPrivilegeEscalation, false) || ptr.Deref(s.RunAsUser, 1) == 0 || !ptr.Deref(s.RunAsNonRoot, true) ||
		s.SeccompProfile != nil && s.SeccompProfile.Type == corev1.SeccompProfileTypeUnconfined ||
		slices.ContainsFunc(added, func(c corev1.Capability) bool { return c != "NET_BIND_SERVICE" })
}
