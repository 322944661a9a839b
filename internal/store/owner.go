package store

import (
	"database/sql"
	"iter"
	"strings"
)

// What follows is only for a store that is shared, and some of it only PostgreSQL takes.
// Adding 0 to a column keeps the planner from an index that would have to be read whole.

// RequireNode fails the commit unless a node has its lease, and keeps that from ending meanwhile.
func (o *Ops) RequireNode(node int64) {
	o.Require(`SELECT 1 FROM nodes WHERE id = ? FOR KEY SHARE`, node)
}

// LendRun makes a node the owner of a pending run, which the limits have admitted.
func (o *Ops) LendRun(id, node int64, admission []byte) {
	o.add(`UPDATE runs SET owner = ?, admission = ? WHERE id = ?`, node, admission, id)
}

// DisownRun leaves a run to any node.
func (o *Ops) DisownRun(id int64) { o.add(`UPDATE runs SET owner = NULL WHERE id = ?`, id) }

// ClaimRuns makes a node the owner of those of some runs that have none and are
// not pending, and returns all of them that it then owns. It is for the Claimer.
func (r *Reader) ClaimRuns(node, org int64, ids []int64) ([]*Run, error) {
	return all(r, scanRun, claimRuns, ids, org, node, ids, org, node)
}

var claimRuns = func() string {
	columns := strings.TrimSuffix(strings.TrimPrefix(selectRun, "SELECT "), "FROM runs ")
	return `WITH free AS (SELECT id AS found FROM runs WHERE id = ANY(?) AND org + 0 = ? AND owner IS NULL AND status + 0 <> 0 ORDER BY id FOR UPDATE),
		claimed AS (UPDATE runs SET owner = ? FROM free WHERE id = found RETURNING ` + columns + `)
		SELECT * FROM claimed UNION ALL ` + selectRun + `WHERE id = ANY(?) AND org + 0 = ? AND owner + 0 = ?`
}()

// LentRuns yields the pending runs that a node owns or, for 0, that any does.
func (r *Reader) LentRuns(node int64) iter.Seq2[*Run, error] {
	return each(r, scanRun, selectRun+`WHERE owner IS NOT NULL AND CAST(? AS bigint) IN (owner, 0) AND status + 0 = 0`, node)
}

// Ended returns those of some runs that have ended.
func (r *Reader) Ended(ids []int64) ([]*Run, error) {
	return all(r, scanRun, selectRun+`WHERE id = ANY(?) AND status + 0 >= ?`, ids, int64(Completed))
}

// LooseEnds are the first of an org's letters, and of its timers and running runs that have no owner. 0 is none.
type LooseEnds struct{ Org, Letter, WakeAt, Running int64 }

// LooseEnds returns those of each org that has any. It looks for running runs
// only if asked, since only a node's going leaves any.
func (r *Reader) LooseEnds(running bool) ([]LooseEnds, error) {
	return all(r, func(rows *sql.Rows) (l LooseEnds, err error) {
		err = rows.Scan(&l.Org, &l.Letter, &l.WakeAt, &l.Running)
		return l, err
	}, `WITH ends AS MATERIALIZED (SELECT o.id,
			coalesce((SELECT id FROM inbox WHERE org = o.id ORDER BY org, id LIMIT 1), 0) AS letter,
			coalesce((SELECT wake_at FROM runs WHERE org = o.id AND wake_at IS NOT NULL AND owner IS NULL ORDER BY wake_at LIMIT 1), 0) AS wake_at,
			CASE WHEN ? THEN coalesce((SELECT min(id + 0) FROM runs WHERE org = o.id AND status = 1 AND owner IS NULL), 0) ELSE 0 END AS running
		FROM orgs o) SELECT * FROM ends WHERE letter + wake_at + running > 0`, running)
}
