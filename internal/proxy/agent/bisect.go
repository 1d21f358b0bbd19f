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

func isConfigError(err error) bool {
	_, rejected := errors.AsType[nginx.ConfigError](err)
	return rejected
}

// render gives a plan's text, and writes the files that it names.
func (a *Agent) render(p *conf.Plan) (conf.Output, error) {
	output, err := conf.Render(a.program.Layout, p)
	if err != nil {
		return output, nginx.ConfigError(err.Error())
	}
	return output, writeFiles(a.program.Layout.In(conf.FilesFolder), output.Files)
}

// test asks NGINX about the plan without some units.
func (a *Agent) test(ctx context.Context, heldBack map[string]bool) error {
	return a.testPlan(ctx, a.desired.plan(heldBack))
}

func (a *Agent) testPlan(ctx context.Context, p *conf.Plan) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if !a.draining.Load() {
		a.patience.Reset(stepTimeout)
	}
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

// acceptedPlan returns a plan that NGINX accepts. It finds the profiles and servers at fault by bisection, and leaves only those out.
func (a *Agent) acceptedPlan(ctx context.Context) (*conf.Plan, error) {
	d := a.desired
	if err := a.test(ctx, nil); !isConfigError(err) {
		return d.plan(nil), err
	}
	units := d.plan(nil).Units()
	heldBack := map[string]bool{}
	hold := func(batch []string, back bool) {
		for _, id := range batch {
			heldBack[id] = back
		}
	}
	hold(units, true)
	if err := a.test(ctx, heldBack); err != nil {
		if !isConfigError(err) {
			return nil, err
		}
		if !a.revertSettings(err) {
			if err := a.pruneSettings(ctx, heldBack, err); err != nil {
				return nil, err
			}
		}
		return a.acceptedPlan(ctx)
	}
	admit := func(batch []string) error {
		return bisect(batch, hold, func() error { return a.test(ctx, heldBack) }, func(id string, err error) { d.rejected[id] = err.Error() })
	}
	// What is running already goes first, so that of two things that clash, the newer one is rejected.
	running := a.running.Load()
	isLoaded := func(unit string) bool { return running != nil && running.plan.Has(unit) }
	old := slices.DeleteFunc(slices.Clone(units), func(unit string) bool { return !isLoaded(unit) })
	fresh := slices.DeleteFunc(units, isLoaded)
	err := errors.Join(admit(old), admit(fresh))
	return d.plan(nil), err
}

// bisect lets in as much of a batch that is held back as passes the test, and names each of the rest.
func bisect[T any](batch []T, hold func(batch []T, back bool), test func() error, reject func(T, error)) error {
	if len(batch) == 0 {
		return nil
	}
	hold(batch, false)
	err := test()
	if !isConfigError(err) {
		return err
	}
	if hold(batch, true); len(batch) == 1 {
		reject(batch[0], err)
		return nil
	}
	return errors.Join(bisect(batch[:len(batch)/2], hold, test, reject), bisect(batch[len(batch)/2:], hold, test, reject))
}
