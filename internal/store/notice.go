package store

// PostNotice tells the steward what the commit that it is part of has done to the limits.
func (o *Ops) PostNotice(facts []byte) { o.add(`INSERT INTO notices (facts) VALUES (?)`, facts) }

// TakeNotices removes all that have been committed, and returns them. Of two
// about one run, the second was written after the first was committed, so they come in order.
func (r *Reader) TakeNotices() ([][]byte, error) {
	return all(r, scanValue[[]byte], `WITH taken AS (DELETE FROM notices RETURNING id, facts) SELECT facts FROM taken ORDER BY id`)
}
