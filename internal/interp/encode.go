package interp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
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
}

func (f *Frame) docs() [4]**value.Doc { return [4]**value.Doc{&f.raw, &f.input, &f.output, &f.items} }

// Text in faults comes from users, and a fork may be as wide as a loop is long.
var decoding, _ = cbor.DecOptions{MaxNestedLevels: 1 << 15, MaxArrayElements: 1<<31 - 1, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// Encode returns the run's state.
func (r *Run) Encode(shelf Shelf) []byte {
	w := writer{shelf: shelf, slots: map[*value.Doc]slot{nil: 0, r.input: 1}}
	record := runRecord{runState: r.runState, Context: w.slot(r.context), Root: w.frame(r.root)}
	record.Values = w.values
	return appendCBOR([]byte{stateVersion}, &record)
}

func appendCBOR[T runRecord | Entry](dst []byte, record *T) []byte {
	buffer := bytes.NewBuffer(slices.Grow(dst, 256))
	if err := cbor.MarshalToBuffer(record, buffer); err != nil {
		panic(err) // these types always encode
	}
	return buffer.Bytes()
}

type writer struct {
	shelf  Shelf
	slots  map[*value.Doc]slot
	values []Ref
}

func (w *writer) slot(doc *value.Doc) slot {
	s, ok := w.slots[doc]
	if !ok {
		w.values = append(w.values, w.shelf.Put(doc))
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
	for _, kid := range f.kids {
		record.Kids = append(record.Kids, w.frame(kid))
	}
	return record
}

func decodeRecord(state []byte) (*runRecord, error) {
	if len(state) == 0 || state[0] != stateVersion {
		return nil, errors.New("the run's state has a format that this version of Weir does not know")
	}
	record := new(runRecord)
	if err := decoding.Unmarshal(state[1:], record); err != nil {
		return nil, fmt.Errorf("the run's state is damaged: %w", err)
	}
	return record, nil
}

// Decode restores a run, on which the caller then calls Resume or Retry.
func Decode(def *workflow.Definition, host Host, input *value.Doc, state []byte, shelf Shelf) (*Run, error) {
	record, err := decodeRecord(state)
	if err != nil {
		return nil, err
	}
	docs := []*value.Doc{nil, input}
	for _, ref := range record.Values {
		doc, err := shelf.Get(ref)
		if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	r := blank(def, host, input)
	r.runState, r.context = record.runState, docs[record.Context]
	r.root, err = record.Root.restore(def, docs)
	return r, err
}

func (record *frameRecord) restore(def *workflow.Definition, docs []*value.Doc) (*Frame, error) {
	f := &Frame{task: def.Tasks[record.Path], frameState: record.frameState}
	if f.task == nil {
		return nil, fmt.Errorf("the run's state names the task %s, which its definition lacks", record.Path)
	}
	if record.Jump != "" {
		f.jump = def.Tasks[record.Jump]
	}
	for i, doc := range f.docs() {
		*doc = docs[record.Docs[i]]
	}
	for _, s := range record.Results {
		f.results = append(f.results, docs[s])
	}
	for _, s := range record.Events {
		f.events = append(f.events, docs[s])
	}
	for _, kidRecord := range record.Kids {
		kid, err := kidRecord.restore(def, docs)
		if err != nil {
			return nil, err
		}
		f.adopt(kid)
	}
	return f, nil
}

// Resume makes a decoded run ready to go on. A call that was under way when it
// was stored has no known result, so it is made again.
func (r *Run) Resume(now time.Time) {
	r.setClock(now)
	r.root.walk(func(f *Frame) {
		if f.Phase == calling {
			r.record(f, Interrupted, nil)
			f.Phase, f.Deadline = ready, 0
		}
	})
	r.rebuild()
}

// rebuild derives from the tree what is not stored.
func (r *Run) rebuild() {
	r.root.walk(func(f *Frame) {
		switch {
		case f.Phase == ready:
			r.ready.PushBack(f)
		case r.Aside && len(f.kids) > 0:
		case f.Phase == listening:
			r.await(f)
			f.feed.stale = true
			r.schedule(f)
		case f.Phase == parked && f.HasEffect():
			r.await(f)
		case f.Phase <= failing && len(f.kids) == 0, f.Phase == running && f.results != nil:
			r.schedule(f)
		}
	})
}

// AppendHistory adds entries to an encoded history.
func AppendHistory(history []byte, entries []Entry, shelf Shelf) []byte {
	for i := range entries {
		entry := &entries[i]
		if entry.Output != nil {
			entry.Stored = shelf.Keep(entry.Output)
		}
		history = appendCBOR(history, entry)
	}
	return history
}

// DecodeHistory returns the entries of an encoded history, without their outputs.
func DecodeHistory(history []byte) (entries []Entry, err error) {
	for len(history) > 0 {
		var entry Entry
		if history, err = decoding.UnmarshalFirst(history, &entry); err != nil {
			return nil, fmt.Errorf("the run's history is damaged: %w", err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// An Open is an attempt that has started and not ended.
type Open struct {
	Entry
	// For is what a waiting attempt waits for: time, retry, event, approval or child.
	For   string
	Until time.Time
}

// UnderWay returns the open attempts of an encoded state.
func UnderWay(state []byte) (open []Open, err error) {
	record, err := decodeRecord(state)
	if err != nil {
		return nil, err
	}
	for frames := []*frameRecord{record.Root}; len(frames) > 0; frames = append(frames[1:], frames[0].Kids...) {
		if f := frames[0]; f.Visit != 0 {
			o := Open{Entry{Visit: f.Visit, Path: f.Path, Retried: f.Retried, Status: Running, Start: f.StartedAt, Child: f.Child}, f.waitsFor(), f.WakeAt.time()}
			if o.For != "" {
				o.Status = Waiting
			}
			open = append(open, o)
		}
	}
	return open, nil
}

func (f *frameState) waitsFor() string {
	switch {
	case f.Phase < parked:
		return ""
	case f.Listen != nil:
		return "event"
	case f.Approval != nil:
		return "approval"
	case f.Child != 0:
		return "child"
	case f.Try != nil:
		return "retry"
	}
	return "time"
}
