package flow

import (
	"testing"
	"time"
)

func TestACostlyBorrowerWaitsForTheRateWithoutSpinning(t *testing.T) {
	w := NewWaiters(epoch)
	w.Keys.Set(epoch, map[string]Limit{"api": {Rate: Rate{Limit: 10, Period: time.Minute}}})
	parent := Claim{Rule: "api", Cost: 6}
	w.Keys.Take(epoch, []Claim{parent}, 1)
	w.Keys.Sent(epoch, parent, epoch)
	child := []Claim{{Rule: "api", Cost: 6, Loan: 1}}
	w.Add(epoch, Lane{Claims: child}.Name(), 2, 1)

	now := epoch.Add(40 * time.Second) // a cost of 1 would fit
	turn, _ := w.Next(now)
	if _, refused := w.Sort(now, turn, 2, child); !refused {
		t.Fatal("a cost of 12 fits a limit of 10")
	}
	w.Took(now, turn, 2)
	if due := w.Due(now).Sub(epoch); due.Round(time.Second) != time.Minute {
		t.Errorf("the next turn is due after %v, want a minute", due)
	}
}

func TestAGrantWakesFewOfManyBorrowersThatWaitForTheRate(t *testing.T) {
	const borrowers = 300
	w := NewWaiters(epoch)
	w.Keys.Set(epoch, map[string]Limit{"api": {Rate: Rate{Limit: 10, Period: time.Second}, Concurrency: 1}})
	w.Keys.Hold(Hold{Rule: "api", Slot: 1, Size: 1})
	w.Keys.Pause(epoch, Claim{Rule: "api"}, epoch.Add(time.Second))
	for id := int64(1); id <= borrowers; id++ {
		w.Add(epoch, Lane{Claims: []Claim{{Rule: "api", Loan: id}}}.Name(), id, 1)
	}
	now := epoch
	for id := int64(1); id <= borrowers; id++ {
		now = w.Due(now)
		if w.Ready(now); len(w.sources[""].scouts) > 2 {
			t.Fatalf("%d lanes are awake for one grant", len(w.sources[""].scouts))
		}
		turn, ok := w.Next(now)
		if !ok || turn.From != id || !w.Take(now, turn) {
			t.Fatalf("the turn is %+v, want that of %d", turn, id)
		}
		claims := ParseLane(turn.Lane).Claims
		w.Keys.Take(now, claims, id)
		w.Keys.Sent(now, claims[0], now)
		w.Took(now, turn, 0)
		w.Next(now) // parks the lane that was woken as a rival
	}
}
