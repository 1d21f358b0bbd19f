package check

import (
	"context"

	"tidegate.dev/tidegate/internal/proxy/agent"
	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

func testWithNGINX(ctx context.Context, records []route.Record) ([]route.Rejection, error) {
	root, err := nginx.FindRoot()
	if err != nil {
		return nil, err
	}
	return agent.Try(ctx, root, records)
}
