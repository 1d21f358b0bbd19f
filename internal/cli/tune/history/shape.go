package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Lead is how long each shape stays at its first level.
const Lead = 10

// The shapes, in pods' capacity. `make scale-test` sends the same ones to real pods.
var shapes = []struct {
	name    string
	seconds int
	// at gives the demand of a second, counted from the end of the lead.
	at func(second int) float64
}{
	{"step", 90, func(s int) float64 { return between(s, 0, 90, 3) }},
	{"ramp", 105, func(s int) float64 { return 0.3 + 2.7*min(max(float64(s)/90, 0), 1) }},
	{"burst", 45, func(s int) float64 { return between(s, 0, 10, 3) }},
	{"plateau", 260, func(s int) float64 {
		// A new level, within a fifth of the mean, every five seconds.
		return 2.3 * (0.8 + 0.4*rand.New(rand.NewPCG(1, uint64((s+Lead)/5))).Float64())
	}},
	{"fall", 450, func(s int) float64 { return between(s, 0, 60, 2.1) }},
}

// between is high from one second up to another, and 0.3 around them.
func between(second, from, to int, high float64) float64 {
	if from <= second && second < to {
		return high
	}
	return 0.3
}

// Shapes returns the names of the built-in shapes.
func Shapes() []string {
	var names []string
	for _, shape := range shapes {
		names = append(names, shape.name)
	}
	return names
}

// Shape returns a built-in history, whose values are in pods' capacity.
func Shape(name string) (History, error) {
	for _, shape := range shapes {
		if shape.name != name {
			continue
		}
		samples := make([]Sample, Lead+shape.seconds)
		for i := range samples {
			samples[i] = Sample{time.Unix(int64(i), 0), shape.at(i - Lead)}
		}
		return History{Samples: samples}, nil
	}
	return History{}, fmt.Errorf("there is no shape %q; choose one of %s", name, strings.Join(Shapes(), ", "))
}
