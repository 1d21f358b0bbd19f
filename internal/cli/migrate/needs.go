package migrate

import (
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/input/preview"
)

const (
	verifyKey   = "auth-url-verify"
	crossingKey = "allow-cross-namespace-services"
)

// keyNotes say why a key was written, and how to do without it.
var keyNotes = map[string]string{
	verifyKey:   `an auth service is reached over https, and ingress-nginx does not verify its certificate; to verify it, write "true", and name a private CA in auth-url-ca-secret`,
	crossingKey: "an ExternalName Service points into another namespace; this key allows that for every namespace, so remove it once the Ingress is in the same namespace as its backend",
}

// meetNeeds opens what ingress-nginx leaves open and Tidegate does not, as far as the Ingresses rely on it.
func (f *Fleet) meetNeeds(in Input, admitted preview.Fleet) {
	if in.Partial || !in.Live && len(in.All(manifest.Ingress)) == 0 {
		f.openAll()
		return
	}
	objects := preview.Input{Set: in.Set, Live: in.Live}
	admitted.Rule.Classless = f.classless || objects.TakesClassless(admitted.Rule.Class)
	routes := objects.Routes(admitted)
	needs := routes.Needs("")
	needs.AddTo(f.spec)

	if needs.HostSharing != "" {
		f.note("spec.hostSharing", "namespaces share more hosts than the %d that hostBindings can hold, so any namespace may use any host, as on ingress-nginx; "+
			"to restrict that, bind whole domains, such as *.example.com, and remove this field", preview.MaxBindings)
	}
	if len(needs.HostBindings) > 0 {
		f.note("spec.hostBindings", "these are the namespaces that use each host today; those that share one trust each other, so remove any that should not be there")
	}
	for _, key := range slices.Sorted(maps.Keys(needs.Config)) {
		f.note("spec.config["+key+"]", "%s", keyNotes[key])
	}
	switch {
	case in.Live:
	case len(routes.Ingresses) == 0:
		f.note("Ingresses", "the input has no Ingress for this fleet, so the host bindings and config keys that they may need are missing; include them, with their Services and Namespaces")
	case len(in.All(manifest.Service)) == 0:
		f.note("Services", "the input has no Services, so an ExternalName Service that needs %s would be missed; include them", crossingKey)
	}
}

// openAll writes ingress-nginx's behaviour out, for Ingresses that are not known.
func (f *Fleet) openAll() {
	needs := preview.Needs{HostSharing: v1alpha1.HostSharingOpen, Config: map[string]string{verifyKey: "false", crossingKey: "true"}}
	maps.DeleteFunc(needs.Config, func(key, _ string) bool { return f.spec.Config[key] != "" })
	needs.AddTo(f.spec)
	written := []string{"spec.hostSharing"}
	for _, key := range slices.Sorted(maps.Keys(needs.Config)) {
		written = append(written, "spec.config["+key+"]")
	}
	f.note(strings.Join(written, ", "), "the cluster's Ingresses could not all be examined, so the fleet is as permissive as ingress-nginx: any namespace may use any host and "+
		`any Service, and an https auth-url is not verified; to restrict that, remove these settings and add the lines that "tidegate check --fleet-file" prints`)
}
