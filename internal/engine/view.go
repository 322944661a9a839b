package engine

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

// Run returns a run as it is stored, after waiting up to a time for it to end.
func (e *Engine) Run(ctx context.Context, org *directory.Org, id string, wait time.Duration) (*client.Run, error) {
	row, err := e.awaitRow(ctx, org, id, wait)
	if err != nil {
		return nil, err
	}
	return e.view(org, row, 0)
}

func (e *Engine) awaitRow(ctx context.Context, org *directory.Org, id string, wait time.Duration) (*store.Run, error) {
	row, err := e.row(org, id)
	if err == nil && wait > 0 && !row.Status.Ended() {
		e.mu.Lock()
		now, number := time.Now(), row.ID
		ended := e.watch(e.tenant(org, now), number, now)
		e.mu.Unlock()
		// It may have ended between the read and the watch.
		if row, err = e.row(org, id); err != nil || row.Status.Ended() {
			wait = 0
		}
		if last := e.await(ctx, number, ended, wait); last != nil {
			row, err = last, nil
		} else if wait > 0 {
			row, err = e.row(org, id)
		}
	}
	return row, err
}

func (e *Engine) row(org *directory.Org, id string) (*store.Run, error) {
	number, ok := e.Number(id)
	if !ok {
		return nil, noRun(id)
	}
	row, err := e.Store.Run(org.ID, number)
	if errors.Is(err, store.ErrNotFound) {
		return nil, noRun(id)
	}
	return row, e.learn([]*store.Run{row}, err)
}

// view is the one way from a row to what callers see, so it is where secrets
// are masked. A position of 0 is looked up.
func (e *Engine) view(org *directory.Org, row *store.Run, position int64) (*client.Run, error) {
	v, err := e.viewOwn(row)
	if err == nil {
		v.HeldBy, err = e.hold(org, row, position)
	}
	return v, err
}

// viewOwn leaves out what holds the run.
func (e *Engine) viewOwn(row *store.Run) (*client.Run, error) {
	if err := e.learn([]*store.Run{row}, nil); err != nil {
		return nil, err
	}
	w := e.Catalog.ByID(row.Workflow)
	v := &client.Run{
		ID: e.Name(row.ID), Workflow: w.Name, Version: w.Version, Source: row.Source, Parent: e.Name(row.Parent), Status: row.Status.String(),
		CreatedAt: client.Time{Time: time.UnixMicro(row.CreatedAt)}, StartedAt: optional(fromMicros(row.StartedAt)), EndedAt: optional(fromMicros(row.EndedAt)),
	}
	s, mask, err := e.openForDisplay(row)
	if err != nil {
		return nil, err
	}
	input, err := s.column(row.Input)
	if err != nil {
		return nil, err
	}
	v.Input, v.InFavourOf, v.WaitedFor = mask.JSON(input.Encoded()), e.Name(s.notes.InFavourOf), s.notes.WaitedFor
	if priority := s.notes.Terms.priority(); priority != flow.DefaultPriority {
		v.Priority = priority
	}
	if row.Status.Ended() {
		outcome, reason, err := s.outcome()
		if v.Reason, v.Error = reason, viewFault(mask, outcome.Fault); outcome.Output != nil {
			v.Output = mask.JSON(outcome.Output.Encoded())
		}
		return v, err
	}
	if row.Status == store.Waiting {
		_, outline, err := e.outline(row)
		if err != nil {
			return nil, err
		}
		for _, o := range outline.Open {
			if o.For != "" {
				v.WaitsFor = append(v.WaitsFor, client.Wait{Task: o.Path, For: o.For, Until: optional(o.Until), Child: e.Name(o.Child)})
			}
		}
	}
	return v, nil
}

// openForDisplay also masks the declared secrets that the run has not read yet.
func (e *Engine) openForDisplay(row *store.Run) (shelf, *vault.Mask, error) {
	s, err := e.openShelf(row)
	if s.notes.Sealed {
		for _, name := range e.Catalog.ByID(row.Workflow).Def.Secrets {
			v, _ := e.Directory.Secret(row.Org, name)
			s.notes.Secrets = vault.Texts(s.notes.Secrets, v)
		}
	}
	return s, s.mask(), err
}

// outline says what a run is doing, and returns the row that it says so of. That
// is a newer one if a commit has replaced some of the state's pages meanwhile.
func (e *Engine) outline(row *store.Run) (*store.Run, interp.Outline, error) {
	outline, err := (&shelf{engine: e, row: row}).outline()
	if errors.Is(err, errMissing) {
		err = e.Store.Glance(func(moment *store.Reader) (err error) {
			if row, err = moment.Run(row.Org, row.ID); err == nil {
				outline, err = (&shelf{engine: e, row: row, from: moment}).outline()
			}
			return err
		})
	}
	return row, outline, err
}

func (s *shelf) outline() (interp.Outline, error) {
	state, err := s.engine.Vault.Open(s.row.State)
	if err != nil || len(state) == 0 || s.row.Status.Ended() {
		return interp.Outline{}, err
	}
	return interp.OutlineOf(state, s)
}

func viewFault(mask *vault.Mask, f *fault.Fault) *client.Fault {
	if f = mask.Fault(f); f == nil {
		return nil
	}
	return &client.Fault{Type: f.Type, Status: f.Status, Title: f.Title, Detail: f.Detail, Instance: f.Instance}
}

func optional(t time.Time) *client.Time {
	if t.IsZero() {
		return nil
	}
	return &client.Time{Time: t}
}
