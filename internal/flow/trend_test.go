package flow_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/flow"
)

func TestABurstIsNotAFlow(t *testing.T) {
	arrivals := map[float64]func(ms int64) int64{
		0:  func(ms int64) int64 { return min(ms, 1) * 5000 },
		40: func(ms int64) int64 { return ms * 40 / 1000 },
	}
	for want, accepted := range arrivals {
		var trend flow.Trend
		for ms := int64(0); ms < 30_000; ms += 25 {
			tally := flow.Tally{At: time.UnixMilli(ms), In: accepted(ms), Out: ms / 100}
			trend.Add(tally)
			if in, out := trend.Rates(tally); ms > 1100 && (in != want || out < 9 || out > 11) {
				t.Fatalf("after %d ms, %v come and %v go; want %v and 10", ms, in, out, want)
			}
		}
	}
}
