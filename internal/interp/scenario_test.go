package interp_test

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A scenario is a workflow, what happens around it, and what must come of it.
type scenario struct {
	name, source, input string
	given               func(*driver)
	// faults are the outcomes before the last, each followed by an operator's
	// retry, and before that by mend.
	faults []string
	mend   func(*driver)

	want     string // as driver.outcome spells it
	effects  string
	attempts string // checked if set
	ends     int    // the second at which it ends; checked if set
}

func (s scenario) play(t *testing.T, def *workflow.Definition, crashes func(*driver) bool) *driver {
	t.Helper()
	d := newDriver(t, def, cmp.Or(s.input, "{}"))
	if s.given != nil {
		s.given(d)
	}
	if crashes != nil {
		d.crashes = func() bool { return crashes(d) }
	}
	d.drive()
	for _, want := range s.faults {
		if got := d.outcome(); got != want {
			t.Fatalf("before a retry, the outcome is %s, want %s", got, want)
		}
		if s.mend != nil {
			s.mend(d)
		}
		d.retry()
	}
	return d
}

// check plays each scenario undisturbed, and then with crashes, which must change nothing.
func check(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			def := compile(t, s.source)
			calm := s.play(t, def, nil)
			s.expect(t, calm)
			if !t.Failed() {
				t.Run("with crashes", func(t *testing.T) { s.disturb(t, def, calm) })
				t.Run("in pages", func(t *testing.T) { s.page(t, def) })
			}
		})
	}
}

func (s scenario) expect(t *testing.T, d *driver) {
	want := s.want
	if json.Valid([]byte(want)) {
		want = string(value.Of(parse(t, want).Value()).Encoded())
	}
	if got := d.outcome(); got != want {
		t.Errorf("outcome: got %s, want %s (%+v)", got, want, d.run.Outcome())
	}
	if got := strings.Join(d.effects, " "); got != s.effects {
		t.Errorf("effects:\n got %s\nwant %s", got, s.effects)
	}
	if got := d.attempts(); s.attempts != "" && got != s.attempts {
		t.Errorf("history:\n got %s\nwant %s", got, s.attempts)
	}
	if got := d.now.Sub(epoch); s.ends != 0 && got != time.Duration(s.ends)*time.Second {
		t.Errorf("it ends after %v, want %ds", got, s.ends)
	}
	if d.run.Outcome() != nil && len(d.subscribed)+len(d.inFlight) > 0 {
		t.Errorf("it leaves %d subscriptions and %d calls behind", len(d.subscribed), len(d.inFlight))
	}
	for _, entry := range d.history {
		if entry.EndedAt().Before(entry.StartedAt()) {
			t.Errorf("%s ends before it starts", entry.Path)
		}
	}
}

// disturb crashes after each one call in turn, after all of them, and after random ones.
func (s scenario) disturb(t *testing.T, def *workflow.Definition, calm *driver) {
	same := func(how string, n int, crashes func(*driver) bool) {
		d := s.play(t, def, crashes)
		if d.outcome() != calm.outcome() || !d.now.Equal(calm.now) || d.attempts() != calm.attempts() ||
			!slices.Equal(d.effects, calm.effects) || !slices.Equal(d.keys(), calm.keys()) {
			t.Fatalf("crashing %s %d:\n got %s %v %s %v\nwant %s %v %s %v", how, n,
				d.outcome(), d.effects, d.attempts(), d.keys(), calm.outcome(), calm.effects, calm.attempts(), calm.keys())
		}
	}
	for n := 1; n <= calm.calls; n++ {
		same("after call", n, func(d *driver) bool { return d.calls == n })
	}
	// A listener that has been loaded needs a few steps to read the log again.
	same("after every call", 0, func(d *driver) bool { return len(d.subscribed) == 0 || d.calls%16 == 0 })
	for seed := range 10 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		same("with seed", seed, func(*driver) bool { return random.IntN(4) == 0 })
	}
}

// page stores every task in a page, and checks after each call that no page has missed a change.
func (s scenario) page(t *testing.T, def *workflow.Definition) {
	interp.PageEverything(t)
	for seed := range 4 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		audit := func(d *driver) bool {
			if path := d.run.StalePage(&d.shelf); path != "" {
				t.Fatalf("after call %d with seed %d, the page of %s is stale", d.calls, seed, path)
			}
			if len(d.ready) == 0 { // or else its wait would count as held
				d.run.Settle(d.now)
			}
			d.run.Encode(&d.shelf)
			return seed > 0 && random.IntN(4) == 0
		}
		d := s.play(t, def, audit)
		audit(d)
		s.expect(t, d)
	}
}
