//go:build !linux

package telemetry

import "os"

// widen lets the package build where no proxy runs.
func widen(*os.File) int { return widePipe }
