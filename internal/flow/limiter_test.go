package flow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A ledger is what the store keeps of a limiter, and forgets as soon as it may.
type ledger struct {
	spent    []row
	reserved row
}

type row struct {
	Grant
	until time.Time
}

func (d *ledger) checkpoint(c Checkpoint, memory time.Duration) {
	if c.Spent.N > 0 {
		d.spent = append(d.spent, row{c.Spent, c.Spent.At.Add(memory)})
	}
	d.reserved = row{c.Reserved, c.Reserved.At.Add(memory)}
}

func (d *ledger) boot(now time.Time, rate Rate) *Limiter {
	if d.reserved.N > 0 {
		if d.reserved.At.After(now) {
			d.reserved.At = now
		}
		d.spent, d.reserved = append(d.spent, d.reserved), row{}
	}
	d.spent = slices.DeleteFunc(d.spent, func(r row) bool { return r.until.Before(now) })
	slices.SortStableFunc(d.spent, func(a, b row) int { return a.At.Compare(b.At) })
	var past []Grant
	for _, r := range d.spent {
		past = append(past, r.Grant)
	}
	return NewLimiter(now, rate, past)
}

// A node drives a limiter as the engine does.
type node struct {
	*Limiter
	now    time.Time
	starts history
	disk   ledger
	commit func() time.Duration

	writing *Checkpoint
	memory  time.Duration
	landsAt time.Time
}

func newNode(rate Rate, commit func() time.Duration) *node {
	return &node{Limiter: NewLimiter(epoch, rate, nil), now: epoch, commit: commit}
}

// land ends the write in progress. One that is reported as failed may still be on disk.
func (n *node) land(onDisk, reported bool) {
	if n.writing == nil {
		return
	}
	if onDisk {
		n.disk.checkpoint(*n.writing, n.memory)
	}
	n.Stored(onDisk && reported)
	n.writing = nil
}

// work starts up to most tasks, and returns when to look again.
func (n *node) work(most int) time.Time {
	if !n.landsAt.After(n.now) {
		n.land(true, true)
	}
	for ; most > 0 && n.Take(n.now); most-- {
		n.starts = append(n.starts, n.now)
	}
	if c := n.Reserve(n.now); c != nil {
		n.writing, n.memory, n.landsAt = c, n.Memory(), n.now.Add(n.commit())
	}
	wake := n.Due(n.now)
	if early := wake.Add(-Lookahead); early.After(n.now) {
		wake = early
	}
	if n.writing != nil && (n.landsAt.Before(wake) || !wake.After(n.now)) {
		wake = n.landsAt
	}
	return wake
}

// flood keeps work waiting, with timers that fire on the next whole millisecond.
func (n *node) flood(d time.Duration) {
	for end := n.now.Add(d); n.now.Before(end); {
		n.now = n.work(1 << 30).Truncate(time.Millisecond).Add(time.Millisecond)
	}
}

func always(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

// breach says how some starts break a rate's two promises, if they do.
func breach(starts history, rate Rate) error {
	if n := starts.fullest(rate.Period); n > rate.Limit {
		return fmt.Errorf("%d starts in one period of %v", n, rate)
	}
	if n := starts.fullest(rate.Period / 10); n > (rate.Limit+4)/5 {
		return fmt.Errorf("%d starts in a tenth of a period of %v", n, rate)
	}
	return nil
}

func randomRate(r *rand.Rand) Rate {
	return Rate{pick[int64](r, 1, 2, 5, 7, 30, 100), pick(r, time.Second, time.Second, 2*time.Second, 5*time.Second)}
}

func TestNoIntervalExceedsTheRateWhateverGoesWrong(t *testing.T) {
	total := 0
	seeds(t, 300, func(r *rand.Rand) {
		rate := randomRate(r)
		n := newNode(rate, func() time.Duration {
			return pick[time.Duration](r, 0, 1, 1, 1, 5, 5, 5, 40, 200, 1500) * time.Duration(r.Int64N(int64(2*time.Millisecond)))
		})
		check := func() {
			if err := breach(n.starts, rate); err != nil {
				t.Fatal(err)
			}
			total += len(n.starts)
		}
		for range 2000 {
			switch r.IntN(150) {
			case 0: // kill -9
				n.land(r.IntN(2) == 0, false)
				n.now = n.now.Add(pick(r, 0, time.Millisecond, rate.Period/2, rate.Period*3/4))
				n.Limiter = n.disk.boot(n.now, rate)
			case 1: // a clean stop
				n.land(true, true)
				n.disk.checkpoint(n.Release(), n.Memory())
				n.Limiter = n.disk.boot(n.now, rate)
			case 2, 3, 4, 5:
				n.land(r.IntN(2) == 0, false)
			case 6: // idle
				n.now = n.now.Add(time.Duration(r.Int64N(int64(2 * rate.Period))))
				n.Wake(n.now)
			case 7: // a stall
				n.now = n.now.Add(time.Duration(r.Int64N(int64(rate.Period))))
			case 8, 9, 10:
				if n.Take(n.now) {
					taken := n.now
					n.now = n.now.Add(time.Duration(r.Int64N(int64(50 * time.Millisecond))))
					n.work(3)
					n.Return(taken)
				}
			case 11: // to another rate and back
				n.Set(n.now, randomRate(r))
				n.Set(n.now, rate)
			case 12:
				check()
				rate, n.starts = randomRate(r), nil
				n.Set(n.now, rate)
			}
			n.now = n.work(pick(r, 1, 3, 1000)).Add(pick(r, 0, 0, time.Millisecond, 20*time.Millisecond))
		}
		check()
	})
	if total < 100_000 {
		t.Errorf("only %d starts were checked", total)
	}
}

func TestLongerPeriodHoldsAcrossACrashJustAfterTheChange(t *testing.T) {
	n := newNode(Rate{100, time.Second}, always(0))
	n.work(0)
	n.work(0)
	slow := Rate{1, time.Minute}
	n.now = n.now.Add(time.Millisecond)
	n.Set(n.now, Rate{6000, time.Minute})
	n.flood(20 * time.Millisecond)
	n.now = n.now.Add(5 * time.Second)
	if due := n.disk.boot(n.now, slow).Due(n.now); len(n.starts) == 0 || due.Sub(n.starts[0]) < slow.Period {
		t.Errorf("after %d starts, the next is due in %v", len(n.starts), due.Sub(n.now))
	}
}

func TestOracleCatchesATokenBucket(t *testing.T) {
	rate := Rate{100, time.Second}
	// Even a bucket small enough to spread its starts overfills a period after idling.
	for _, burst := range []int64{rate.Limit, 5} {
		var starts history
		tokens := burst
		for now := epoch; now.Sub(epoch) < 3*rate.Period; now = now.Add(rate.Period / time.Duration(rate.Limit)) {
			starts, tokens = append(starts, slices.Repeat(history{now}, int(tokens))...), 1
		}
		if breach(starts, rate) == nil {
			t.Errorf("a bucket of %d passed", burst)
		}
	}
}

func TestLimiterGrantsExactlyWhenBruteForceDoes(t *testing.T) {
	seeds(t, 200, func(r *rand.Rand) {
		rate, now := Rate{10, 5 * time.Second}, epoch // the longest period, so nothing that counts is forgotten
		l := NewLimiter(now, rate, nil)
		var past history
		slot := now.Add(-rate.Interval())
		for range 500 {
			now = now.Add(pick(r, 0, 1, rate.Interval()/3, rate.Interval(), rate.Period/7))
			switch r.IntN(30) {
			case 0:
				rate = randomRate(r)
				l.Set(now, rate)
				slot = later(slot, now.Add(-rate.Interval()))
			case 1:
				l.Wake(now)
				slot = later(slot, now.Add(-rate.Interval()))
			case 2:
				if len(past) > 0 {
					l.Return(past[len(past)-1])
					past, slot = past[:len(past)-1], slot.Add(-rate.Interval())
				}
			}
			due := later(now, slot.Add(rate.Interval()))
			due = past.next(due, Rate{rate.Limit, rate.Span()})
			due = past.next(due, Rate{(rate.Limit + 4) / 5, rate.Span() - rate.Period*9/10})
			if got := l.Due(now); !got.Equal(due) {
				t.Fatalf("%v: due in %v, want %v", rate, got.Sub(now), due.Sub(now))
			}
			now = later(now, pick(r, now, due, due.Add(-1)))
			if l.Reserve(now) != nil {
				l.Stored(true)
			}
			if got := l.Take(now); got != now.Equal(due) {
				t.Fatalf("%v: granted is %v when due in %v", rate, got, due.Sub(now))
			} else if got {
				past, slot = append(past, now), later(slot.Add(rate.Interval()), now.Add(-rate.Period/10))
			}
		}
	})
}

func TestWaitingWorkUses98PercentOfTheRate(t *testing.T) {
	use := func(rate Rate, commit time.Duration) {
		n := newNode(rate, always(commit))
		n.flood(20 * commit) // it takes a few commits to learn that they are slow
		warm, from := len(n.starts), n.now
		n.flood(10 * rate.Span())
		share := float64(len(n.starts)-warm) / float64(rate.Limit) * float64(rate.Period) / float64(n.now.Sub(from))
		if err := breach(n.starts, rate); err != nil || share < 0.98 {
			t.Errorf("%v with commits of %v: %.1f%% used, %v", rate, commit, 100*share, err)
		}
	}
	for _, rate := range []Rate{
		{1, 5 * time.Second}, {1, time.Second}, {3, time.Second}, {5, time.Second}, {7, time.Second}, {100, time.Second},
		{999, time.Second}, {5000, time.Second}, {50_000, time.Second}, {200, time.Minute}, {10_000, 24 * time.Hour},
	} {
		use(rate, 2*time.Millisecond)
		use(rate, 100*time.Millisecond)
	}
	use(Rate{100, time.Second}, 400*time.Millisecond)
	use(Rate{100, time.Second}, 3*time.Second)
}

func TestSlowDiskNeverStopsStarts(t *testing.T) {
	for _, rate := range []Rate{{1, 5 * time.Second}, {100, time.Second}} {
		n := newNode(rate, always(15*time.Second))
		if n.flood(5 * time.Minute); len(n.starts) < 10 {
			t.Errorf("%v: %d starts in five minutes", rate, len(n.starts))
		}
	}
}

func TestRestartCostsLittleOfTheRate(t *testing.T) {
	daily := Rate{100_000, 24 * time.Hour}
	n := newNode(Rate{50_000, time.Second}, always(time.Millisecond))
	n.flood(10 * time.Millisecond)
	n.Set(n.now, daily)
	n.flood(time.Minute)
	n.land(true, true)
	crashed := ledger{slices.Clone(n.disk.spent), n.disk.reserved}
	n.disk.checkpoint(n.Release(), n.Memory())
	started := int64(len(n.starts))
	if used := n.disk.boot(n.now, daily).whole.Used(n.now); used != started {
		t.Errorf("a clean stop counts %d of %d starts", used, started)
	}
	if used := crashed.boot(n.now, daily).whole.Used(n.now); used < started || used > started+1 {
		t.Errorf("a crash counts %d of %d starts", used, started)
	}
}

func TestLimiterWritesAFewTimesASecond(t *testing.T) {
	writes := 0
	n := newNode(Rate{5000, time.Second}, func() time.Duration { writes++; return 2 * time.Millisecond })
	if n.flood(10 * time.Second); writes > 100 {
		t.Errorf("%d checkpoints in ten seconds", writes)
	}
}

func BenchmarkPermit(b *testing.B) {
	l, now := NewLimiter(epoch, Rate{50_000, time.Second}, nil), epoch
	for b.Loop() {
		if now = l.Due(now); l.Reserve(now) != nil {
			l.Stored(true)
		}
		if !l.Take(now) {
			b.Fatal("no permit when one was due")
		}
	}
}
