package store

import "database/sql"

// A Letter is a message to a run. It is written in the commit that causes it
// and deleted in the commit that shows its effect.
type Letter struct {
	ID, Run int64
	Data    []byte
	Standing
}

// PostLetter sends a letter.
func (o *Ops) PostLetter(org, run int64, data []byte) {
	o.Order(org)
	o.add(`INSERT INTO inbox (org, run, letter) VALUES (?, ?, ?)`, org, run, data)
}

// PostToWaiting sends a letter to each of an org's waiting runs.
func (o *Ops) PostToWaiting(org int64, data []byte) {
	o.Order(org)
	o.add(`INSERT INTO inbox (org, run, letter) SELECT org, id, ? FROM runs WHERE org = ? AND status = ?`, data, org, int64(Waiting))
}

// DeleteLetter removes a letter that has been acted on.
func (o *Ops) DeleteLetter(id int64) { o.add(`DELETE FROM inbox WHERE id = ?`, id) }

// Letters returns an org's oldest letters after a number, if asked with the status and the owner of each one's run.
func (r *Reader) Letters(org, after int64, most int, standing bool) ([]Letter, error) {
	of := func(string) string { return "0" }
	if standing {
		of = func(column string) string { return `coalesce((SELECT ` + column + ` FROM runs WHERE id = run), 0)` }
	}
	return all(r, scanLetter, `SELECT id, run, letter, `+of("status")+`, `+of("owner")+` FROM inbox WHERE org = ? AND id > ? ORDER BY id LIMIT ?`, org, after, int64(most))
}

func scanLetter(rows *sql.Rows) (l Letter, err error) {
	err = rows.Scan(&l.ID, &l.Run, &l.Data, (*int64)(&l.Status), &l.Owner)
	return l, err
}
