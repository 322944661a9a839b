// Package stats turns samples into figures. Every function needs at least one
// sample and leaves its arguments in their order.
package stats

import (
	"cmp"
	"slices"
	"time"
)

// Median is the middle sample, or the mean of the middle two.
func Median[T ~int64 | ~float64](samples []T) T {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Percentile is the least sample that p percent of them do not exceed, for p from 1 to 100.
func Percentile[T cmp.Ordered](samples []T, p int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}

// Ratios divides round by round. Two figures of one round met the same
// machine, which two medians need not have.
func Ratios(over, under []float64) []float64 {
	ratios := make([]float64, len(over))
	for i := range ratios {
		ratios[i] = over[i] / under[i]
	}
	return ratios
}

// MostInWindow is the most moments in any interval [t, t+window), wherever it begins.
func MostInWindow(moments []time.Time, window time.Duration) int {
	sorted := slices.SortedFunc(slices.Values(moments), time.Time.Compare)
	most, first := 0, 0
	for last, moment := range sorted {
		for moment.Sub(sorted[first]) >= window {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

// SustainedRate is the moments per second after the first window's allowance,
// which a limiter may grant early and which would flatter it.
func SustainedRate(moments []time.Time, allowance int) float64 {
	sorted := slices.SortedFunc(slices.Values(moments), time.Time.Compare)
	return float64(len(sorted)-allowance) / sorted[len(sorted)-1].Sub(sorted[allowance-1]).Seconds()
}
