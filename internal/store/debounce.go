package store

import "database/sql"

// A Burst is the runs of one debounce key that have come close together.
type Burst struct {
	Org, Family int64
	Key         string
	// Run is the newest, which stands for them all.
	Run        int64
	Since, Due int64
	// Merged lists the runs before it whose inputs it will get, and Size adds up those inputs.
	Merged []byte
	Size   int64
	// Priority is the highest among its runs.
	Priority int64
}

// PutBurst stores a burst.
func (o *Ops) PutBurst(b *Burst) {
	o.add(`INSERT INTO bursts (family, key, org, run, since, due, size, priority, merged) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (family, key)
		DO UPDATE SET run = excluded.run, since = excluded.since, due = excluded.due, size = excluded.size, priority = excluded.priority, merged = excluded.merged`,
		b.Family, b.Key, b.Org, b.Run, b.Since, b.Due, b.Size, b.Priority, b.Merged)
}

// DeleteBurst removes a key's burst, if a run still stands for it.
func (o *Ops) DeleteBurst(family int64, key string, run int64) {
	o.add(`DELETE FROM bursts WHERE family = ? AND key = ? AND run = ?`, family, key, run)
}

const selectBurst = `SELECT org, family, key, run, since, due, size, priority, merged FROM bursts `

func scanBurst(rows *sql.Rows) (*Burst, error) {
	b := new(Burst)
	return b, rows.Scan(&b.Org, &b.Family, &b.Key, &b.Run, &b.Since, &b.Due, &b.Size, &b.Priority, &b.Merged)
}

// Burst returns that of a key, or ErrNotFound.
func (r *Reader) Burst(family int64, key string) (*Burst, error) {
	return one(r, scanBurst, selectBurst+`WHERE family = ? AND key = ?`, family, key)
}

// Bursts returns those of an org that are due first.
func (r *Reader) Bursts(org, most int64) ([]*Burst, error) {
	return all(r, scanBurst, selectBurst+`WHERE org = ? ORDER BY due LIMIT ?`, org, most)
}
