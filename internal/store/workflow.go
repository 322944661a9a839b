package store

import "database/sql"

// A Workflow is one stored version of a definition.
type Workflow struct {
	ID, Org, Family int64
	Name, Version   string // the name is namespace/name
	Source          []byte
	CreatedAt       int64
}

// InsertWorkflow stores a version.
func (o *Ops) InsertWorkflow(w *Workflow) {
	o.add(`INSERT INTO workflows (id, org, family, name, version, source, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		w.ID, w.Org, w.Family, w.Name, w.Version, w.Source, w.CreatedAt)
}

// Workflows returns the versions numbered above an id, oldest first.
func (r *Reader) Workflows(above int64) ([]*Workflow, error) {
	return all(r, func(rows *sql.Rows) (*Workflow, error) {
		w := new(Workflow)
		return w, rows.Scan(&w.ID, &w.Org, &w.Family, &w.Name, &w.Version, &w.Source, &w.CreatedAt)
	}, `SELECT id, org, family, name, version, source, created_at FROM workflows WHERE id > ? ORDER BY id`, above)
}
