package engine

import (
	"context"
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/vault"
)

// A run is a run in memory.
type run struct {
	engine *Engine
	tenant *tenant
	id     int64

	// Guarded by the engine's mutex.
	source    string
	mail      []mail
	queued    bool // in the work queue
	queuedAt  time.Time
	busy      bool   // has its turn
	again     bool   // was asked for during its turn
	aside     func() // set while its turn has left the thread; it ends that load
	loading   bool   // its row has not been read
	saving    bool   // has a change with the writer
	unsaved   bool   // has more to save after that one
	gone      bool
	failure   error // of its last commit or of loading it
	stored    bool
	saved     store.Standing
	lane      string // in which the backlog counts it, if it does
	admitted  bool
	admission admission
	// lent says that the steward has admitted it for this node to start, and loose
	// that it began here at once, with no limit to tell. No backlog here counts either.
	lent, loose bool
	disowned    bool     // the commit under way leaves it to other nodes
	tickets     int      // waiting for a permit or a call slot
	ticketNo    int64    // of the newest
	shelved     []ticket // set aside while its turn is slow
	bytes       int64
	alarm       alarm
	restless    time.Time // until when it may stay in memory with nothing to do

	// The rest belongs to whoever has its turn, or holds the mutex when nobody does.
	row      store.Run
	workflow *catalog.Workflow
	name     string
	shelf    shelf
	input    *value.Doc  // nil until its first turn
	machine  *interp.Run // nil until it starts, and after it has ended
	epoch    int         // rises with each retry, which voids older tickets
	waiting  deque.Deque[*interp.Frame]
	steps    flow.Window
	wake     time.Time
	calls    map[uint64]context.CancelFunc
	grants   map[int64]*grant // by request: those that it has not used
	granting []*interp.Frame  // whose they are
	looks    int
	patient  []*order
	slots    int // call slots that it holds and has not used
	next     *change
	turns    int
	dirty    bool
	pace     pace
	tracing  *tracing

	lastAnswer int64 // the newest deferred answer that it has dealt with
	lastOffer  int64 // the newest event that it has been polled for by topic
}

// change returns what the run's next save will commit.
func (r *run) change() *change {
	if r.next == nil {
		r.next = &change{run: r, tenant: r.tenant}
	}
	r.dirty = true
	return r.next
}

// ID implements interp.Host.
func (r *run) ID() string {
	if r.name == "" {
		r.name = r.engine.Name(r.id)
	}
	return r.name
}

// Plan implements interp.Host.
func (r *run) Plan() *plan.Plan { return r.tenant.org.Load().Plan }

// Secrets implements interp.Host. It reads them afresh, so that a long run
// follows a rotation, and remembers each value that it has seen, for masking.
func (r *run) Secrets() (map[string]any, error) {
	secrets := map[string]any{}
	for _, name := range r.workflow.Def.Secrets {
		v, ok := r.engine.Directory.Secret(r.tenant.id, name)
		if !ok {
			return nil, fault.Authorization.New("the secret %s is not set; set it with `weir secrets set %[1]s` and retry, or give `weir run` --secrets FILE", name)
		}
		secrets[name] = v
		r.shelf.notes.Secrets = vault.Texts(r.shelf.notes.Secrets, v)
	}
	return secrets, nil
}

// open makes a loaded row ready for its first turn.
func (r *run) open(now time.Time) (err error) {
	e := r.engine
	r.workflow = e.Catalog.ByID(r.row.Workflow)
	if r.shelf, err = e.openShelf(&r.row); err != nil {
		return err
	}
	if r.row.History, err = e.Vault.Open(r.row.History); err != nil {
		return err
	}
	r.shelf.notes.restoreSteps(&r.steps, now, r.Plan().StepRate)
	input, err := r.shelf.column(r.row.Input)
	if err != nil {
		return err
	}
	if r.input = input; r.row.StartedAt == 0 || r.row.State == nil || r.row.Status.Ended() {
		return nil
	}
	if err := r.decode(); err != nil {
		return err
	}
	r.machine.Resume(now)
	// Wake is not known yet, and an interrupted call must be stored as such.
	r.wake, r.dirty = now, r.row.Status == store.Running || r.row.HeldBy != "" || r.row.Status == store.Suspended && r.row.WakeAt != 0
	r.carryOut(now)
	return nil
}

func (r *run) decode() error {
	state, err := r.engine.Vault.Open(r.row.State)
	if err == nil {
		r.machine, err = interp.Decode(r.workflow.Def, r, r.input, state, &r.shelf)
	}
	if err != nil {
		r.machine = nil
	}
	return err
}

// decodedSize is about how many times its length JSON takes once it is decoded.
const decodedSize = 4

// footprint estimates the memory of a run.
func footprint(row *store.Run, blobs int64) int64 {
	const overhead = 2 << 10
	return overhead + decodedSize*(int64(len(row.Input)+len(row.State))+blobs) + int64(len(row.History))
}

// expired reports whether a run that has not started has waited for longer than it may.
func (r *run) expired(now time.Time) bool {
	return r.row.StartedAt == 0 && r.row.WakeAt != 0 && now.UnixMicro() >= r.row.WakeAt
}
