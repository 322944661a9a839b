package flow

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

// A caller always has another call to make on one key.
type caller struct {
	Keys
	now   time.Time
	claim Claim
}

func newCaller(limit Limit) *caller {
	c := &caller{now: epoch, claim: Claim{Rule: "api"}}
	c.Set(epoch, map[string]Limit{"api": limit})
	return c
}

// send waits for a grant, and uses it after a delay.
func (c *caller) send(delay time.Duration) time.Time {
	c.rule("api").pace(c.now, c.claim.Key).eager = true
	c.now = c.opens(c.now, c.claim)
	holds, _ := c.Take(c.now, []Claim{c.claim}, 1)
	c.Free(holds[0])
	c.now = c.now.Add(delay)
	c.Sent(c.now, c.claim, c.now)
	return c.now
}

func heaviest(grants []Grant, length time.Duration) (most int64) {
	for i, from := range grants {
		var n int64
		for _, g := range grants[i:] {
			if g.At.Sub(from.At) < length {
				n += g.N
			}
		}
		most = max(most, n)
	}
	return most
}

func TestARateBoundsWhatIsSentHoweverLateAndIsUsed(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 7))
		rate := Rate{pick[int64](r, 1, 3, 20, 100), pick(r, time.Second, time.Minute)}
		c, costly, stalls := newCaller(Limit{Rate: rate}), r.IntN(2) == 0, r.IntN(2) == 0
		var sent []Grant
		for range 600 {
			var delay time.Duration
			if stalls && r.IntN(30) == 0 {
				delay = time.Duration(r.Int64N(int64(rate.Period)))
			}
			if c.claim.Cost = 1; costly {
				c.claim.Cost += r.Int64N(rate.Limit)
			}
			sent = append(sent, Grant{c.send(delay), c.claim.Cost})
		}
		if most := heaviest(sent, rate.Period); most > rate.Limit {
			t.Fatalf("seed %d: %d in one period of %v", seed, most, rate)
		}
		if most := heaviest(sent, rate.Period/10); !costly && most > (rate.Limit+4)/5 {
			t.Fatalf("seed %d: %d in a tenth of %v", seed, most, rate)
		}
		if used := 599 * float64(rate.Period) / float64(c.now.Sub(epoch)) / float64(rate.Limit); !costly && !stalls && used < 0.98 {
			t.Fatalf("seed %d: %.3f of %v is used", seed, used, rate)
		}
	}
}

func TestKeysAtRestKeepTheirWindows(t *testing.T) {
	c := newCaller(Limit{Rate: Rate{1, time.Hour}})
	const keys = 5 * awakeKeys
	for round := range 3 {
		for i := range keys {
			c.claim.Key, c.now = strconv.Itoa(i), c.now.Add(time.Millisecond)
			if at := c.send(0); at.Sub(epoch) < time.Duration(round)*time.Hour+time.Duration(i)*time.Millisecond {
				t.Fatalf("call %d of key %d went after %v", round, i, at.Sub(epoch))
			}
		}
	}
	if awake := len(c.rule("api").keys); awake > 2*awakeKeys {
		t.Errorf("%d of %d keys are kept whole", awake, keys)
	}
}

func TestPushbackPausesForAsLongAsAskedOrBacksOff(t *testing.T) {
	c := newCaller(Limit{Concurrency: 10})
	early := c.now
	for _, want := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		c.Hear(c.now, c.claim, c.now, Verdict{Kind: PushedBack})
		c.Hear(c.now, c.claim, early.Add(-1), Verdict{Kind: PushedBack})
		if got := c.opens(c.now, c.claim).Sub(c.now); got != want {
			t.Fatalf("paused for %v, want %v", got, want)
		}
		c.now = c.now.Add(want)
	}
	c.Hear(c.now, c.claim, c.now, Verdict{Kind: Served})
	if until := c.Hear(c.now, c.claim, c.now, Verdict{Kind: PushedBack}); until.Sub(c.now) != time.Second {
		t.Errorf("after a success it paused for %v", until.Sub(c.now))
	}
	c.Hear(c.now, c.claim, early, Verdict{PushedBack, time.Hour})
	if got := c.opens(c.now, c.claim).Sub(c.now); got != time.Hour || c.Paused(c.now, Claim{Rule: "api", Key: "other"}) {
		t.Errorf("Retry-After paused its own key for %v", got)
	}
}

// The usual ways in which a server counts. Each reports whether it serves a call.
var downstreams = map[string]func() func(now time.Time, capacity int) bool{
	"fixed window": func() func(time.Time, int) bool {
		served := map[int64]int{}
		return func(now time.Time, capacity int) bool {
			served[now.Unix()]++
			return served[now.Unix()] <= capacity
		}
	},
	"sliding window": func() func(time.Time, int) bool {
		var served []time.Time
		return func(now time.Time, capacity int) bool {
			if capacity == 0 || len(served) >= capacity && now.Sub(served[len(served)-capacity]) < time.Second {
				return false
			}
			served = append(served, now)
			return true
		}
	},
	"token bucket": func() func(time.Time, int) bool {
		tokens, last := 0.0, epoch.Add(-time.Second)
		return func(now time.Time, capacity int) bool {
			if tokens, last = min(tokens+now.Sub(last).Seconds()*float64(capacity), float64(capacity)), now; tokens < 1 {
				return false
			}
			tokens--
			return true
		}
	},
}

func TestAnAdaptiveRateFollowsTheCapacity(t *testing.T) {
	const settle, measure = 10 * time.Second, 10 * time.Second
	for name, downstream := range downstreams {
		for _, ceiling := range []int64{100, 150, 500} {
			for _, shift := range []time.Duration{0, 330 * time.Millisecond, 1700 * time.Millisecond} {
				t.Run(fmt.Sprint(name, " ", ceiling, " ", shift), func(t *testing.T) {
					c, serves := newCaller(Limit{Rate: Rate{ceiling, time.Second}, Adaptive: true}), downstream()
					for _, capacity := range []int{100, 20, 100, 0, 100} {
						var served, refused float64
						for from := c.now.Add(settle); c.now.Before(from.Add(measure + shift)); {
							at, v := c.send(time.Millisecond), Verdict{Kind: PushedBack}
							if serves(at, capacity) {
								v.Kind = Served
							}
							switch c.Hear(at, c.claim, at, v); {
							case at.Before(from):
							case v.Kind == Served:
								served++
							default:
								refused++
							}
						}
						seconds := (measure + shift).Seconds()
						if capacity == 0 && refused > 1.2*seconds || capacity > 0 && (refused >= 0.05*(served+refused) || served < 0.8*float64(capacity)*seconds) {
							t.Errorf("at a capacity of %d: %.1f served and %.2f refused a second", capacity, served/seconds, refused/seconds)
						}
					}
				})
			}
		}
	}
}
