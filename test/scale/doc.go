// Package scale measures the thresholds on the local cluster, with real pods,
// beside a HorizontalPodAutoscaler alone. "make scale-test" runs it, and
// docs/internals/scaling.md has the method.
package scale
