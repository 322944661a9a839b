package interp

import (
	"bytes"
	"testing"
)

// PageEverything puts each child into a page of its own, until the test ends.
func PageEverything(t *testing.T) {
	usual := wide
	wide = 0
	t.Cleanup(func() { wide = usual })
}

// StalePage names a task in a page that remembers something which is no longer so.
func (r *Run) StalePage(shelf Shelf) (path string) {
	r.root.walk(func(f *Frame) {
		for _, p := range f.pages {
			stored, settled := p.stored, p.settled
			if stored != nil {
				p.stored = nil
				(&writer{shelf: shelf, input: r.input}).page(p)
				if !bytes.Equal(stored.Encoded(), p.stored.Encoded()) {
					path = p.kids[0].task.Path
				}
				p.stored = stored
			}
			if settled && r.outcome == nil && (r.settleAll(p.kids) != p.prospect || !p.settled) {
				path = p.kids[0].task.Path
			}
		}
	})
	return path
}
