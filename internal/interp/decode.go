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

func decodeRecord(state []byte) (*runRecord, error) {
	if len(state) == 0 || state[0] != stateVersion {
		return nil, errors.New("the run's state has a format that this version of Weir does not know")
	}
	record := new(runRecord)
	if err := decoding.Unmarshal(state[1:], record); err != nil {
		return nil, fmt.Errorf("the run's state is damaged: %w", err)
	}
	if record.Root == nil || !record.holds(record.Context) || !record.holdsAll(record.Root) {
		return nil, errors.New("the run's state is damaged: a part of it is missing")
	}
	return record, nil
}

func (record *runRecord) holds(slots ...slot) bool {
	return !slices.ContainsFunc(slots, func(s slot) bool { return s < 0 || int(s) > len(record.Values)+1 })
}

func (record *runRecord) holdsAll(f *frameRecord) bool {
	return f != nil && record.holds(f.Docs[:]...) && record.holds(f.Results...) && record.holds(f.Events...) &&
		!slices.ContainsFunc(f.Kids, func(kid *frameRecord) bool { return !record.holdsAll(kid) })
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
