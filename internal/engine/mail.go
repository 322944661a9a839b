package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store"
)

// A mail is one thing for a run to act on in its next turn. One part is set.
type mail struct {
	visit  uint64
	result *effect.Result
	lapsed bool // the call was not sent, because its limits were taken too long before
	look   *lookResult
	order  *order

	letter   letter
	letterID int64 // 0 for a letter that was never stored
}

// A letter is mail that must survive a crash, so it goes through the inbox.
// The cbor keys and the kinds' numbers are a stored format.
type letter struct {
	Kind  letterKind `cbor:"1,keyasint"`
	Visit uint64     `cbor:"2,keyasint,omitempty"`
	// Child is the run that has ended, or for which this one is dismissed.
	Child int64 `cbor:"3,keyasint,omitempty"`
	// Text is the reason for a dismissal, or describes a cycle.
	Text string `cbor:"4,keyasint,omitempty"`
	// Merged and Priority are those of a burst.
	Priority int    `cbor:"7,keyasint,omitempty"`
	Merged   []byte `cbor:"5,keyasint,omitempty"`
	Grant    *grant `cbor:"6,keyasint,omitempty"`
}

type letterKind uint8

const (
	childEnded letterKind = iota + 1
	parentLeft
	newEvent
	review // the plan has changed
	newAnswer
	dismissed
	settled // its burst has ended
	limitsGranted
	deadlocked
)

func (l letter) encode() []byte { return mustEncode(&l) }

// post gives a run mail and a turn.
func (e *Engine) post(r *run, m mail) {
	if !r.gone {
		r.mail = append(r.mail, m)
		e.enqueue(r)
	}
}

// reach returns the run in memory, which may be a stand-in until its row is read.
func (e *Engine) reach(t *tenant, id int64) *run {
	r := t.live[id]
	if r == nil {
		r = &run{engine: e, tenant: t, id: id, loading: true}
		e.moveIn(r, footprint(&r.row, 0))
		e.fetches = append(e.fetches, r)
		e.writer.Signal()
	}
	return r
}

// send stores a letter with the run's next change.
func (r *run) send(to int64, l letter) {
	c := r.change()
	c.ops.PostLetter(r.tenant.id, to, l.encode())
	c.letters = true
}

func (r *run) read(m mail, now time.Time) error {
	switch {
	case m.order != nil:
		r.obey(m.order, now)
	case m.result != nil:
		r.callEnded(m, now)
	case m.look != nil:
		return r.lookEnded(m.visit, m.look)
	default:
		return r.readLetter(m, now)
	}
	return nil
}

func (r *run) readLetter(m mail, now time.Time) (err error) {
	switch {
	case m.letter.Kind == newAnswer:
		err = r.takeAnswers(now)
	case r.row.Status.Ended():
	case m.letter.Kind == parentLeft:
		r.cancel("its parent no longer awaits it", now)
	case m.letter.Kind == dismissed && (m.letter.Text != debounced || r.shelf.notes.Terms.debounce() != nil):
		r.shelf.notes.InFavourOf = m.letter.Child
		r.cancel(m.letter.Text, now)
	case m.letter.Kind == settled:
		err = r.burstEnded(m.letter, now)
	case m.letter.Kind == deadlocked:
		r.abort(fault.Runtime.New("%s", m.letter.Text), now)
	case r.machine == nil:
	case m.letter.Kind == limitsGranted:
		r.granted(m.letter.Grant, now)
	case m.letter.Kind == childEnded:
		err = r.childEnded(m.letter, now)
	case m.letter.Kind == newEvent:
		err = r.poll()
	}
	if c := r.change(); m.letterID != 0 && err == nil {
		c.ops.DeleteLetter(m.letterID)
	}
	return err
}

// childEnded reads the outcome from the child's row, so that it is stored only there.
func (r *run) childEnded(l letter, now time.Time) error {
	child, err := r.engine.Store.Run(r.tenant.id, l.Child)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w: %w", errUnread, err)
	} else if err != nil || !child.Status.Ended() {
		return nil // it has been retried since, and will write again
	}
	s, err := r.engine.openShelf(child)
	if err != nil {
		return err
	}
	outcome, reason, err := s.outcome()
	if err != nil {
		return err
	}
	result := effect.Result{Output: outcome.Output}
	if name := r.engine.Name(child.ID); outcome.Fault != nil {
		// The type and status stay, for the parent's catch; the instance becomes the parent's task.
		f := *outcome.Fault
		f.Detail, f.Instance = fmt.Sprintf("the child run %s faulted at %s", name, outcome.Fault.Error()), ""
		result.Fault = &f
	} else if child.Status == store.Cancelled {
		result.Fault = fault.Runtime.New("the child run %s was cancelled: %s", name, reason)
	}
	r.shelf.notes.absorb(s.notes.taint())
	r.machine.Deliver(l.Visit, result, now)
	return nil
}
