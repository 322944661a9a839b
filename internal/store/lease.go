package store

// Leases counts those of some nodes that have not been cleared up after. It is for a shared store.
func (r *Reader) Leases(nodes []int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT count(*) FROM nodes WHERE id = ANY(?)`, nodes)
}
