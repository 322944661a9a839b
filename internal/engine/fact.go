package engine

import (
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// A fact is something that a change does to the limits. It counts only once the
// change is stored, so that a slot is never given away on the strength of an
// ending that a crash could undo.
type fact struct {
	Kind factKind `cbor:"1,keyasint"`
	Org  int64    `cbor:"2,keyasint"`
	// ID is a run's or a request's, and Round the request's.
	ID      int64        `cbor:"3,keyasint,omitempty"`
	Round   int64        `cbor:"4,keyasint,omitempty"`
	Lane    string       `cbor:"5,keyasint,omitempty"`
	At      int64        `cbor:"6,keyasint,omitempty"`
	Named   bool         `cbor:"7,keyasint,omitempty"`
	Holds   []flow.Hold  `cbor:"8,keyasint,omitempty"`
	Claims  []flow.Claim `cbor:"9,keyasint,omitempty"`
	Verdict flow.Verdict `cbor:"10,keyasint,omitempty"`
}

type factKind uint8

const (
	freed     factKind = iota + 1 // Holds
	shared                        // Holds, with a new child
	pinned                        // a run that holds slots has begun to wait for others
	enlisted                      // a request, in Lane
	used                          // a request's grant, At
	withdrawn                     // a request that was in Lane, with any grant that it has not used; At if that was in doubt
	heard                         // the Verdict on a call with Claims, sent At

	// The rest come only from nodes other than the steward.
	joined     // as many runs as Round, from ID on, in Lane; the first expires At
	begun      // a lent run, At
	leftLine   // a lent run, without beginning
	unreserved // a reservation
)

// state adds a fact to the run's next change.
func (r *run) state(f fact) {
	c := r.change()
	f.Org = r.tenant.id
	c.facts = append(c.facts, f)
}

func (t *tenant) keys(named bool) *flow.Keys {
	if named {
		return &t.waiters.Keys
	}
	return &t.backlog.Keys
}

func (e *Engine) apply(t *tenant, f *fact, now time.Time) {
	switch f.Kind {
	case freed:
		t.free(f.Named, f.Holds)
	case shared:
		for _, h := range f.Holds {
			t.keys(f.Named).Hold(h)
		}
	case pinned:
		e.suspectCycle(t)
	case enlisted:
		t.waiters.Add(now, f.Lane, f.ID, 1)
	case used, withdrawn:
		delete(e.doubted, grantKey{f.ID, f.Round})
		t.resolve(f, now)
	case heard:
		e.heed(t, f, now)
	case joined:
		e.markBusy(t, now)
		source := flow.SourceOf(f.Lane)
		for range f.Round {
			t.join(f.Lane, source, now)
		}
		e.arrive(t, f.ID, f.Round, store.Standing{Lane: f.Lane, WakeAt: f.At}, now)
	case begun, leftLine:
		t.settleLoan(f, now)
	case unreserved:
		e.unreserve(f.ID, now)
	}
}

func (t *tenant) free(named bool, holds []flow.Hold) {
	for _, h := range holds {
		t.keys(named).Free(h)
	}
}

// since turns a stored time into one on now's monotonic clock, and no later than now.
func since(now time.Time, micros int64) time.Time {
	return now.Add(min(time.UnixMicro(micros+1).Sub(now), 0))
}
