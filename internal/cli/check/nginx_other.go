//go:build !linux

package check

import (
	"context"
	"errors"

	"tidegate.dev/tidegate/internal/route"
)

func testWithNGINX(context.Context, []route.Record) ([]route.Rejection, error) {
	return nil, errors.New("the bundled NGINX runs only on Linux")
}
