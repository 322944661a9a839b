package store

import "database/sql"

// A Deferral is the work item of one request that was answered before its runs had moved.
type Deferral struct {
	ID, Org, At int64
	// Events counts what the request brought. A hook's payload and an answer are one each, and have no FirstEvent.
	Events, FirstEvent int64
	Started, FirstRun  int64
	// Answered is the run that an answer is for, or 0.
	Answered int64

	// The rest is found by reading.
	Woken int64
	// Unread says that letters as old as its own are still in the inbox.
	Unread bool
	// Lane is that of its last run that has not started, or empty.
	Lane string
}

// Defer stores a work item. It must follow the events and the letters that it is for.
func (o *Ops) Defer(d Deferral) {
	o.Order(d.Org)
	o.add(`INSERT INTO deferrals (org, at, events, first_event, started, first_run, answered, woken, last_letter) VALUES (?, ?, ?, ?, ?, ?, ?,
		(SELECT count(DISTINCT run) FROM event_runs WHERE event >= ? AND event < ? AND outcome = ?) + ?, (SELECT coalesce(max(id), 0) FROM inbox))`,
		d.Org, d.At, d.Events, d.FirstEvent, d.Started, d.FirstRun, d.Answered, d.FirstEvent, d.FirstEvent+d.Events, int64(Offered), min(d.Answered, 1))
}

// DeleteDeferrals removes an org's work items from one number to another.
func (o *Ops) DeleteDeferrals(org, first, last int64) {
	o.add(`DELETE FROM deferrals WHERE org = ? AND id BETWEEN ? AND ?`, org, first, last)
}

// Deferrals returns an org's oldest work items.
func (r *Reader) Deferrals(org int64, most int) ([]Deferral, error) {
	return all(r, func(rows *sql.Rows) (d Deferral, err error) {
		err = rows.Scan(&d.ID, &d.Org, &d.At, &d.Events, &d.FirstEvent, &d.Started, &d.FirstRun, &d.Answered, &d.Woken, &d.Unread, &d.Lane)
		return d, err
	}, `SELECT id, org, at, events, first_event, started, first_run, answered, woken,
		woken > 0 AND EXISTS (SELECT 1 FROM inbox WHERE org = d.org AND id <= d.last_letter),
		coalesce((SELECT lane FROM runs WHERE id >= d.first_run AND id < d.first_run + d.started AND lane IS NOT NULL ORDER BY id DESC LIMIT 1), '')
		FROM deferrals d WHERE org = ? ORDER BY id LIMIT ?`, org, int64(most))
}

// Undecided returns the runs that have not taken an event of a work item, and may yet:
// those at work and, while its letters are unread, those that wait.
func (r *Reader) Undecided(d Deferral) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT DISTINCT run FROM event_runs CROSS JOIN runs
		WHERE runs.id = run AND event >= ? AND event < ? AND outcome = ? AND (status = ? OR ? AND status = ?)`,
		d.FirstEvent, d.FirstEvent+d.Events, int64(Offered), int64(Running), d.Unread, int64(Waiting))
}

// DeferredTotals returns for each org with work items the sum of their Events and the earliest At.
func (r *Reader) DeferredTotals() ([]Deferral, error) {
	return all(r, func(rows *sql.Rows) (d Deferral, err error) {
		err = rows.Scan(&d.Org, &d.Events, &d.At)
		return d, err
	}, `SELECT org, sum(events), min(at) FROM deferrals GROUP BY org`)
}

// A DeferredAnswer is an answer to an approval that waits for its run, or has a Refusal.
type DeferredAnswer struct {
	ID, Run, Visit int64
	Answer         []byte
	Refusal        string
}

// DeferAnswer stores an answer behind those that its run already has. It belongs in a
// commit with Defer, which orders it.
func (o *Ops) DeferAnswer(run, visit int64, answer []byte) {
	o.add(`INSERT INTO deferred_answers (run, visit, answer, refusal) VALUES (?, ?, ?, '')`, run, visit, answer)
}

// DeleteAnswer removes an answer that its run has taken.
func (o *Ops) DeleteAnswer(id int64) { o.add(`DELETE FROM deferred_answers WHERE id = ?`, id) }

// RefuseAnswer records why a run did not take an answer.
func (o *Ops) RefuseAnswer(id int64, refusal string) {
	o.add(`UPDATE deferred_answers SET refusal = ? WHERE id = ?`, refusal, id)
}

// DeferredAnswers returns a run's answers after a number, oldest first.
func (r *Reader) DeferredAnswers(run, after int64) ([]DeferredAnswer, error) {
	return all(r, func(rows *sql.Rows) (a DeferredAnswer, err error) {
		err = rows.Scan(&a.ID, &a.Run, &a.Visit, &a.Answer, &a.Refusal)
		return a, err
	}, `SELECT id, run, visit, answer, refusal FROM deferred_answers WHERE run = ? AND id > ? ORDER BY id`, run, after)
}
