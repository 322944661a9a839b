package sqlite

// shrinkStep is how many pages are given back between two commits.
const shrinkStep = "128"

// Tidy first prunes the spans, and then shrinks the file.
func (f *file) Tidy() (more bool, err error) {
	if f.closed {
		return false, errClosed
	}
	if !f.shrinking {
		if more, err = f.pruneSpans(); more || err != nil {
			return more, err
		}
	}
	f.shrinking, err = f.shrink()
	return f.shrinking, err
}

// shrink gives back a little of the free space, by moving pages from the file's
// end. Some is left, since new runs would take it again at once.
func (f *file) shrink() (more bool, err error) {
	free, err := f.number("PRAGMA freelist_count")
	if err != nil {
		return false, err
	}
	pages, err := f.number("PRAGMA page_count")
	if err != nil {
		return false, err
	}
	if free > max(256, pages/20) {
		return true, f.Transact(func() error { return f.exec("PRAGMA incremental_vacuum(" + shrinkStep + ")") })
	}
	if f.shrinking { // the file is cut at a checkpoint, which a quiet store might not come to for days
		f.beginCheckpoint()
	}
	return false, nil
}
