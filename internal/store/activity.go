package store

import (
	"database/sql"
	"time"
)

// Activity is the work of all nodes and orgs, as it was at one moment.
type Activity struct {
	// Started counts the runs that are at work or due to be, up to a bound for each org.
	Started int64
	// Queued says that runs, tasks, letters or events wait for their turn.
	Queued bool
}

// Activity is for a shared store.
func (r *Reader) Activity(now time.Time) (Activity, error) {
	return one(r, func(rows *sql.Rows) (a Activity, err error) {
		err = rows.Scan(&a.Started, &a.Queued)
		return a, err
	}, `SELECT CAST(coalesce(sum(
			(SELECT count(*) FROM (SELECT 1 FROM runs WHERE org = o.id AND status = 1 LIMIT 10000) AS running) +
			(SELECT count(*) FROM (SELECT status FROM runs WHERE org = o.id AND wake_at IS NOT NULL AND wake_at <= ? LIMIT 10000) AS due WHERE status + 0 <> 0)
		), 0) AS bigint),
		coalesce(bool_or(EXISTS (SELECT 1 FROM runs WHERE org = o.id AND status = 0) OR EXISTS (SELECT 1 FROM inbox WHERE org = o.id) OR
			EXISTS (SELECT 1 FROM deferrals WHERE org = o.id)), false) OR EXISTS (SELECT 1 FROM waiters) OR EXISTS (SELECT 1 FROM staged)
		FROM orgs o WHERE NOT deleted`, now.UnixMicro())
}
