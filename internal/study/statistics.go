package study

import (
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Median is the middle value, or the mean of the middle two. There must be some.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// mean is exact if all times are the same, which summing first would not be.
func mean(times []float64) float64 {
	if spread(times) == 0 {
		return times[0]
	}
	return stat.Mean(times, nil)
}

func spread(times []float64) float64 { return slices.Max(times) - slices.Min(times) }
