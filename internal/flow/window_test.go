package flow

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// seeds runs a property once for each of n fixed seeds.
func seeds(t *testing.T, n uint64, property func(r *rand.Rand)) {
	t.Helper()
	var seed uint64
	defer func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	}()
	for ; seed < n; seed++ {
		property(rand.New(rand.NewPCG(seed, 0)))
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// A history is the oracle: the time of every grant, oldest first.
type history []time.Time

// used counts the grants in the period that ends now.
func (h history) used(now time.Time, period time.Duration) (n int64) {
	for i := len(h) - 1; i >= 0 && now.Sub(h[i]) < period; i-- {
		n++
	}
	return n
}

// next is the first moment from now on at which one more grant keeps to the rate.
func (h history) next(now time.Time, rate Rate) time.Time {
	for rate.Limit > 0 && h.used(now, rate.Period) >= rate.Limit {
		now = h[int64(len(h))-h.used(now, rate.Period)].Add(rate.Period)
	}
	return now
}

// fullest is the most grants in any interval of a period.
func (h history) fullest(period time.Duration) (most int64) {
	first := 0
	for i, at := range h {
		for at.Sub(h[first]) >= period {
			first++
		}
		most = max(most, int64(i-first+1))
	}
	return most
}

func (h history) without(at time.Time) history {
	i := slices.IndexFunc(h, at.Equal)
	return slices.Delete(h, i, i+1)
}

func TestWindowAgreesWithBruteForce(t *testing.T) {
	seeds(t, 200, func(r *rand.Rand) {
		var (
			w    Window
			past history
			now  = epoch
			rate = Rate{5, 10 * time.Second} // the longest period, so nothing that counts is forgotten
		)
		w.Set(now, rate)
		for range 200 {
			now = now.Add(pick(r, 0, 0, 1, time.Second-1, time.Second, 3*time.Second))
			switch r.IntN(8) {
			case 0:
				rate = Rate{1 + r.Int64N(8), pick(r, time.Second, 3*time.Second, 10*time.Second)}
				w.Set(now, rate)
			case 1:
				if len(past) > 0 {
					at := past[max(0, len(past)-1-r.IntN(8))]
					w.Remove(at)
					past = past.without(at)
				}
			case 2:
				grants := w.Grants(now, 1000)
				w = Window{}
				w.Set(now, rate)
				w.memory = 10 * time.Second
				for _, g := range grants {
					w.Restore(now, g, w.Memory())
				}
			case 6:
				late := now.Add(-pick(r, 0, 1, time.Second, 4*time.Second, 11*time.Second))
				w.Add(Grant{late, 1})
				past = append(past, late)
				slices.SortFunc(past, time.Time.Compare)
			case 3, 4, 5:
				n := 1 + r.IntN(3)
				w.Add(Grant{now, int64(n)})
				past = append(past, slices.Repeat(history{now}, n)...)
			}
			if used := past.used(now, rate.Period); w.Used(now) != used || w.Room(now) != rate.Limit-used {
				t.Fatalf("%v: used %d with room for %d, want %d used", rate, w.Used(now), w.Room(now), used)
			}
			future, at := slices.Clone(past), now
			for n := range int64(20) {
				at = future.next(at, rate)
				future = append(future, at)
				if got := w.Nth(now, n+1); !got.Equal(at) {
					t.Fatalf("%v: grant %d in %v, want %v", rate, n+1, got.Sub(now), at.Sub(now))
				}
			}
		}
	})
}

func TestCondensedGrantsNeverRefillAWindow(t *testing.T) {
	seeds(t, 50, func(r *rand.Rand) {
		rate, pieces, now := Rate{300, time.Minute}, 1+r.IntN(20), epoch
		var whole, restored Window
		whole.Set(now, rate)
		restored.Set(now, rate)
		for range 300 {
			now = now.Add(time.Duration(r.Int64N(int64(time.Second / 2))))
			whole.Add(Grant{now, 1})
		}
		grants := whole.Grants(now, pieces)
		for _, g := range grants {
			restored.Restore(now, g, 0)
		}
		if len(grants) > pieces+1 || restored.Used(now) != whole.Used(now) {
			t.Fatalf("%d pieces of %d hold %d of %d grants", len(grants), pieces, restored.Used(now), whole.Used(now))
		}
		for n := range rate.Limit {
			if delay := restored.Nth(now, n+1).Sub(whole.Nth(now, n+1)); delay < 0 || delay > rate.Period/time.Duration(pieces) {
				t.Fatalf("grant %d moved by %v", n+1, delay)
			}
		}
	})
}

func TestLargeWindowIsSmallInMemoryAndNeverEarly(t *testing.T) {
	for _, earlier := range []time.Duration{time.Second, 24 * time.Hour} {
		var (
			w    Window
			past history
			now  = epoch
			rate = Rate{100_000, time.Second}
			r    = rand.New(rand.NewPCG(1, 0))
		)
		w.Set(now, Rate{1, earlier})
		w.Set(now, rate)
		for i := range 600_000 {
			now = now.Add(time.Duration(1 + r.Int64N(15_000)))
			at := w.Nth(now, 1)
			if i >= int(rate.Limit) {
				exact := later(now, past[i-int(rate.Limit)].Add(rate.Period))
				if delay := at.Sub(exact); delay < 0 || delay > rate.Period/grains {
					t.Fatalf("grant %d is off by %v", i, delay)
				}
			}
			now, past = at, append(past, at)
			if w.Add(Grant{now, 1}); w.marks.Len() > exactMarks {
				t.Fatalf("%d marks after a period of %v", w.marks.Len(), earlier)
			}
		}
		if w.Set(now, Rate{1, earlier}); w.Used(now) < past.used(now, earlier) {
			t.Errorf("%d grants count in %v, want %d", w.Used(now), earlier, past.used(now, earlier))
		}
	}
}

func TestClockSetBackDoesNotBlockARestoredWindow(t *testing.T) {
	var w Window
	w.Set(epoch, Rate{1, time.Minute})
	w.Restore(epoch, Grant{epoch.Add(time.Hour), 1}, 0)
	if wait := w.Nth(epoch, 1).Sub(epoch); wait != time.Minute {
		t.Errorf("the next grant is in %v, want one period", wait)
	}
}
