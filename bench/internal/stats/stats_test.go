package stats

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	samples := []float64{9, 1, 2, 4}
	if odd, even := Median(samples[:3]), Median(samples); odd != 2 || even != 3 {
		t.Errorf("medians are %v and %v; want 2 and 3", odd, even)
	}
	if !slices.Equal(samples, []float64{9, 1, 2, 4}) {
		t.Errorf("the rounds lost their order: %v", samples)
	}
}

func TestPercentile(t *testing.T) {
	for _, c := range []struct{ samples, p, want int }{{1, 99, 0}, {100, 50, 49}, {100, 99, 98}, {101, 99, 99}, {10, 99, 9}} {
		if got := Percentile(rand.New(rand.NewPCG(1, 1)).Perm(c.samples), c.p); got != c.want {
			t.Errorf("p%d of 0 to %d is %d; want %d", c.p, c.samples-1, got, c.want)
		}
	}
}

func TestMostInWindowAgreesWithCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		// Whole tenths of a second, so that many moments fall on a window's edge.
		moments := make([]time.Time, 1+random.IntN(40))
		for i := range moments {
			moments[i] = time.UnixMilli(100 * random.Int64N(50))
		}
		want := 0
		for _, start := range moments {
			count := 0
			for _, m := range moments {
				if !m.Before(start) && m.Before(start.Add(time.Second)) {
					count++
				}
			}
			want = max(want, count)
		}
		if got := MostInWindow(moments, time.Second); got != want {
			t.Fatalf("got %d; want %d in %v", got, want, moments)
		}
	}
}

func TestSustainedRateIsNotFlatteredByBursts(t *testing.T) {
	var moments []time.Time
	for i := range int64(30) {
		moments = append(moments, time.UnixMilli(i/10*1000+i%10))
	}
	if got := SustainedRate(moments, 10); got != 10 {
		t.Errorf("bursts of 10 each second give %v/s; want 10", got)
	}
}
