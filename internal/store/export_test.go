package store

// Claim deletes every fact through a reader, and returns their names.
func Claim(r *Reader) ([]string, error) {
	return all(r, scanValue[string], `DELETE FROM facts WHERE name <> ? RETURNING name`, "")
}
