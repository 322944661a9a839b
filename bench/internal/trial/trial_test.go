package trial

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/bench/internal/mock"
)

// caller calls a real mock for each step, and mishandles the input numbered botch.
type caller struct {
	mock     string
	botch    int
	accepted atomic.Int64
}

func (c *caller) Run(ctx context.Context, _ string, n mock.Number) (_ mock.Number, err error) {
	steps := Effects.Steps
	if n.N == c.botch {
		steps--
	}
	for ; steps > 0 && err == nil; steps-- {
		n, err = mock.Call(ctx, c.mock, n)
	}
	return n, err
}

func (c *caller) Accept(_ context.Context, _ string, n mock.Number) error {
	if n.N != c.botch {
		c.accepted.Add(1)
	}
	return nil
}

func (c *caller) Accepted(context.Context) (int, error) { return int(c.accepted.Load()), nil }

func TestMeasureCountsEveryRun(t *testing.T) {
	service := mock.Start(nil)
	defer service.Close()
	trial := Trial{Program: Effects, Clients: 4, Duration: 20 * time.Millisecond}
	result, err := trial.Measure(t.Context(), &caller{mock: service.Address()}, os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	if err := service.Expect(result.Total * Effects.Calls); err != nil {
		t.Error(err)
	}
	if service.Expect(result.Total*Effects.Calls-1) == nil {
		t.Error("the mock overlooked a call too many")
	}
	if result.PerSecond <= 0 || result.P50 <= 0 || result.P99 < result.P50 || result.CPUPerRun <= 0 || result.PeakMiB < 1 {
		t.Errorf("impossible figures: %+v", result)
	}
}

func TestOneBotchedRequestFailsTheTrial(t *testing.T) {
	service := mock.Start(nil)
	defer service.Close()
	for intake, want := range map[bool]string{false: "effects of 7 gave 9; want 10", true: "were acknowledged, but"} {
		trial := Trial{Program: Effects, Intake: intake, Clients: 4}
		_, err := trial.Measure(t.Context(), &caller{mock: service.Address(), botch: 7})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
