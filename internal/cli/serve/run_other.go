//go:build !linux

package serve

import (
	"context"
	"errors"
)

// Run fails, since NGINX is Debian's build.
func Run(context.Context, Options) error {
	return errors.New("serve needs Linux; run it in a container or a virtual machine, or use check and explain, which work here")
}
