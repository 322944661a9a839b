package engine

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

// MaxDepth is how deep runs may nest, through children or events.
const MaxDepth = 32

// startChild makes the child in the parent's own commit, so that there is
// exactly one. It is charged to the quotas, and never refused by the buffer:
// its parent has been accepted, and must be able to finish.
func (r *run) startChild(command interp.StartChild, now time.Time) {
	e := r.engine
	d, refusal := r.draftChild(command.Child, r.traceOf(command.Visit))
	if refusal != nil {
		r.machine.Deliver(command.Visit, effect.Result{Fault: refusal}, now)
		return
	}
	if d.row.Parent = r.id; command.Awaited {
		d.row.ParentVisit = int64(command.Visit)
		r.bequeath(d, r.machine.RequestOf(command.Visit))
	}
	if priority := r.shelf.notes.Terms.priority(); priority != 0 && d.Workflow.Def.Priority == nil {
		d.notes.Terms = cmp.Or(d.notes.Terms, new(terms))
		d.notes.Terms.Priority = priority
	}
	e.mu.Lock()
	e.number(r.tenant, []*draft{d}, now)
	e.mu.Unlock()
	d.insert(r.change())
	r.share(d)
	r.machine.Adopt(command.Visit, d.row.ID, now)
}

func (r *run) draftChild(child *effect.Child, from effect.Trace) (*draft, *fault.Fault) {
	if r.row.Depth >= MaxDepth {
		return nil, fault.Runtime.New("runs may nest %d deep, and this child would be one deeper", MaxDepth)
	}
	w, err := r.engine.Catalog.Find(r.tenant.id, child.Namespace+"/"+child.Name, child.Version)
	if err != nil {
		return nil, fault.Configuration.New("%v (with `weir run`, list its file after the parent's)", err)
	}
	start := Start{Workflow: w, Input: value.Of(child.Input), Source: r.workflow.Def.Name, Depth: r.row.Depth + 1, Taint: r.shelf.notes.taint(), Trace: from}
	d, err := r.engine.draft(r.tenant.org.Load(), start, true)
	if err != nil {
		return nil, fault.Validation.New("%v", err)
	}
	return d, nil
}

// detachedSource marks the runs that carry a process which is not awaited.
const detachedSource = "detached"

// detach stores such a run as already under way, so the quotas do not count it.
func (r *run) detach(visit uint64, now time.Time) {
	e, c := r.engine, r.change()
	e.mu.Lock()
	id := e.newIDs(now, 1)
	e.mu.Unlock()
	row := &store.Run{
		ID: id, Org: r.row.Org, Workflow: r.row.Workflow, Family: r.row.Family, Source: detachedSource, Parent: r.id, Depth: r.row.Depth,
		CreatedAt: now.UnixMicro(), Standing: store.Standing{Status: store.Running, StartedAt: now.UnixMicro()},
	}
	s := shelf{engine: e, row: row, ops: &c.ops}
	s.notes.absorb(r.shelf.notes.taint())
	s.notes.Lineage = e.descent(r.traceOf(visit))
	row.Input = s.seal(s.Keep(r.input))
	row.State = s.seal(r.machine.Split(visit, r).Encode(&s))
	s.sweep(r.input)
	row.Notes = s.encodeNotes()
	c.ops.InsertRun(row)
	c.born = append(c.born, row)
	r.machine.Adopt(visit, id, now)
}
