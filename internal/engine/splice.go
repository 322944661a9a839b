package engine

import (
	"encoding/binary"
	"errors"

	"github.com/weir/weir/internal/value"
)

// spliced begins a blob whose large members are kept blobs of their own, so that
// ten steps which pass one on store it once. The number of parts follows, then
// each one's offset and blob, and then the packed rest.
const spliced = 3

var errBadSplice = errors.New("a stored value is damaged: its parts do not fit")

// blobOf splices only a value that is kept. Its parts are then never deleted,
// which would be a leak for those of a value that a loop replaces.
func (s *shelf) blobOf(doc *value.Doc, keep bool) []byte {
	rest, parts := doc.Split()
	if !keep || parts == nil {
		return s.pack(doc.Encoded())
	}
	data := []byte{spliced, byte(len(parts))}
	for _, part := range parts {
		s.Keep(part.Doc)
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(part.At)), uint64(s.blobs[part.Doc].n))
	}
	return append(data, s.pack(rest)...)
}

// useParts remembers the stored parts of a value that the state holds, for the values after it.
func (s *shelf) useParts(doc *value.Doc) {
	_, parts := doc.Split()
	for _, part := range parts {
		if b := s.blobs[part.Doc]; b != nil && b.kept {
			b.used = true
		}
	}
}

// textOf is the inverse of blobOf.
func (s *shelf) textOf(data []byte) (_ []byte, err error) {
	if len(data) < 2 || data[0] != spliced {
		return s.unpack(data)
	}
	parts, data := make([]value.Part, data[1]), data[2:]
	var last uint64
	for i := range parts {
		at, length := binary.Uvarint(data)
		_, more := binary.Uvarint(data[max(length, 0):])
		if length <= 0 || more <= 0 || at < last {
			return nil, errBadSplice
		}
		if parts[i].Doc, err = s.Get(append([]byte{keptBlob}, data[length:length+more]...)); err != nil {
			return nil, err
		}
		parts[i].At, last, data = int(at), at, data[length+more:]
	}
	rest, err := s.unpack(data)
	if err != nil {
		return nil, err
	} else if last > uint64(len(rest)) {
		return nil, errBadSplice
	}
	return value.Join(rest, parts), nil
}
