package store

import "database/sql"

// PutBlob stores a large value of a run.
func (o *Ops) PutBlob(run, n int64, data []byte) {
	o.add(`INSERT INTO blobs (run, n, data) VALUES (?, ?, ?)`, run, n, data)
}

// DeleteBlob removes a value that the run no longer holds.
func (o *Ops) DeleteBlob(run, n int64) { o.add(`DELETE FROM blobs WHERE run = ? AND n = ?`, run, n) }

// Blob returns a large value.
func (r *Reader) Blob(run, n int64) ([]byte, error) {
	return one(r, scanValue[[]byte], `SELECT data FROM blobs WHERE run = ? AND n = ?`, run, n)
}

// A Record is one numbered piece of a run's history.
type Record struct {
	N    int64
	Data []byte
}

// PutHistory stores a full piece of a run's history.
func (o *Ops) PutHistory(run int64, record Record) {
	o.add(`INSERT INTO history (run, n, data) VALUES (?, ?, ?)`, run, record.N, record.Data)
}

// History returns the first pieces of a run's history after one number, up to another.
func (r *Reader) History(run, after, upTo int64, most int) ([]Record, error) {
	return all(r, func(rows *sql.Rows) (record Record, err error) {
		err = rows.Scan(&record.N, &record.Data)
		return record, err
	}, `SELECT n, data FROM history WHERE run = ? AND n > ? AND n <= ? ORDER BY n LIMIT ?`, run, after, upTo, int64(most))
}
