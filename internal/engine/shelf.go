package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/vault"
)

// notes are what the engine keeps about a run or an event besides its data.
// The cbor keys are a stored format.
type notes struct {
	// Sealed says that the data may hold secrets, so all of it is encrypted.
	Sealed bool `cbor:"1,keyasint,omitempty"`
	// Secrets are the values to mask wherever the data is shown.
	Secrets []string `cbor:"2,keyasint,omitempty"`
	// Steps is the run's stepRate window, as times and counts.
	Steps [][2]int64 `cbor:"3,keyasint,omitempty"`
	// Blobs adds up the large values that loading the run reads.
	Blobs int64  `cbor:"4,keyasint,omitempty"`
	Terms *terms `cbor:"5,keyasint,omitempty"`
	// Holds are the run's concurrency slots, from its start to its end.
	Holds     []flow.Hold `cbor:"6,keyasint,omitempty"`
	Heirlooms []heirloom  `cbor:"7,keyasint,omitempty"`
	// WaitedFor is the limit that held the run before it started.
	WaitedFor string `cbor:"8,keyasint,omitempty"`
	// InFavourOf is the run for which this one was dismissed.
	InFavourOf int64 `cbor:"9,keyasint,omitempty"`
	// Lineage places the run in a trace.
	Lineage *lineage `cbor:"20,keyasint,omitempty"`
}

func (n *notes) restoreSteps(steps *flow.Window, now time.Time, rate flow.Rate) {
	for _, g := range n.Steps {
		steps.Restore(now, flow.Grant{At: time.UnixMicro(g[0]), N: g[1]}, rate.Period)
	}
}

// A Taint is the secrets that some data may hold. It follows the data from run
// to run, so that a child or a listener guards them too.
type Taint struct {
	Sealed  bool
	Secrets []string
}

func (n *notes) taint() Taint { return Taint{n.Sealed, slices.Clone(n.Secrets)} }

func (n *notes) absorb(t Taint) {
	n.Sealed = n.Sealed || t.Sealed
	for _, secret := range t.Secrets {
		n.Secrets = vault.Texts(n.Secrets, secret)
	}
}

// A Ref is a value's JSON, or else one of these bytes, with which no JSON
// begins, and the number of a blob.
const (
	heldBlob = 0 // deleted when the run's state lets go of it
	keptBlob = 1
)

// A shelf reads and writes the values of one run. It implements interp.Shelf.
type shelf struct {
	engine *Engine
	row    *store.Run
	notes  notes
	ops    *store.Ops
	from   *store.Reader // nil for the newest state
	blobs  map[*value.Doc]*blob
	loaded map[int64]*value.Doc // so that one blob is one Doc
}

type blob struct {
	n          int64
	ref        interp.Ref // as last given out
	kept, used bool
}

// errUnread marks a failure to read, which may pass, as against damage, which does not.
var errUnread = errors.New("reading the store")

var errMissing = errors.New("missing from the store")

func (e *Engine) openShelf(row *store.Run) (shelf, error) {
	n, err := e.openNotes(row.Notes)
	return shelf{engine: e, row: row, notes: n}, err
}

var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

func (e *Engine) openNotes(data []byte) (notes, error) {
	data, err := e.Vault.Open(data)
	if err != nil || len(data) == 0 {
		return notes{}, err
	}
	var n notes // only now, since decoding puts it on the heap
	err = decoding.Unmarshal(data, &n)
	return n, err
}

func (s *shelf) encodeNotes() []byte {
	if n := &s.notes; !n.Sealed && n.Steps == nil && n.Blobs == 0 && n.Terms == nil && n.Heirlooms == nil && n.WaitedFor == "" && n.Lineage == nil {
		return nil
	}
	return s.seal(mustEncode(&s.notes))
}

func mustEncode[T notes | letter | fault.Fault | grant | admission | []fact | []flow.Claim](record *T) []byte {
	data, err := cbor.Marshal(record)
	if err != nil {
		panic(err) // these types always encode
	}
	return data
}

func (s *shelf) seal(data []byte) []byte {
	if s.notes.Sealed {
		return s.engine.Vault.Seal(data)
	}
	return data
}

func (s *shelf) mask() *vault.Mask { return vault.NewMask(s.notes.Secrets) }

// Put implements interp.Shelf.
func (s *shelf) Put(doc *value.Doc) interp.Ref { return s.put(doc, false) }

// Keep implements interp.Shelf.
func (s *shelf) Keep(doc *value.Doc) interp.Ref { return s.put(doc, true) }

// Hold implements interp.Shelf.
func (s *shelf) Hold(doc *value.Doc) interp.Ref { return s.putApart(doc, false) }

func (s *shelf) put(doc *value.Doc, keep bool) interp.Ref {
	if doc.Length() <= interp.Inline {
		return doc.Encoded()
	}
	return s.putApart(doc, keep)
}

func (s *shelf) putApart(doc *value.Doc, keep bool) interp.Ref {
	b := s.blobs[doc]
	if b == nil {
		s.row.Records++
		b = s.track(doc, s.row.Records)
		s.ops.PutBlob(s.row.ID, b.n, s.blobOf(doc, keep))
	}
	if !keep {
		s.useParts(doc)
	}
	b.kept, b.used = b.kept || keep, b.used || !keep
	kind := byte(heldBlob)
	if b.kept {
		kind = keptBlob
	}
	if b.ref == nil || b.ref[0] != kind {
		b.ref = slices.Clip(binary.AppendUvarint([]byte{kind}, uint64(b.n)))
	}
	return b.ref
}

// compressed begins a blob in the S2 format. No JSON or sealed data begins with it.
const compressed = 2

// pack compresses a blob, since each of its bytes is written twice by the one
// writer that all runs share. A sealed one is left as it is, because its length
// would then tell something of its secrets.
func (s *shelf) pack(text []byte) []byte {
	if s.notes.Sealed {
		return s.seal(text)
	}
	return append([]byte{compressed}, s2.Encode(nil, text)...)
}

func (s *shelf) unpack(data []byte) ([]byte, error) {
	if len(data) > 0 && data[0] == compressed {
		return s2.Decode(nil, data[1:])
	}
	return s.engine.Vault.Open(data)
}

func (s *shelf) track(doc *value.Doc, n int64) *blob {
	if s.blobs == nil {
		s.blobs, s.loaded = map[*value.Doc]*blob{}, map[int64]*value.Doc{}
	}
	s.blobs[doc], s.loaded[n] = &blob{n: n}, doc
	return s.blobs[doc]
}

// sweep follows the encoding of a state. It lets go of the blobs that were not
// Put, and deletes those of them that nothing keeps.
func (s *shelf) sweep(input *value.Doc) {
	s.notes.Blobs = 0
	for doc, b := range s.blobs {
		if b.used || doc == input {
			b.used = false
			s.notes.Blobs += int64(doc.Size())
			continue
		}
		if !b.kept {
			s.ops.DeleteBlob(s.row.ID, b.n)
		}
		delete(s.blobs, doc)
		delete(s.loaded, b.n)
	}
}

// Get implements interp.Shelf.
func (s *shelf) Get(ref interp.Ref) (*value.Doc, error) {
	if ref[0] > keptBlob {
		return value.Trusted(ref), nil
	}
	number, _ := binary.Uvarint(ref[1:])
	n := int64(number)
	if doc := s.loaded[n]; doc != nil {
		return doc, nil
	}
	data, err := cmp.Or(s.from, s.engine.Store.Reader).Blob(s.row.ID, n)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("the run's value %d is %w", n, errMissing)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnread, err)
	}
	if data, err = s.textOf(data); err != nil {
		return nil, err
	}
	doc := value.Trusted(data)
	s.track(doc, n).kept = ref[0] == keptBlob
	return doc, nil
}

// column returns the value in a row's input or result.
func (s *shelf) column(data []byte) (*value.Doc, error) {
	ref, err := s.engine.Vault.Open(data)
	if err != nil {
		return nil, err
	}
	return s.Get(ref)
}

// outcome reads the result of the shelf's run, which has ended.
func (s *shelf) outcome() (outcome interp.Outcome, reason string, err error) {
	if s.row.Status == store.Completed {
		outcome.Output, err = s.column(s.row.Result)
		return outcome, "", err
	}
	data, err := s.engine.Vault.Open(s.row.Result)
	if err != nil || s.row.Status == store.Cancelled {
		return outcome, string(data), err
	}
	return outcome, "", decoding.Unmarshal(data, &outcome.Fault)
}
