package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/store"
)

// A loan is an admitted run that the steward has given to a node to start. It
// keeps its place in the quotas, and its slots, until a notice says what became of it.
type loan struct {
	node         int64
	lane, source string
	// weight counts it against the node's appetite. A large run counts as several.
	weight int64
	admission
}

func (t *tenant) lend(id int64, l *loan) {
	t.lent[id] = l
	t.lentTo[l.node] += l.weight
}

func (t *tenant) redeem(id int64) *loan {
	l := t.lent[id]
	if l != nil {
		delete(t.lent, id)
		if t.lentTo[l.node] -= l.weight; t.lentTo[l.node] == 0 {
			delete(t.lentTo, l.node)
		}
	}
	return l
}

func (e *Engine) loanOf(node int64, row *store.Run, a admission) *loan {
	return &loan{node, row.Lane, row.Source, 1 + e.rowFootprint(row)/heavy, a}
}

// takeBack puts a run into its lane again, whose node will never start it.
func (e *Engine) takeBack(t *tenant, id int64, now time.Time) {
	if l := t.redeem(id); l != nil {
		t.free(false, l.Holds)
		t.backlog.Withdraw(now, l.source)
		t.backlog.Add(now, l.lane, id, 1)
	}
}

// settleLoan follows the start of a lent run, or its leaving without one.
func (t *tenant) settleLoan(f *fact, now time.Time) {
	l := t.redeem(f.ID)
	switch t.left++; {
	case l == nil:
	case f.Kind == begun:
		t.backlog.Started(now, l.source, since(now, f.At))
		t.load.lastBegun = fromMicros(store.AcceptedAt(f.ID))
	default:
		t.free(false, l.Holds)
		t.backlog.Leave(now, l.source, true)
	}
}

// roomHere is how many more of the tenant's runs this node would have in line.
func (e *Engine) roomHere(t *tenant) int64 {
	if e.phase != serving || !e.hasRoom(t) {
		return 0
	}
	appetite := e.appetite()
	if len(e.peers) == 0 && appetite == lineLength && e.open.Load() {
		appetite = int64(e.strides.of(t))
	}
	return max(0, appetite-t.lined)
}

// roomElsewhere is the same for all the others.
func (e *Engine) roomElsewhere(t *tenant) (room int64) {
	for node, peer := range e.peers {
		room += max(0, peer.Appetite-t.lentTo[node])
	}
	return room
}

// taker chooses the node for a run among those that have room, each in its turn. This one is 0.
func (e *Engine) taker(t *tenant, row *store.Run) (node int64, ok bool) {
	for range len(e.others) + 1 {
		if e.turn = (e.turn + 1) % (len(e.others) + 1); e.turn == len(e.others) {
			if e.roomHere(t) > 0 && e.fits(t, e.rowFootprint(row)) {
				return 0, true
			}
		} else if node := e.others[e.turn]; e.peers[node].Appetite > t.lentTo[node] {
			return node, true
		}
	}
	return 0, e.roomHere(t) > 0 && e.takes(t, row) // which notes that memory is short
}

// A lending is the loans of one pass over the backlog, by node.
type lending map[int64][]int64

// deliverLoans stores them together with the other writes of their pass, and tells the nodes.
func (e *Engine) deliverLoans(t *tenant, loans lending, ops *store.Ops) error {
	for node, ids := range loans {
		ops.RequireNode(node)
		for _, id := range ids {
			ops.LendRun(id, node, mustEncode(&t.lent[id].admission))
		}
	}
	if ops.Len() == 0 {
		return nil
	}
	err := e.commitNow(ops)
	for node, ids := range loans {
		if err == nil {
			e.Cluster.Send(node, lendKind, encodeMessage(addressed[[]int64]{t.id, ids}))
			continue
		}
		for _, id := range ids {
			e.takeBack(t, id, time.Now())
		}
	}
	return err
}

// borrow loads runs that have been lent to this node.
func (e *Engine) borrow(t *tenant, ids []int64, _ time.Time) {
	for _, id := range ids {
		e.reach(t, id)
	}
}

// findLent looks for loans whose message never came, because their steward did not live to send it.
func (e *Engine) findLent() {
	e.mu.Unlock()
	rows, err := collect(e.Store.Loader.LentRuns(e.Cluster.ID()))
	failed := err != nil || slices.ContainsFunc(rows, func(row *store.Run) bool { return e.unknown(row.Org) })
	if e.mu.Lock(); failed {
		time.AfterFunc(time.Second, e.locked(e.regroup))
		return
	}
	for _, row := range rows {
		e.reach(e.tenantOf(row.Org), row.ID)
	}
}

// lineUpLent takes in a run that has just been read, and is lent to this node.
func (e *Engine) lineUpLent(r *run, now time.Time) {
	var a admission
	if r.lane, r.lent = "", true; decoding.Unmarshal(r.row.Admission, &a) == nil && e.appetite() > 0 {
		e.lineUp(r, a, now)
	}
}

// endLoan tells the steward of a lent run that is not going to start here. If it
// is still pending, it then joins the backlog again like any other.
func (t *turn) endLoan() {
	if t.isLent && (t.row.Status != store.Pending || !t.inLine) {
		t.state(fact{Kind: leftLine, ID: t.id})
		t.isLent = false
	}
}
