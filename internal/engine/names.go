package engine

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// names turns the numbers of runs and events into ids: the number in base 32,
// and then a random mark of the store. The numbers keep the indexes small and
// in order; the mark keeps two installations from sending one idempotency key.
type names struct{ mark string }

func loadNames(st *store.Store) (names, error) {
	const fact = "store-mark"
	mark, err := st.Fact(fact)
	if errors.Is(err, store.ErrNotFound) {
		var ops store.Ops
		ops.KeepFact(fact, []byte(strings.ToLower(rand.Text()[:7])))
		if err = st.Commit(&ops); err == nil {
			mark, err = st.Fact(fact) // another node may have been first
		}
	}
	return names{string(mark)}, err
}

// Name returns the id of a run's or an event's number. That of 0 is empty.
func (e *Engine) Name(number int64) string {
	if number == 0 {
		return ""
	}
	return string(append(strconv.AppendInt(make([]byte, 0, 24), number, 32), e.names.mark...))
}

// Number undoes Name. It reports false for what is not an id of this store.
func (e *Engine) Number(id string) (int64, bool) {
	digits, ok := strings.CutSuffix(id, e.names.mark)
	number, err := strconv.ParseInt(digits, 32, 64)
	return number, ok && err == nil && number > 0
}

func noRun(id string) error { return problem.NotFound("there is no run %.64s", id) }

// Nodes that share a store each have a stripe of every cycle of numbers, which
// lasts half a millisecond. A stripe holds the largest batch.
const (
	stripe = 1 << 14
	cycle  = 32 * stripe
)

// newIDs returns the first of n consecutive numbers. They follow the clock, so
// that none is used twice even when the newest runs have been deleted.
func (e *Engine) newIDs(now time.Time, n int) int64 {
	first := max(e.lastID+1, store.FirstID(now))
	if e.shared {
		first = max(e.lastID+1, store.FirstID(now.Add(e.Cluster.Skew()))/cycle*cycle)
		own := first/cycle*cycle + e.Cluster.Seat()*stripe
		if first = max(first, own); first+int64(n) > own+stripe {
			first = own + cycle
		}
	}
	e.lastID = first + int64(n) - 1
	return first
}

// PassID makes all later numbers greater than one that another node has used.
func (e *Engine) PassID(used int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastID = max(e.lastID, used)
}
