package interp

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// A run's history keeps this many bytes of outputs, and after that only their
// sizes. It stops at MaxEntries, so that an endless loop cannot fill the disk.
const (
	MaxKeptOutputs = 150 << 20
	MaxEntries     = 2_000_000
)

// Status is the state of an attempt. The numbers are a stored format.
type Status uint8

// The states of an attempt.
const (
	Completed Status = iota
	Faulted
	Cancelled
	Interrupted // the process stopped during the call, which is made again
	Running
	Waiting
)

func (s Status) String() string {
	return [...]string{"completed", "faulted", "cancelled", "interrupted", "running", "waiting"}[s]
}

// An Entry is one attempt at one task. The cbor keys are a stored format.
type Entry struct {
	// Visit orders the entries by their start.
	Visit      uint64       `cbor:"1,keyasint"`
	Path       string       `cbor:"2,keyasint"`
	Retried    int          `cbor:"3,keyasint,omitempty"`
	Status     Status       `cbor:"4,keyasint,omitempty"`
	Start      instant      `cbor:"5,keyasint"`
	Length     instant      `cbor:"6,keyasint,omitempty"`
	Fault      *fault.Fault `cbor:"7,keyasint,omitempty"`
	Child      int64        `cbor:"8,keyasint,omitempty"`
	OutputSize int          `cbor:"9,keyasint,omitempty"` // set where the output was not kept
	// Waited is for how long before its start the limit HeldBy held it.
	Waited     instant `cbor:"11,keyasint,omitempty"`
	HeldBy     string  `cbor:"12,keyasint,omitempty"`
	PushedBack int     `cbor:"13,keyasint,omitempty"`
	// Stored is where the output is, in an entry that has been encoded.
	Stored Ref        `cbor:"10,keyasint,omitempty"`
	Output *value.Doc `cbor:"-"`
	// Within is the visit of the task around it, or 0. It is not stored.
	Within uint64 `cbor:"-"`
}

// StartedAt is when the attempt started.
func (e *Entry) StartedAt() time.Time { return e.Start.time() }

// ReadyAt is when a limit began to hold it, or zero if none did.
func (e *Entry) ReadyAt() time.Time {
	if e.HeldBy == "" {
		return time.Time{}
	}
	return (e.Start - e.Waited).time()
}

// EndedAt is when it ended, or zero.
func (e *Entry) EndedAt() time.Time {
	if e.Status >= Running {
		return time.Time{}
	}
	return (e.Start + e.Length).time()
}

func (f *Frame) entry(status Status) Entry {
	return Entry{Visit: f.Visit, Path: f.task.Path, Retried: f.Retried, Status: status, Start: f.StartedAt, Child: f.Child}
}

func (f *frameState) explain(entry *Entry) {
	if entry.PushedBack = f.PushedBack; f.HeldBy != "" {
		entry.HeldBy, entry.Waited = f.HeldBy, f.StartedAt-f.ReadyAt
	}
}

// record closes f's entry. A task that failed before it started gets one too.
func (r *Run) record(f *Frame, status Status, cause *fault.Fault) {
	if f == r.root || f.Phase == after || r.scenery(f) {
		return
	}
	if f.Visit == 0 {
		r.Visits++
		f.Visit, f.StartedAt, f.EndedAt = r.Visits, r.now, 0
	}
	entry := f.entry(status)
	f.explain(&entry)
	entry.Length, entry.Fault = cmp.Or(f.EndedAt, r.now)-f.StartedAt, cause
	for outer := f.parent; outer != nil && entry.Within == 0; outer = outer.parent {
		entry.Within = outer.Visit
	}
	f.Visit, f.ReadyAt, f.HeldBy = 0, 0, ""
	if entry.Visit > MaxEntries {
		return
	}
	if status == Completed {
		r.keep(&entry, f.output)
	}
	if r.history == nil && !f.HasEffect() { // such tasks come many to a commit
		r.history = make([]Entry, 0, min(r.def.Leaves, 16))
	}
	r.history = append(r.history, entry)
}

func (r *Run) keep(entry *Entry, output *value.Doc) {
	size := output.Length()
	switch {
	case output == r.lastKept && size > Inline: // passed on, and stored only once
	case r.KeptBytes+size > MaxKeptOutputs:
		entry.OutputSize = size
		return
	default:
		r.KeptBytes += size
	}
	entry.Output, r.lastKept = output, output
}

// History returns the attempts that have ended since the last call.
func (r *Run) History() []Entry {
	entries := r.history
	r.history = nil
	return entries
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
