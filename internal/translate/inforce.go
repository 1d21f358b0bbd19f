package translate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/ingress"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/settings"
)

// maxRejected bounds status.settings.refused. It is more bad edits than anyone makes before the pods have tried the first.
const maxRejected = 4

// Settings say which spec.config is in force: the resource's if it is whole, else the last one that was, else what is
// left of the resource's.
type Settings struct {
	InForce v1alpha1.WholeSettings
	// Held says that earlier settings are in force instead of the resource's own. Partial says that its own are, with something
	// left out.
	Held, Partial bool
	// Problems are those of the resource's own, while it is held.
	Problems []problem.Problem

	uid types.UID
}

// Settings are those of the last SetFleet.
func (d *Driver) Settings() Settings { return d.settings }

// chooseSettings follows on from the last choice, which the status may not have caught up with.
func chooseSettings(last Settings, resource *v1alpha1.NginxIngressController, options Options) Settings {
	var status v1alpha1.SettingsStatus
	if resource.Status.Settings != nil {
		status = *resource.Status.Settings
	}
	problemsOf := func(config map[string]string) []problem.Problem {
		with := *resource
		with.Spec.Config = config
		fleet, digest := ingress.NewTranslator(settings.NewFleet(&with, options)), settings.ConfigDigest(config)
		for _, rejected := range status.Refused {
			if rejected.Digest == digest {
				return []problem.Problem{{
					Object: fleet.Object, Field: "spec.config", Cause: problem.InvalidValue, Effect: problem.Refused,
					Reason: rejected.Reason, Fix: "correct the setting that it names",
				}}
			}
		}
		if fleet.Config.IsWhole() {
			return nil
		}
		return fleet.Problems()
	}
	next := Settings{InForce: v1alpha1.WholeSettings{Generation: resource.Generation, Config: resource.Spec.Config}, uid: resource.UID}
	found := problemsOf(resource.Spec.Config)
	if found == nil {
		return next
	}
	earlier := []*v1alpha1.WholeSettings{status.LastWhole}
	if last.uid == resource.UID && status.LastWhole != nil && last.InForce.Generation > status.LastWhole.Generation {
		earlier = slices.Insert(earlier, 0, &last.InForce)
	}
	for _, whole := range earlier {
		if whole == nil || problemsOf(whole.Config) != nil {
			continue
		}
		next.InForce, next.Held = *whole, true
		for _, p := range found {
			// A reason goes on after ", so " with what the problem does to traffic, which is now something else.
			if cause, _, isEffect := strings.Cut(p.Reason, ", so "); isEffect || p.Effect == problem.Refused {
				p.Effect, p.Reason = problem.Refused, fmt.Sprintf("%s, so the last valid settings stay in force", cause)
				next.Problems = append(next.Problems, p)
			}
		}
		return next
	}
	next.Partial = true
	return next
}

// Judged returns the status that follows from what the pods have made of the settings. It changes nothing.
func (s Settings) Judged(status *v1alpha1.SettingsStatus, outcomes []route.Outcome) *v1alpha1.SettingsStatus {
	digest, next := settings.ConfigDigest(s.InForce.Config), &v1alpha1.SettingsStatus{}
	if status != nil {
		next = status.DeepCopy()
	}
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o route.Outcome) bool { return o.Settings != digest })
	rejecting := slices.IndexFunc(outcomes, func(o route.Outcome) bool { return o.SettingsRejection() != "" })
	switch known := next.LastWhole != nil && settings.ConfigDigest(next.LastWhole.Config) == digest; {
	case len(outcomes) == 0:
		return status
	case rejecting < 0:
		if !known {
			next.LastWhole = &s.InForce
		}
		if !s.Held {
			next.Refused = nil
		}
	// If NGINX now rejects settings that it loaded before, the cause is outside spec.config. With no earlier settings to go back
	// to, the pods leave out what they must.
	case known || next.LastWhole == nil:
		return status
	case !slices.ContainsFunc(next.Refused, func(r v1alpha1.RefusedSettings) bool { return r.Digest == digest }):
		next.Refused = append(next.Refused[max(len(next.Refused)+1-maxRejected, 0):], v1alpha1.RefusedSettings{Digest: digest, Reason: outcomes[rejecting].SettingsRejection()})
	}
	return next
}
