package interp

import (
	"bytes"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/weir/weir/internal/value"
)

// stateVersion is the first byte of an encoded state. The rest is CBOR with
// numbered keys, so adding a field needs no new version.
const stateVersion = 1

// Inline is the size up to which a value is stored in the record that holds it.
const Inline = 1024

// A Ref is a stored value: the value itself, or where a Shelf put it.
type Ref []byte

// A Shelf stores a run's values, each large one only once.
type Shelf interface {
	// Put stores a value for as long as the run's state holds it.
	Put(*value.Doc) Ref
	// Hold is Put for bytes that are stored apart however few they are, and need not be JSON.
	Hold(*value.Doc) Ref
	// Keep stores a value for as long as the run is kept.
	Keep(*value.Doc) Ref
	Get(Ref) (*value.Doc, error)
}

// A slot is a value's place in a record's Values, from 2 on; 0 is no value and
// 1 is the run's input, which is stored beside the state.
type slot int

type runRecord struct {
	runState
	Values  []Ref        `cbor:"40,keyasint,omitempty"`
	Context slot         `cbor:"41,keyasint,omitempty"`
	Root    *frameRecord `cbor:"42,keyasint"`
}

type frameRecord struct {
	frameState
	Path    string         `cbor:"40,keyasint,omitempty"`
	Jump    string         `cbor:"41,keyasint,omitempty"`
	Docs    [4]slot        `cbor:"42,keyasint"`
	Results []slot         `cbor:"43,keyasint,omitempty"`
	Events  []slot         `cbor:"44,keyasint,omitempty"`
	Kids    []*frameRecord `cbor:"45,keyasint,omitempty"`
	// Pages stand in for Kids. Each is a pageRecord of Span slots.
	Pages []Ref `cbor:"46,keyasint,omitempty"`
	Span  int   `cbor:"47,keyasint,omitempty"`
}

// A pageRecord has Values of its own, so that it stays right whatever happens outside it.
type pageRecord struct {
	Values []Ref          `cbor:"1,keyasint,omitempty"`
	Kids   []*frameRecord `cbor:"2,keyasint"`
}

func (f *Frame) docs() [4]**value.Doc { return [4]**value.Doc{&f.raw, &f.input, &f.output, &f.items} }

// Encode returns the run's state.
func (r *Run) Encode(shelf Shelf) []byte {
	w := writer{shelf: shelf, input: r.input, slots: firstSlots(r.input)}
	record := runRecord{runState: r.runState, Context: w.slot(r.context), Root: w.frame(r.root)}
	record.Values = w.values
	return appendCBOR([]byte{stateVersion}, &record)
}

func appendCBOR[T runRecord | pageRecord | Entry](dst []byte, record *T) []byte {
	buffer := bytes.NewBuffer(slices.Grow(dst, 256))
	if err := cbor.MarshalToBuffer(record, buffer); err != nil {
		panic(err) // these types always encode
	}
	return buffer.Bytes()
}

// A writer makes one record: the state, or a page.
type writer struct {
	shelf  Shelf
	input  *value.Doc
	slots  map[*value.Doc]slot
	values []Ref
	inPage bool
	held   []holding
}

func firstSlots(input *value.Doc) map[*value.Doc]slot { return map[*value.Doc]slot{nil: 0, input: 1} }

func (w *writer) slot(doc *value.Doc) slot {
	s, ok := w.slots[doc]
	if !ok {
		ref := w.shelf.Put(doc)
		if w.values = append(w.values, ref); w.inPage && doc.Length() > Inline {
			w.held = append(w.held, holding{doc, ref})
		}
		s = slot(len(w.values) + 1)
		w.slots[doc] = s
	}
	return s
}

func (w *writer) pile(p pile) (slots []slot) {
	for _, chunk := range p {
		slots = append(slots, w.slot(chunk))
	}
	return slots
}

func (w *writer) frame(f *Frame) *frameRecord {
	record := &frameRecord{frameState: f.frameState, Path: f.task.Path, Results: w.pile(f.results), Events: w.pile(f.events)}
	if f.jump != nil {
		record.Jump = f.jump.Path
	}
	for i, doc := range f.docs() {
		record.Docs[i] = w.slot(*doc)
	}
	if !f.paged() {
		record.Kids = w.frames(f.kids)
		return record
	}
	record.Span, record.Pages = f.span, make([]Ref, len(f.pages))
	for i, p := range f.pages {
		record.Pages[i] = w.page(p)
	}
	return record
}

func (w *writer) frames(frames []*Frame) (records []*frameRecord) {
	for _, f := range frames {
		records = append(records, w.frame(f))
	}
	return records
}

func (w *writer) page(p *page) Ref {
	// The shelf lets go of what it is not given again, and a value gets a new Ref when history keeps it.
	if p.stored == nil || slices.ContainsFunc(p.held, func(h holding) bool { return !bytes.Equal(w.shelf.Hold(h.doc), h.ref) }) {
		inner := writer{shelf: w.shelf, input: w.input, slots: firstSlots(w.input), inPage: true}
		record := pageRecord{Kids: inner.frames(p.kids)}
		record.Values = inner.values
		p.stored, p.held = value.Trusted(appendCBOR(nil, &record)), inner.held
	}
	ref := w.shelf.Hold(p.stored)
	if w.inPage {
		w.held = append(append(w.held, p.held...), holding{p.stored, ref})
	}
	return ref
}
