package store

import (
	"database/sql"
	"iter"
)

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

// Workflows yields every version, oldest first.
func (r *Reader) Workflows() iter.Seq2[*Workflow, error] {
	return each(r, func(rows *sql.Rows) (*Workflow, error) {
		w := new(Workflow)
		return w, rows.Scan(&w.ID, &w.Org, &w.Family, &w.Name, &w.Version, &w.Source, &w.CreatedAt)
	}, `SELECT id, org, family, name, version, source, created_at FROM workflows ORDER BY id`)
}
