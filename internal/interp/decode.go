package interp

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// Text in faults comes from users, and a fork may be as wide as a loop is long.
var decoding, _ = cbor.DecOptions{MaxNestedLevels: 1 << 15, MaxArrayElements: 1<<31 - 1, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

var errPartMissing = errors.New("the run's state is damaged: a part of it is missing")

func decodeRecord(state []byte) (*runRecord, error) {
	if len(state) == 0 || state[0] != stateVersion {
		return nil, errors.New("the run's state has a format that this version of Weir does not know")
	}
	record := new(runRecord)
	if err := decoding.Unmarshal(state[1:], record); err != nil {
		return nil, fmt.Errorf("the run's state is damaged: %w", err)
	}
	if !within(record.Values, record.Context) || !whole(record.Values, record.Root) {
		return nil, errPartMissing
	}
	return record, nil
}

func decodePage(ref Ref, shelf Shelf) (*value.Doc, *pageRecord, error) {
	doc, err := shelf.Get(ref)
	if err != nil {
		return nil, nil, err
	}
	record := new(pageRecord)
	if err := decoding.Unmarshal(doc.Encoded(), record); err != nil {
		return nil, nil, fmt.Errorf("the run's state is damaged: %w", err)
	}
	if len(record.Kids) == 0 || !whole(record.Values, record.Kids...) {
		return nil, nil, errPartMissing
	}
	return doc, record, nil
}

func within(values []Ref, slots ...slot) bool {
	return !slices.ContainsFunc(slots, func(s slot) bool { return s < 0 || int(s) > len(values)+1 })
}

func whole(values []Ref, frames ...*frameRecord) bool {
	return !slices.ContainsFunc(frames, func(f *frameRecord) bool {
		return f == nil || f.Pages != nil && f.Span < 1 ||
			!within(values, f.Docs[:]...) || !within(values, f.Results...) || !within(values, f.Events...) || !whole(values, f.Kids...)
	})
}

// Decode restores a run, on which the caller then calls Resume or Retry.
func Decode(def *workflow.Definition, host Host, input *value.Doc, state []byte, shelf Shelf) (*Run, error) {
	record, err := decodeRecord(state)
	if err != nil {
		return nil, err
	}
	d := reader{def: def, shelf: shelf}
	if err := d.open(input, record.Values); err != nil {
		return nil, err
	}
	r := blank(def, host, input)
	r.runState, r.context = record.runState, d.docs[record.Context]
	r.root, err = d.frame(record.Root)
	return r, err
}

// A reader is the inverse of a writer.
type reader struct {
	def   *workflow.Definition
	shelf Shelf
	docs  []*value.Doc // by slot
	held  []holding
}

func (d *reader) open(input *value.Doc, values []Ref) error {
	d.docs = []*value.Doc{nil, input}
	for _, ref := range values {
		doc, err := d.shelf.Get(ref)
		if err != nil {
			return err
		}
		if d.docs = append(d.docs, doc); doc.Length() > Inline {
			d.held = append(d.held, holding{doc, ref})
		}
	}
	return nil
}

func (d *reader) frame(record *frameRecord) (*Frame, error) {
	f := &Frame{task: d.def.Tasks[record.Path], frameState: record.frameState, span: record.Span}
	if f.task == nil {
		return nil, fmt.Errorf("the run's state names the task %s, which its definition lacks", record.Path)
	}
	if record.Jump != "" {
		f.jump = d.def.Tasks[record.Jump]
	}
	for i, doc := range f.docs() {
		*doc = d.docs[record.Docs[i]]
	}
	for _, s := range record.Results {
		f.results = append(f.results, d.docs[s])
	}
	for _, s := range record.Events {
		f.events = append(f.events, d.docs[s])
	}
	for _, ref := range record.Pages {
		if err := d.page(f, ref); err != nil {
			return nil, err
		}
	}
	return f, d.kids(f, record.Kids)
}

func (d *reader) kids(f *Frame, records []*frameRecord) error {
	for _, record := range records {
		kid, err := d.frame(record)
		if err != nil {
			return err
		}
		f.adopt(kid)
	}
	return nil
}

// page leaves it as stored, so that a run which is loaded for one result rewrites no other page.
func (d *reader) page(f *Frame, ref Ref) error {
	doc, record, err := decodePage(ref, d.shelf)
	if err != nil {
		return err
	}
	p := &page{number: record.Kids[0].Slot / f.span}
	f.pages = append(f.pages, p)
	inner := reader{def: d.def, shelf: d.shelf}
	if err = inner.open(d.docs[1], record.Values); err == nil {
		err = inner.kids(f, record.Kids)
	}
	p.stored, p.held = doc, inner.held
	d.held = append(append(d.held, p.held...), holding{doc, ref})
	return err
}
