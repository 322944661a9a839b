package store

import (
	"database/sql"
	"hash/crc32"
	"iter"
	"time"

	"github.com/weir/weir/internal/flow"
)

// A Grant is some permits of one quota.
type Grant struct {
	Org        int64 // 0 for the node's task rate limit
	Quota, Key string
	flow.Grant
	// Memory is how long after At it must be remembered.
	Memory time.Duration
}

// micros rounds up, so that a stored grant is never earlier than the real one.
func micros(t time.Time) int64 { return t.UnixMicro() + 1 }

// AddGrant stores a grant.
func (o *Ops) AddGrant(g Grant) {
	o.add(`INSERT INTO grants (org, quota, key, at, n, until) VALUES (?, ?, ?, ?, ?, ?)`,
		g.Org, g.Quota, g.Key, micros(g.At), g.N, micros(g.At.Add(g.Memory)))
}

// A Ledger is where one node's task rate limit keeps its grants. Its Key is empty for a node that is alone.
type Ledger struct{ Quota, Key string }

// reservation is the number of the row that holds the ledger's reservation. Those of grants are above 0.
func (l Ledger) reservation() int64 { return -int64(crc32.ChecksumIEEE([]byte(l.Key))) }

// Checkpoint stores a checkpoint of the task rate limit.
func (o *Ops) Checkpoint(l Ledger, c flow.Checkpoint, memory time.Duration) {
	if c.Spent.N > 0 {
		o.AddGrant(Grant{Quota: l.Quota, Key: l.Key, Grant: c.Spent, Memory: memory})
	}
	o.add(`DELETE FROM grants WHERE id = ?`, l.reservation())
	if r := c.Reserved; r.N > 0 {
		o.add(`INSERT INTO grants (id, org, quota, key, at, n, until) VALUES (?, 0, ?, ?, ?, ?, ?)`,
			l.reservation(), l.Quota, l.Key, micros(r.At), r.N, micros(r.At.Add(memory)))
	}
}

// SpendReservation counts a reservation that a crash left behind as used by now.
func (o *Ops) SpendReservation(l Ledger, now time.Time) {
	o.add(`INSERT INTO grants (org, quota, key, at, n, until)
		SELECT org, quota, key, CASE WHEN at < ? THEN at ELSE ? END, n, until FROM grants WHERE id = ?`, micros(now), micros(now), l.reservation())
	o.add(`DELETE FROM grants WHERE id = ?`, l.reservation())
}

// RememberGrants keeps a quota's grants for a period that has become longer.
func (o *Ops) RememberGrants(org int64, quota string, now time.Time, memory time.Duration) {
	o.add(`UPDATE grants SET until = at + ? WHERE until >= ? AND org = ? AND quota = ? AND until < at + ?`,
		memory.Microseconds(), now.UnixMicro(), org, quota, memory.Microseconds())
}

// ForgetGrants removes some of the grants that no window needs any more.
func (o *Ops) ForgetGrants(now time.Time, most int64) {
	o.add(`DELETE FROM grants WHERE id IN (SELECT id FROM grants WHERE until < ? ORDER BY until LIMIT ?)`, now.UnixMicro(), most)
}

// Grants yields the grants of a quota that are still remembered, oldest first.
func (r *Reader) Grants(quota string, now time.Time) iter.Seq2[Grant, error] {
	return each(r, func(rows *sql.Rows) (Grant, error) {
		g := Grant{Quota: quota}
		var at, until int64
		err := rows.Scan(&g.Org, &g.Key, &at, &g.N, &until)
		g.At, g.Memory = time.UnixMicro(at), time.Duration(until-at)*time.Microsecond
		return g, err
	}, `SELECT org, key, at, n, until FROM grants WHERE quota = ? AND until >= ? ORDER BY at`, quota, now.UnixMicro())
}
