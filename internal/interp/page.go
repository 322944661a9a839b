package interp

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

// wide is how many children a frame may have before they are kept in pages.
var wide = 32

// A page is some children of a wide loop or fork. It is stored apart from the
// state, and remembers how it was last stored and settled. So one result among
// ten thousand branches costs a page and the list of pages, not the whole tree.
type page struct {
	number int // its children's Slot, divided by their parent's span
	kids   []*Frame

	stored *value.Doc // nil once a frame under it has changed
	held   []holding  // what stored refers to, at any depth

	settled bool
	prospect
}

// A holding is a value or a page that is stored apart, with the Ref that it was given.
type holding struct {
	doc *value.Doc
	ref Ref
}

// Touch says that the frame is about to change. A caller needs it only to change
// a Request that no method of the run has just dealt with.
func (f *Frame) Touch() {
	for ; f != nil; f = f.parent {
		if p := f.page; p != nil {
			p.stored, p.settled = nil, false
		}
	}
}

// paged reports whether f's children are in pages, and puts them there if they have become many.
func (f *Frame) paged() bool {
	if f.pages == nil && len(f.kids) > wide {
		// A child weighs far more than a page's entry in the list.
		f.span = max(wide/2, int(math.Sqrt(float64(len(f.kids))))/4, 1)
		for _, kid := range f.kids {
			f.file(kid)
		}
	}
	return f.pages != nil
}

func (f *Frame) findPage(number int) (int, bool) {
	return slices.BinarySearchFunc(f.pages, number, func(p *page, number int) int { return cmp.Compare(p.number, number) })
}

// file goes by the child's Slot, so that all the tasks of one item use one page.
func (f *Frame) file(kid *Frame) {
	i, found := f.findPage(kid.Slot / f.span)
	if !found {
		f.pages = slices.Insert(f.pages, i, &page{number: kid.Slot / f.span})
	}
	kid.page = f.pages[i]
	kid.page.kids = append(kid.page.kids, kid)
	kid.Touch()
}

func (f *Frame) unfile(kid *Frame) {
	kid.Touch()
	p := kid.page
	if p.kids = slices.DeleteFunc(p.kids, func(other *Frame) bool { return other == kid }); len(p.kids) > 0 {
		return
	}
	i, _ := f.findPage(p.number)
	if f.pages = slices.Delete(f.pages, i, i+1); len(f.pages) == 0 {
		f.pages = nil
	}
}
