package engine

import (
	"encoding/binary"
	"hash/fnv"
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// An heirloom is a hold of one of the runs that await this one. The cbor keys are a stored format.
type heirloom struct {
	Named bool      `cbor:"1,keyasint,omitempty"`
	Hold  flow.Hold `cbor:"2,keyasint"`
	// Loan is set where the run shares the slot and may borrow it. Otherwise it
	// only keeps the hold from being freed, which matters for finding cycles.
	Loan int64 `cbor:"3,keyasint,omitempty"`
}

// loan returns the offer of an ancestor's slot for a claim, or 0.
func (n *notes) loan(named bool, c flow.Claim) int64 {
	for _, h := range n.Heirlooms {
		if h.Loan != 0 && h.Named == named && h.Hold.Rule == c.Rule && h.Hold.Key == c.Key {
			return h.Loan
		}
	}
	return 0
}

func (n *notes) pinsSlots() bool { return len(n.Holds)+len(n.Heirlooms) > 0 }

// keepSlots keeps those that were given to the run or to one of its requests. They
// are freed again if the change is not stored.
func (r *run) keepSlots(request int64, holds []flow.Hold) {
	c := r.change()
	c.taken = append(c.taken, fact{Kind: freed, Named: request != 0, Holds: holds})
	r.storeSlots(request, holds)
}

func (r *run) storeSlots(request int64, holds []flow.Hold) {
	for _, h := range holds {
		r.change().ops.InsertSlot(store.Slot{Org: r.tenant.id, Run: r.id, Request: request, Named: request != 0, Hold: h})
	}
}

// letGo frees all that an ending run holds. Its tasks have released theirs.
func (r *run) letGo() {
	n, c := &r.shelf.notes, r.change()
	if n.pinsSlots() || n.Terms.rostered() {
		c.ops.DeleteSlots(r.id, 0)
	}
	if len(n.Holds) > 0 {
		r.state(fact{Kind: freed, Holds: n.Holds})
	}
	for _, h := range n.Heirlooms {
		if h.Loan != 0 {
			r.state(fact{Kind: freed, Named: h.Named, Holds: []flow.Hold{h.Hold}})
		}
	}
	if d := n.Terms.debounce(); d != nil {
		c.ops.DeleteBurst(r.row.Family, d.Key, r.id)
	}
	for i := range n.Terms.claims() {
		n.Terms.Claims[i].Loan = 0 // retried, it is on its own
	}
	n.Holds, n.Heirlooms = nil, nil
}

// bequeath lends an awaited child what the run and its awaiting task hold, and
// passes on what was lent to the run. Otherwise a child that needs its parent's key would wait for ever.
func (r *run) bequeath(d *draft, task *interp.Request) {
	if !mayNeedSlots(d.Workflow.Def) {
		return
	}
	d.notes.Heirlooms = slices.Clone(r.shelf.notes.Heirlooms)
	for _, h := range r.shelf.notes.Holds {
		d.inherit(false, h, r.id)
	}
	if task != nil {
		for _, h := range task.Holds {
			d.inherit(true, h, task.ID)
		}
	}
	terms := d.notes.Terms
	for i, c := range terms.claims() {
		if terms.Claims[i].Loan = d.notes.loan(false, c); terms.Claims[i].Loan != 0 {
			terms.WhenFull[i] = workflow.Queue // it must not yield to its own parent, or replace it
		}
	}
}

func mayNeedSlots(def *workflow.Definition) bool {
	for _, task := range def.Tasks {
		if task.Kind == "run.workflow" {
			return true
		}
	}
	return len(def.Concurrency)+len(def.LimitNames) > 0
}

// inherit offers the child a slot that a holder has, in the place of any older offer for that key.
func (d *draft) inherit(named bool, h flow.Hold, holder int64) {
	hash := fnv.New64a()
	hash.Write(append(binary.AppendVarint(nil, holder), h.Rule+"\x00"+h.Key...))
	loan, all := int64(hash.Sum64()>>1)|1, d.notes.Heirlooms
	for i, old := range all {
		if old.Loan == 0 || old.Named != named || old.Hold.Rule != h.Rule || old.Hold.Key != h.Key {
			continue
		}
		if all[i].Loan = 0; h.Kind == flow.Borrowed {
			all[i].Loan = loan
		}
	}
	if h.Kind == flow.Borrowed {
		loan = 0
	} else {
		h.Kind = flow.Shared
	}
	d.notes.Heirlooms = append(d.notes.Heirlooms, heirloom{named, h, loan})
}

// share has a numbered child share the slots that it may borrow.
func (r *run) share(d *draft) {
	for _, h := range d.notes.Heirlooms {
		if h.Loan != 0 {
			r.change().ops.InsertSlot(store.Slot{Org: r.tenant.id, Run: d.row.ID, Named: h.Named, Hold: h.Hold})
			r.state(fact{Kind: shared, Named: h.Named, Holds: []flow.Hold{h.Hold}})
		}
	}
	if d.notes.pinsSlots() && len(d.notes.Terms.claims()) > 0 {
		r.state(fact{Kind: pinned})
	}
}

// requeue makes a run that has not started pending, in the lane where it would begin.
func (r *run) requeue(now time.Time) {
	e := r.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	r.row.Status, r.row.Lane = store.Pending, r.tenant.entry(r.row.Source, r.shelf.notes.Terms, now)
}
