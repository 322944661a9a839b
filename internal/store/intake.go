package store

import (
	"cmp"
	"database/sql"

	"github.com/fxamacker/cbor/v2"
)

// A StartKey remembers what an Idempotency-Key started.
type StartKey struct {
	Family int64
	Key    string
	// Digest is a hash of the request, to tell a repeat from a key used again.
	Digest   []byte
	FirstRun int64
}

// PutStartKey stores a key.
func (o *Ops) PutStartKey(k StartKey) {
	o.add(`INSERT INTO start_keys (family, key, digest, first_run) VALUES (?, ?, ?, ?)`, k.Family, k.Key, k.Digest, k.FirstRun)
}

// StartKey returns a key, or ErrNotFound.
func (r *Reader) StartKey(family int64, key string) (StartKey, error) {
	return one(r, func(rows *sql.Rows) (StartKey, error) {
		k := StartKey{Family: family, Key: key}
		err := rows.Scan(&k.Digest, &k.FirstRun)
		return k, err
	}, `SELECT digest, first_run FROM start_keys WHERE family = ? AND key = ?`, family, key)
}

// Stage stores pending runs as one record, which is much quicker than a row for
// each. A batch is accepted by staging all its slices in one short commit, and
// then unstaged slice by slice between other work.
func (o *Ops) Stage(runs []*Run) {
	data, err := cbor.Marshal(runs)
	if err != nil {
		panic(err) // this type always encodes
	}
	o.add(`INSERT INTO staged (first_run, runs) VALUES (?, ?)`, runs[0].ID, data)
}

// Unstage turns a staged slice into rows.
func (o *Ops) Unstage(runs []*Run) {
	for _, r := range runs {
		o.InsertRun(r)
	}
	o.add(`DELETE FROM staged WHERE first_run = ?`, runs[0].ID)
}

// Staged returns the slices that a process left staged when it stopped.
func (r *Reader) Staged() ([][]*Run, error) {
	return all(r, func(rows *sql.Rows) (runs []*Run, err error) {
		var data []byte
		if err = rows.Scan(&data); err == nil {
			err = cbor.Unmarshal(data, &runs)
		}
		for _, run := range runs {
			run.Lane = cmp.Or(run.Lane, run.Source) // format 4 had no other lanes
		}
		return runs, err
	}, `SELECT runs FROM staged ORDER BY first_run`)
}
