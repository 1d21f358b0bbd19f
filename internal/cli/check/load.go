package check

import (
	"context"

	"tidegate.dev/tidegate/internal/cli/input/preview"
	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
)

// addRejections has NGINX load the fleet's configuration. It returns NGINX's rejections of the fleet's own settings,
// which can affect every Ingress.
func (problems hostProblems) addRejections(ctx context.Context, routes *preview.Routes) (ofSettings []problem.Problem, err error) {
	rejections, err := testWithNGINX(ctx, routes.Records())
	for _, rejection := range rejections {
		p := problem.Problem{Field: "metadata.annotations", Cause: problem.InvalidValue, Effect: problem.Refused, Fix: "correct the directive or value in NGINX's message"}
		if rejection.Key != route.SettingsKey {
			p.Reason = rejection.Reason + ", so its requests get status 503"
			problems[rejection.Source] = append(problems[rejection.Source], p)
			continue
		}
		p.Field, p.Reason = "spec.config", rejection.Reason
		ofSettings = append(ofSettings, p)
		for _, obj := range routes.Ingresses {
			problems[obj.Ref()] = append(problems[obj.Ref()], problem.Problem{
				Field: "spec.ingressClassName", Cause: problem.InvalidValue, Effect: problem.Differs,
				Reason: "NGINX rejects a setting of the fleet, which may affect this Ingress", Fix: "see the fleet's finding for spec.config",
			})
		}
	}
	return ofSettings, err
}
