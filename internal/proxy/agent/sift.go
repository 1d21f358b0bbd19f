//go:build linux

package agent

import (
	"context"
	"errors"
	"os"
	"slices"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/proxy/nginx/conf"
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
		if !isRefusal(err) {
			return nil, err
		}
		if !a.revertSettings(err) {
			if err := a.pruneSettings(ctx, heldBack, err); err != nil {
				return nil, err
			}
		}
		return a.sift(ctx)
	}
	admit := func(batch []string) error {
		return bisect(batch, hold, func() error { return a.test(ctx, heldBack) }, func(id string, err error) { w.refused[id] = err.Error() })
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

// bisect lets in as much of a batch that is held back as passes the test, and names each of the rest.
func bisect[T any](batch []T, hold func(batch []T, back bool), test func() error, refuse func(T, error)) error {
	if len(batch) == 0 {
		return nil
	}
	hold(batch, false)
	err := test()
	if !isRefusal(err) {
		return err
	}
	if hold(batch, true); len(batch) == 1 {
		refuse(batch[0], err)
		return nil
	}
	return errors.Join(bisect(batch[:len(batch)/2], hold, test, refuse), bisect(batch[len(batch)/2:], hold, test, refuse))
}
