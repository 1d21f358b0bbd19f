//go:build linux

package agent

import (
	"context"
	"errors"
	"os"
	"slices"

	"tidegate.dev/tidegate/internal/nginx"
	"tidegate.dev/tidegate/internal/nginx/conf"
	"tidegate.dev/tidegate/internal/route"
)

func isRefusal(err error) bool {
	_, refused := errors.AsType[nginx.ConfigError](err)
	return refused
}

// render gives a plan's text, and writes the files that it names.
func (a *Agent) render(p *plan) (conf.Output, error) {
	output, err := conf.Render(a.program.Layout, p.Plan)
	if err != nil {
		return output, nginx.ConfigError(err.Error())
	}
	return output, writeFiles(a.program.Layout.In(conf.FilesFolder), output.Files)
}

// test asks NGINX about the world's plan without some units.
func (a *Agent) test(ctx context.Context, heldBack map[string]bool) error {
	return a.testPlan(ctx, a.world.plan(heldBack))
}

func (a *Agent) testPlan(ctx context.Context, p *plan) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if !a.draining.Load() {
		a.patience.Reset(stepTimeout)
	}
	a.overtake(ctx)
	p.DictionaryBytes = 1 << 20
	output, err := a.render(p)
	if err != nil {
		return err
	}
	file := a.program.Layout.In("test.conf")
	if err := os.WriteFile(file, output.Text, 0o600); err != nil {
		return err
	}
	return a.program.Test(ctx, file)
}

// sift returns a plan that NGINX accepts. It finds the profiles and servers at fault by halving, and sets only those aside.
func (a *Agent) sift(ctx context.Context) (*plan, error) {
	w := a.world
	if err := a.test(ctx, nil); !isRefusal(err) {
		return w.plan(nil), err
	}
	units := w.plan(nil).units()
	heldBack := map[string]bool{}
	hold := func(batch []string, back bool) {
		for _, id := range batch {
			heldBack[id] = back
		}
	}
	hold(units, true)
	if err := a.test(ctx, heldBack); err != nil {
		if isRefusal(err) && a.revertSettings(err) {
			return a.sift(ctx)
		}
		return nil, err
	}

	var admit func(batch []string) error
	admit = func(batch []string) error {
		if len(batch) == 0 {
			return nil
		}
		hold(batch, false)
		err := a.test(ctx, heldBack)
		if !isRefusal(err) {
			return err
		}
		hold(batch, true)
		if len(batch) == 1 {
			w.refused[batch[0]] = err.Error()
			return nil
		}
		return errors.Join(admit(batch[:len(batch)/2]), admit(batch[len(batch)/2:]))
	}
	// What is running already goes first, so that of two things that clash, the newcomer is set aside.
	loaded := map[string]bool{}
	if running := a.running.Load(); running != nil {
		for _, id := range running.plan.units() {
			loaded[id] = true
		}
	}
	old := slices.DeleteFunc(slices.Clone(units), func(id string) bool { return !loaded[id] })
	fresh := slices.DeleteFunc(units, func(id string) bool { return loaded[id] })
	err := errors.Join(admit(old), admit(fresh))
	return w.plan(nil), err
}

// revertSettings reports NGINX's refusal of the settings, and goes back to those that run, if there are others.
func (a *Agent) revertSettings(reason error) bool {
	w, running := a.world, a.running.Load()
	if running != nil && running.plan.Settings == w.settings {
		return false
	}
	w.refusals[route.SettingsKey] = []route.Refusal{{Key: route.SettingsKey, Reason: reason.Error()}}
	if running == nil {
		return false
	}
	w.settings = running.plan.Settings
	return true
}
