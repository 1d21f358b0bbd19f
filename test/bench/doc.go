// Package bench measures what a request and a change cost, beside static NGINX and Traefik in the same run. It asserts
// no figure, only that the answers are right. Run it with `make bench`; docs/internals/performance.md gives the method.
package bench
