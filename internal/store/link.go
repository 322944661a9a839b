package store

import "time"

// InsertLink stores a sign-in link, and forgets those that expired long enough
// ago for every node's clock to agree.
func (o *Ops) InsertLink(code, sealed []byte, now, expires time.Time) {
	stale := now.Add(-time.Hour).UnixMicro()
	o.add(`DELETE FROM links WHERE expires_at < ?`, stale)
	o.add(`DELETE FROM spent_links WHERE expires_at < ?`, stale)
	o.add(`INSERT INTO links (code, sealed, expires_at) VALUES (?, ?, ?)`, code, sealed, expires.UnixMicro())
}

// Link returns what a link holds, or ErrNotFound once it is spent or has expired.
func (r *Reader) Link(code []byte, now time.Time) ([]byte, error) {
	return one(r, scanValue[[]byte], `SELECT sealed FROM links WHERE code = ? AND expires_at > ?`, code, now.UnixMicro())
}

// SpendLink ends a link. Of two commits that spend the same one, the second fails.
func (o *Ops) SpendLink(code []byte, now time.Time) {
	o.add(`INSERT INTO spent_links (code, expires_at) VALUES (?, ?)`, code, now.UnixMicro())
	o.add(`DELETE FROM links WHERE code = ?`, code)
}
