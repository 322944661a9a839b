package flow

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

var (
	paid  = Quotas{Rate{200, time.Minute}, Rate{50, time.Minute}, 500}
	trial = Quotas{Rate{50, 20 * time.Minute}, Rate{20, time.Minute}, 100}
)

type run struct {
	id                int64
	source            string
	offered, admitted bool
}

type start struct {
	row
	source string
}

// An org drives a backlog as the engine does, and checks each step by brute force.
type org struct {
	*Backlog
	t       *testing.T
	now     time.Time
	lastID  int64
	pending []*run // oldest first
	line    []*run // admitted
	starts  []start
	// meanwhile stands for what other goroutines do while a turn is being read.
	meanwhile func()
}

func newOrg(t *testing.T, quotas Quotas) *org {
	return &org{Backlog: NewBacklog(epoch, quotas), t: t, now: epoch, meanwhile: func() {}}
}

func (o *org) history(source string) (h history) {
	for _, s := range o.starts {
		if source == "" || s.source == source {
			h = append(h, s.At)
		}
	}
	return h
}

// opens is when a source's window, or for "" the org's, has room beside the
// admitted runs. It is zero if they fill it.
func (o *org) opens(source string) time.Time {
	rate := o.quotas.PerSource
	if source == "" {
		rate = o.quotas.Runs
	}
	if rate.Limit == 0 {
		return o.now
	}
	for _, r := range o.line {
		if source == "" || r.source == source {
			rate.Limit--
		}
	}
	if rate.Limit <= 0 {
		return time.Time{}
	}
	return o.history(source).next(o.now, rate)
}

// heads returns each source's oldest run that is not admitted, if it is stored, oldest first.
func (o *org) heads() (heads []*run) {
	seen := map[string]bool{}
	for _, r := range o.pending {
		if !r.admitted && !seen[r.source] {
			if seen[r.source] = true; r.offered {
				heads = append(heads, r)
			}
		}
	}
	return heads
}

// due is the first moment at which a stored run could be admitted, or zero.
func (o *org) due() (due time.Time) {
	for _, r := range o.heads() {
		if lane, all := o.opens(r.source), o.opens(""); !lane.IsZero() && !all.IsZero() && (due.IsZero() || later(lane, all).Before(due)) {
			due = later(lane, all)
		}
	}
	return due
}

func (o *org) admit(r *run) {
	if !o.opens("").Equal(o.now) || !o.opens(r.source).Equal(o.now) {
		o.t.Fatalf("run %d was admitted into a full window of %+v", r.id, o.quotas)
	}
	if slices.ContainsFunc(o.pending, func(older *run) bool { return older.source == r.source && older.id < r.id && !older.admitted }) {
		o.t.Fatalf("run %d overtook another of its lane", r.id)
	}
	r.admitted, o.line = true, append(o.line, r)
}

func (o *org) join(source string) {
	o.lastID++
	r := &run{id: o.lastID, source: source}
	o.Join(o.now, source)
	if o.pending = append(o.pending, r); o.Admit(o.now, source) {
		if o.due().Equal(o.now) {
			o.t.Fatalf("run %d overtook one that could go", r.id)
		}
		o.admit(r)
	}
}

func (o *org) commit() {
	for _, r := range o.pending {
		if !r.offered && !r.admitted {
			r.offered = true
			o.Add(o.now, r.source, r.id, 1)
		}
	}
}

func (o *org) turn() bool {
	due := o.due()
	if got := o.Due(o.now); !due.IsZero() && (got.IsZero() || got.After(due)) {
		o.t.Fatalf("due at %v, but a run could go at %v", got, due)
	}
	turn, ok := o.Next(o.now)
	if !ok {
		if due.Equal(o.now) || o.Due(o.now).Equal(o.now) {
			o.t.Fatal("no turn, though one is due")
		}
		return false
	}
	o.meanwhile()
	read := slices.DeleteFunc(slices.Clone(o.pending), func(r *run) bool {
		return r.source != turn.Source || r.id < turn.From || !r.offered || r.admitted
	})
	var next int64
	for _, r := range read {
		if o.meanwhile(); !slices.Contains(o.pending, r) {
			continue
		}
		if turn.Room--; turn.Room < 0 || r.id >= turn.Before || !o.Take(o.now, turn) {
			next = r.id
			break
		}
		o.admit(r)
	}
	o.meanwhile()
	o.Took(o.now, turn, next)
	return true
}

func (o *org) remove(r *run) {
	is := func(other *run) bool { return other == r }
	o.pending, o.line = slices.DeleteFunc(o.pending, is), slices.DeleteFunc(o.line, is)
}

func (o *org) startOne() {
	r := o.line[0]
	o.remove(r)
	if o.Start(o.now, r.source); o.Memory() > 0 {
		o.starts = append(o.starts, start{row{Grant{o.now, 1}, o.now.Add(o.Memory())}, r.source})
	}
}

// withdraw takes back the newest admission.
func (o *org) withdraw() {
	r := o.line[len(o.line)-1]
	o.line, r.admitted, r.offered = o.line[:len(o.line)-1], false, true
	o.Withdraw(o.now, r.source)
	o.Add(o.now, r.source, r.id, 1)
}

// restart keeps only the stored runs and the starts that the store still has.
func (o *org) restart() {
	o.Backlog, o.line = NewBacklog(o.now, o.quotas), nil
	for _, s := range o.starts {
		if !s.until.Before(o.now) {
			o.RestoreStart(o.now, s.source, s.Grant, s.until.Sub(s.At))
		}
	}
	lanes := map[string][]int64{}
	for _, r := range o.pending {
		r.offered, r.admitted, lanes[r.source] = true, false, append(lanes[r.source], r.id)
	}
	for _, source := range slices.Sorted(maps.Keys(lanes)) {
		o.RestoreLane(o.now, source, int64(len(lanes[source])), lanes[source][0], int64(len(lanes[source])))
	}
}

// runUntil starts each run as soon as the quotas allow.
func (o *org) runUntil(end time.Time) {
	for o.commit(); ; {
		for len(o.line) > 0 {
			o.startOne()
		}
		if o.turn() {
			continue
		}
		due := o.Due(o.now)
		if due.IsZero() || due.After(end) {
			o.now = end
			return
		}
		o.now = due
	}
}

func (o *org) runFor(d time.Duration) { o.runUntil(o.now.Add(d)) }

func (o *org) submit(source string, n int) {
	for range n {
		o.join(source)
	}
}

func (o *org) order() (sources string) {
	for _, s := range o.starts {
		sources += s.source
	}
	return sources
}

func randomQuotas(r *rand.Rand) Quotas {
	rate := func(most int64) Rate {
		if r.IntN(6) == 0 {
			return Rate{}
		}
		return Rate{1 + r.Int64N(most), pick(r, 2*time.Second, 5*time.Second, 10*time.Second)}
	}
	return Quotas{rate(8), rate(4), r.Int64N(12)}
}

// shake makes random calls, in and between turns, and then lets every run start.
func shake(t *testing.T, r *rand.Rand, quotas Quotas, change func(*org)) *org {
	o, sources := newOrg(t, quotas), pick(r, 1, 3, 12)
	o.meanwhile = func() {
		for r.IntN(2) == 0 {
			switch op := r.IntN(20); {
			case op < 5:
				o.join(strconv.Itoa(r.IntN(sources)))
			case op < 8:
				o.commit()
			case op < 12 && len(o.line) > 0:
				o.startOne()
			case op == 12 && len(o.line) > 0:
				o.withdraw()
			case op < 15 && len(o.pending) > 0:
				gone := pick(r, o.pending...)
				o.remove(gone)
				o.Leave(o.now, gone.source, gone.admitted)
			case op == 15:
				change(o)
			case op == 16 && o.reading:
				if _, second := o.Next(o.now); second {
					t.Fatal("two turns at once")
				}
			default:
				o.now = o.now.Add(pick(r, 1, time.Second-1, time.Second, 2*time.Second))
			}
			if o.Waiting() != int64(len(o.pending)) || o.Admitted() != int64(len(o.line)) {
				t.Fatalf("%d wait and %d are admitted, want %d and %d", o.Waiting(), o.Admitted(), len(o.pending), len(o.line))
			}
		}
	}
	for range 250 {
		o.meanwhile()
		o.turn()
	}
	o.meanwhile = func() {}
	if o.runFor(24 * time.Hour); o.Waiting() > 0 {
		t.Fatalf("%d runs never started", o.Waiting())
	}
	return o
}

func TestRunQuotasHoldInEveryIntervalAndLanesKeepTheirOrder(t *testing.T) {
	seeds(t, 300, func(r *rand.Rand) {
		quotas := randomQuotas(r)
		o := shake(t, r, quotas, func(o *org) {
			if !o.reading && r.IntN(3) == 0 {
				o.restart()
			}
		})
		check := func(source string, rate Rate) {
			if n := o.history(source).fullest(max(rate.Period, 1)); rate.Limit > 0 && n > rate.Limit {
				t.Fatalf("%d starts in one period of %v", n, rate)
			}
		}
		check("", quotas.Runs)
		for source := range 12 {
			check(strconv.Itoa(source), quotas.PerSource)
		}
	})
}

func TestChangedQuotasApplyAtOnceAndCountEarlierStarts(t *testing.T) {
	// With the longest periods first, no start that counts later is forgotten.
	longest := Quotas{Rate{6, 10 * time.Second}, Rate{3, 10 * time.Second}, -1}
	seeds(t, 300, func(r *rand.Rand) {
		shake(t, r, longest, func(o *org) { o.Set(o.now, randomQuotas(r)) })
	})
}

func TestNoSweepRestartOrChangeOfPlanRefillsAWindow(t *testing.T) {
	hourly := Rate{2, time.Hour}
	for name, strict := range map[string]Quotas{"org": {Runs: hourly}, "source": {PerSource: hourly}} {
		for _, between := range []Quotas{{}, {PerSource: Rate{100, time.Second}}, paid} {
			for _, restart := range []bool{false, true} {
				o := newOrg(t, strict)
				o.submit("early", 2)
				o.runFor(time.Minute)
				o.Set(o.now, between)
				for i := range 20 {
					if o.submit(strconv.Itoa(i), 2); restart && i%10 == 5 {
						o.restart()
					}
					o.runFor(2 * time.Minute)
				}
				if restart {
					o.restart()
				}
				o.Set(o.now, strict)
				sources := []string{"early"}
				if between != (Quotas{}) {
					sources = append(sources, "0", "9")
				}
				for _, source := range sources {
					if o.join(source); len(o.line) > 0 {
						t.Fatalf("the %s window of %q was refilled by %+v, restart %v", name, source, between, restart)
					}
				}
			}
		}
	}
}

func TestIdleSourcesAreForgotten(t *testing.T) {
	o := newOrg(t, paid)
	for i := range 1000 {
		o.join(strconv.Itoa(i))
		o.runFor(time.Second)
	}
	if len(o.sources) > 3*60 {
		t.Errorf("%d windows are kept for 60 sources a minute", len(o.sources))
	}
}

func TestOldestHeadStartsFirst(t *testing.T) {
	seeds(t, 100, func(r *rand.Rand) {
		o := newOrg(t, Quotas{Runs: Rate{1, time.Hour}})
		var want string
		for range 40 {
			source := pick(r, "a", "a", "b", "c", "d")
			o.join(source)
			want += source
		}
		o.runFor(time.Second)
		o.Set(o.now, Quotas{Runs: Rate{40, time.Hour}})
		if o.runFor(0); o.order() != want {
			t.Fatalf("started %s, want %s", o.order(), want)
		}
	})
}

func TestCompetingSourcesTakeTurns(t *testing.T) {
	for _, rate := range []Rate{{1, time.Second}, {2, time.Second}} {
		o := newOrg(t, Quotas{Runs: rate})
		o.submit("-", int(rate.Limit))
		o.submit("a", 8)
		o.submit("b", 3)
		o.submit("c", 2)
		if o.runFor(time.Minute); o.order()[rate.Limit:] != "abcabcabaaaaa" {
			t.Errorf("%v: started %s", rate, o.order())
		}
	}
}

func TestNewcomersCannotStarveASource(t *testing.T) {
	for name, newcomer := range map[string]func(int) string{"returning": func(int) string { return "r" }, "fresh": strconv.Itoa} {
		o := newOrg(t, Quotas{Runs: Rate{1, time.Second}})
		o.submit("flood", 100)
		for i := range 100 {
			if o.Waiting() == o.FromSource("flood") {
				o.join(newcomer(i))
			}
			o.runFor(time.Second)
		}
		if n := len(o.history("flood")); n < 50 || n > 70 {
			t.Errorf("beside %s sources, one with a backlog got %d of 101 starts", name, n)
		}
	}
}

func TestBlockedLaneDelaysNoOther(t *testing.T) {
	o := newOrg(t, paid)
	o.submit("loud", 550)
	o.runFor(time.Second)
	if _, refused := o.Overflows(o.now, []string{"quiet"}, true); refused {
		t.Error("a run that can start now was refused by the buffer")
	}
	if o.join("quiet"); len(o.line) != 1 {
		t.Error("the run has to wait")
	}
	all, sources := o.Uses(o.now, 1)
	if all != (Use{"", 50, 501}) || !slices.Equal(sources, []Use{{"loud", 50, 500}}) {
		t.Errorf("uses are %v and %v", all, sources)
	}
}

func TestTurnOfAForgottenLaneTakesNothing(t *testing.T) {
	b := NewBacklog(epoch, paid)
	b.RestoreLane(epoch, "a", 1, 1, 1)
	turn, _ := b.Next(epoch)
	b.Leave(epoch, "a", false)
	b.Join(epoch, "b")
	if b.Take(epoch, turn) {
		t.Error("took a run that had left")
	}
}

func BenchmarkStart(b *testing.B) {
	for _, lanes := range []int64{1, 100_000} {
		b.Run(fmt.Sprintf("lanes=%d", lanes), func(b *testing.B) {
			now := epoch
			backlog := NewBacklog(now, Quotas{Rate{1, time.Millisecond}, Rate{1000, time.Second}, -1})
			for i := range lanes {
				backlog.RestoreLane(now, strconv.FormatInt(i, 10), 1<<40, i+1, 0)
			}
			for b.Loop() {
				now = backlog.Due(now)
				turn, _ := backlog.Next(now)
				if !backlog.Take(now, turn) {
					b.Fatal("no start when one was due")
				}
				backlog.Took(now, turn, turn.From+lanes)
				backlog.Start(now, turn.Source)
			}
		})
	}
}
