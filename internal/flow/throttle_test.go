package flow_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/flow"
)

var thresholds = flow.Thresholds{Queue: 150, Wait: time.Second, Memory: 1000, FreeDisk: 800, Commit: 10 * time.Second}

func TestEachReasonEngagesPastItsLimitAndReleasesWithHeadroom(t *testing.T) {
	// At the limit, past it, back under it, and at 80% of it.
	readings := map[flow.Reason][4]flow.Vitals{
		flow.Load:   {{Ready: 150, OldestWait: time.Hour}, {Ready: 151, OldestWait: 1001 * time.Millisecond}, {Ready: 121, OldestWait: 801 * time.Millisecond}, {Ready: 120, OldestWait: time.Hour}},
		flow.Memory: {{Memory: 1000}, {Memory: 1001}, {Memory: 801}, {Memory: 800}},
		flow.Disk:   {{FreeDisk: 800}, {FreeDisk: 799}, {FreeDisk: 999}, {FreeDisk: 1000}},
		flow.Store:  {{Commit: 10 * time.Second}, {CommitFailure: errors.New("full")}, {Commit: 9 * time.Second}, {Commit: 8 * time.Second}},
	}
	for reason, steps := range readings {
		throttle, now := flow.Throttle{Thresholds: thresholds}, time.Unix(0, 0)
		want := [4][]flow.Switch{1: {{Reason: reason, Engaged: true}}, 3: {{Reason: reason, Lasted: 2 * time.Second}}}
		for i, v := range steps {
			if now = now.Add(time.Second); reason != flow.Disk {
				v.FreeDisk = 1000
			}
			if got := throttle.Observe(now, v); !slices.Equal(got, want[i]) {
				t.Errorf("%v, reading %d: %v, want %v", reason, i, got, want[i])
			}
		}
	}
}

func TestALongQueueThatMovesIsNotLoad(t *testing.T) {
	busy := flow.Vitals{Ready: 100_000, OldestWait: time.Second, FreeDisk: 1000}
	throttle := flow.Throttle{Thresholds: thresholds}
	if throttle.Observe(time.Unix(1, 0), busy); len(throttle.Engaged()) > 0 {
		t.Error("it engaged within the grace")
	}
	throttle.Wait, busy.OldestWait = 0, 0
	if throttle.Observe(time.Unix(2, 0), busy); len(throttle.Engaged()) == 0 {
		t.Error("with no grace it should be a plain count")
	}
}

func TestTwoFloodsCannotLeapfrogPastTheThrottle(t *testing.T) {
	throttle, loads := flow.Throttle{Thresholds: thresholds}, [2]int64{1000, 900}
	for step := range int64(1000) {
		throttle.Observe(time.Unix(1+step, 0), flow.Vitals{Ready: loads[0] + loads[1], OldestWait: time.Hour, FreeDisk: 1000})
		if _, refused := throttle.Refuses(0, 1.0/3); refused {
			t.Fatal("an org with no load was refused")
		}
		for i := range loads {
			if _, refused := throttle.Refuses(loads[i], 0.5); !refused {
				loads[i] += 200
			}
			loads[i] = max(loads[i]-10, 0)
		}
		if loads[0]+loads[1] > 2300 {
			t.Fatalf("the load grew to %v", loads)
		}
	}
}
