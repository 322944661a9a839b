package store

import "database/sql"

// Revise records, in a shared store, that a part of a topic has changed. A
// topic's revisions commit in the order of their numbers, and none is used twice.
func (o *Ops) Revise(topic string, part, revision int64) {
	o.add(`INSERT INTO revisions (topic, part, revision) VALUES (?, ?, ?)
		ON CONFLICT (topic, part) DO UPDATE SET revision = excluded.revision`, topic, part, revision)
}

// LastRevision returns a topic's, or 0.
func (r *Reader) LastRevision(topic string) (int64, error) {
	return one(r, scanValue[int64], `SELECT coalesce(max(revision), 0) FROM revisions WHERE topic = ?`, topic)
}

// Revised returns the parts that have changed since a revision, and the last of their revisions.
func (r *Reader) Revised(topic string, since int64) (parts []int64, last int64, err error) {
	parts, err = all(r, func(rows *sql.Rows) (part int64, err error) {
		err = rows.Scan(&part, &last)
		return part, err
	}, `SELECT part, revision FROM revisions WHERE topic = ? AND revision > ? ORDER BY revision`, topic, since)
	return parts, last, err
}

// among ends a query with a condition that picks some orgs. No list picks all,
// and only a shared store takes one.
func among(query, column string, orgs []int64) (string, []any) {
	if orgs == nil {
		return query, nil
	}
	return query + ` WHERE ` + column + ` = ANY(?)`, []any{orgs}
}
