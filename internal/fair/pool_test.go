package fair

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// served queues the arrivals, one letter each, for a single place, and returns
// the order in which they get it.
func served(t *testing.T, arrivals string, party func(rune) Party) (order string) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(1)
		_ = p.Acquire(t.Context(), Party{})
		for _, letter := range arrivals {
			go func() {
				_ = p.Acquire(t.Context(), party(letter))
				order += string(letter)
				p.Release()
			}()
			synctest.Wait()
		}
		p.Release()
		synctest.Wait()
	})
	return order
}

func TestTurns(t *testing.T) {
	const arrivals = "aaaaaaaabbbbbb"
	for name, tc := range map[string]struct {
		party func(rune) Party
		want  string
	}{
		"equal":    {func(c rune) Party { return Party{ID: int64(c)} }, "ababababababaa"},
		"weighted": {func(c rune) Party { return Party{ID: int64(c), Weight: 1 + 2*int(c-'a')} }, "abbbabbbaaaaaa"},
		// The control: told nothing of who is who, the pool lets the flood go first.
		"unfair": {func(rune) Party { return Party{} }, arrivals},
	} {
		if got := served(t, arrivals, tc.party); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
	if got := served(t, "abcABC", func(c rune) Party { return Party{ID: int64(strings.IndexRune("abcABC", c) / 3)} }); got != "aAbBcC" {
		t.Errorf("within a party the order became %s", got)
	}
}

func TestOlderWorkGoesFirstWithinAParty(t *testing.T) {
	if got := served(t, "5813a7296b40", func(c rune) Party { return Party{Since: time.Unix(int64(c), 0)} }); got != "0123456789ab" {
		t.Errorf("got %s", got)
	}
}

func TestASpareSeatServesAPartyWhileAnotherSitsOnTheRest(t *testing.T) {
	// The control has no spare, and so waits for the flood.
	for spare, want := range []time.Duration{5*time.Hour + 3*time.Second, 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s := NewSeats(1, spare)
			var flood, quiet sync.WaitGroup
			sit := func(group *sync.WaitGroup, party int64, times int, long time.Duration) {
				for range times {
					group.Go(func() {
						seat, _ := s.Take(t.Context(), Party{ID: party, Weight: 2})
						time.Sleep(long)
						s.Leave(seat)
					})
				}
				synctest.Wait()
			}
			start := time.Now()
			sit(&flood, 1, 20, time.Hour)
			sit(&quiet, 2, 3, time.Second)
			if quiet.Wait(); time.Since(start) != want {
				t.Errorf("with %d spare the quiet party took %v, want %v", spare, time.Since(start), want)
			}
			flood.Wait()
		})
	}
}

func TestNoSeatIsLostOrSharedWhenWaitersGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const common, spare = 3, 2
		s, random := NewSeats(common, spare), rand.New(rand.NewPCG(1, 2))
		var sitting, gaveUp atomic.Int64
		var all sync.WaitGroup
		for range 5000 {
			party := Party{ID: random.Int64N(6), Weight: random.IntN(4)}
			arrive, patience, stay := time.Duration(random.IntN(3000)), time.Duration(random.IntN(20)), time.Duration(random.IntN(8))
			all.Go(func() {
				time.Sleep(arrive)
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				seat, err := s.Take(ctx, party)
				if errors.Is(err, context.DeadlineExceeded) {
					gaveUp.Add(1)
					return
				}
				if n := sitting.Add(1); n > common+spare {
					t.Errorf("%d are seated", n)
				}
				time.Sleep(stay)
				sitting.Add(-1)
				s.Leave(seat)
			})
		}
		all.Wait()
		if s.common != common || s.spare != spare || len(s.held)+len(s.lines)+s.turns.Len()+s.unseated.Len() > 0 || gaveUp.Load() == 0 {
			t.Errorf("after %d gave up: %+v", gaveUp.Load(), s)
		}
	})
}
