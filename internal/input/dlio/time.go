package dlio

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mlior/mlior/internal/input/tree"
)

// These are the distributions that a Time may have.
const (
	Normal      = "normal"
	Uniform     = "uniform"
	Gamma       = "gamma"
	Exponential = "exponential"
	Poisson     = "poisson"
)

// Time is a length of time that may vary from draw to draw. A plain number is Normal
// with no deviation. Mean and StdDev, in seconds, are set for every kind and determine
// its own parameters.
type Time struct {
	Kind         string
	Mean, StdDev float64
}

// String gives the mean and, if the time varies, how.
func (t Time) String() string {
	if t.StdDev == 0 {
		return fmt.Sprintf("%gs", t.Mean)
	}
	return fmt.Sprintf("%gs ± %gs, %s", t.Mean, t.StdDev, t.Kind)
}

// Draw returns one length of time in seconds: as in DLIO, the absolute value of a draw.
func (t Time) Draw(source rand.Source) float64 {
	if t.StdDev == 0 {
		return t.Mean
	}
	switch variance := t.StdDev * t.StdDev; t.Kind {
	case Uniform:
		half := t.StdDev * math.Sqrt(3)
		return math.Abs(distuv.Uniform{Min: t.Mean - half, Max: t.Mean + half, Src: source}.Rand())
	case Gamma, Exponential:
		if shape := t.Mean * t.Mean / variance; shape > 0 && !math.IsInf(shape, 0) {
			return distuv.Gamma{Alpha: shape, Beta: t.Mean / variance, Src: source}.Rand()
		}
		return t.Mean
	case Poisson:
		return distuv.Poisson{Lambda: t.Mean, Src: source}.Rand()
	default:
		return math.Abs(distuv.Normal{Mu: t.Mean, Sigma: t.StdDev, Src: source}.Rand())
	}
}

var parametersOf = map[string][]string{
	Normal: {"mean", "stdev"}, Uniform: {"min", "max"}, Gamma: {"shape", "scale"}, Exponential: {"scale"}, Poisson: {"lam"},
}

func (t *Time) set(node tree.Node) error {
	if node.Kind != tree.Map {
		return seconds(&t.Mean)(node)
	}
	entries := map[string]tree.Node{}
	for _, item := range node.Items {
		entries[item.Key] = item
	}
	if kind, given := entries["type"]; given {
		if err := name(&t.Kind, slices.Sorted(maps.Keys(parametersOf))...)(kind); err != nil {
			return fmt.Errorf("type: %w", err)
		}
		delete(entries, "type")
	}
	var values [2]float64
	for i, key := range parametersOf[t.Kind] {
		value, given := entries[key]
		if !given && key == "stdev" {
			continue
		}
		if !given {
			return fmt.Errorf("type %s needs %s", t.Kind, strings.Join(parametersOf[t.Kind], " and "))
		}
		if err := seconds(&values[i])(value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		delete(entries, key)
	}
	if len(entries) > 0 {
		return fmt.Errorf("type %s has no %q", t.Kind, slices.Min(slices.Collect(maps.Keys(entries))))
	}
	return t.setMoments(values[0], values[1])
}

func (t *Time) setMoments(first, second float64) error {
	switch t.Kind {
	case Normal:
		t.Mean, t.StdDev = first, second
	case Uniform:
		if second < first {
			return fmt.Errorf("max %g is below min %g", second, first)
		}
		t.Mean, t.StdDev = (first+second)/2, (second-first)/math.Sqrt(12)
	case Gamma:
		t.Mean, t.StdDev = first*second, math.Sqrt(first)*second
	case Exponential:
		t.Mean, t.StdDev = first, first
	case Poisson:
		t.Mean, t.StdDev = first, math.Sqrt(first)
	}
	return nil
}
