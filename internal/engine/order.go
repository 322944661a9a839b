package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
)

// An instruction is something that a caller wants done to a run in its turn. It
// is plain data, since the run may be on another node.
type instruction struct {
	Run  int64
	Verb verb
	// By is who cancels.
	By string `json:",omitempty"`
	// Answer is for the approval of a Visit.
	Answer *client.Answer `json:",omitempty"`
	Visit  int64          `json:",omitempty"`
	// posted may be nil, and is called whenever the instruction has taken its place in a run's mail.
	posted func()
}

type verb uint8

const (
	toCancel verb = iota + 1
	toSuspend
	toResume
	toRetry
	toAnswer  // the deferred answers, and then any that comes with it
	toCatchUp // is answered once the run has looked for new events
)

// An order is an instruction on its way. The caller is answered once the result is on disk.
type order struct {
	instruction
	reply chan reply
	// aboutToBegin says that the run is admitted, and only the order kept it from starting.
	aboutToBegin bool
}

type reply struct {
	row *store.Run
	err error
}

// order has an instruction followed wherever its run is. The row is nil if that was another node.
func (e *Engine) order(ctx context.Context, org *directory.Org, i instruction) (*store.Run, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		row, err := e.orderHere(ctx, org, i)
		if other, ok := errors.AsType[*elsewhere](err); ok && other.Node != 0 && other.Node != e.Cluster.ID() {
			_, err = ask[struct{}](ctx, e, other.Node, orderKind, org, i)
		}
		if _, again := errors.AsType[*elsewhere](err); !again {
			return row, err
		}
		if !sleep(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

func (e *Engine) obeyPeer(ctx context.Context, org *directory.Org, i instruction) (struct{}, error) {
	_, err := e.orderHere(ctx, org, i)
	if errors.Is(err, errStopping) {
		err = &elsewhere{}
	}
	return struct{}{}, err
}

func (e *Engine) orderHere(ctx context.Context, org *directory.Org, i instruction) (*store.Run, error) {
	for {
		o := &order{instruction: i, reply: make(chan reply, 1)}
		e.mu.Lock()
		if e.phase == stopped {
			e.mu.Unlock()
			return nil, errStopping
		}
		e.post(e.reach(e.tenant(org, time.Now()), i.Run), mail{order: o})
		if e.mu.Unlock(); i.posted != nil {
			i.posted()
		}
		select {
		case reply := <-o.reply:
			// A run does not begin in a turn that has mail, so one that is about to is asked again.
			if reply.err != nil || !o.aboutToBegin {
				return reply.row, reply.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *run) obey(o *order, now time.Time) {
	if err := r.follow(o, now); err != nil {
		o.reply <- reply{err: err}
	} else {
		r.change().orders = append(r.change().orders, o)
	}
}

func (r *run) follow(o *order, now time.Time) error {
	switch o.Verb {
	case toCancel:
		return r.cancelFor(o.By, now)
	case toSuspend:
		return r.suspend(now)
	case toResume:
		return r.resume(now)
	case toRetry:
		return r.retry(now)
	case toAnswer:
		if err := r.takeAnswers(now); err != nil || o.Answer == nil {
			return err
		}
		return r.answer(o.Visit, *o.Answer, now)
	case toCatchUp:
		if r.machine != nil {
			return r.poll()
		}
		r.engine.mu.Lock()
		defer r.engine.mu.Unlock()
		o.aboutToBegin = r.admitted && r.engine.open.Load()
	}
	return nil
}

// holdPatient keeps the orders that wait for a look out of a change.
func (r *run) holdPatient(c *change) {
	if r.looks == 0 {
		c.orders, r.patient = append(c.orders, r.patient...), nil
		return
	}
	c.orders = slices.DeleteFunc(c.orders, func(o *order) bool {
		if o.Verb == toCatchUp {
			r.patient = append(r.patient, o)
		}
		return o.Verb == toCatchUp
	})
}
