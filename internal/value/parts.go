package value

import (
	"bytes"
	"slices"
)

// A step often changes a little of a large object and passes the rest on. So the
// large members of an object are encoded apart, and the objects that are derived
// from it share those that they still hold, in memory and in the store.
const (
	minPartSize = 8 << 10
	maxParts    = 8
)

// A Part is a large member, whose text belongs at an offset in the rest of its object's.
type Part struct {
	At  int
	Doc *Doc
}

// A split is an encoding in pieces.
type split struct {
	rest      []byte
	parts     []Part
	partBytes int
	inherited []Part // until the encoding is made
}

// Split returns the encoding of a measured Doc in pieces. Most have no parts.
func (d *Doc) Split() (rest []byte, parts []Part) {
	if d.split == nil {
		return d.text, nil
	}
	return d.split.rest, d.split.parts
}

// Join is the inverse of Split.
func Join(rest []byte, parts []Part) []byte {
	pieces, from := make([][]byte, 0, 2*len(parts)+1), 0
	for _, part := range parts {
		pieces, from = append(pieces, rest[from:part.At], part.Doc.Encoded()), part.At
	}
	return slices.Clip(bytes.Join(append(pieces, rest[from:]), nil))
}

func partFor(parts []Part, v any) *Doc {
	for _, part := range parts {
		if same(part.Doc.value, v) {
			return part.Doc
		}
	}
	return nil
}

// appendMember appends the value of a member of the outermost object, unless it makes a part.
func (s *split) appendMember(dst []byte, v any, limit int) (_ []byte, err error) {
	at, room := len(dst), len(s.parts) < maxParts
	part := partFor(s.inherited, v)
	if part == nil || !room {
		if dst, err = appendValue(dst, v, limit-s.partBytes, 1); err != nil || !room || len(dst)-at < minPartSize {
			return dst, err
		}
		part = &Doc{text: slices.Clip(bytes.Clone(dst[at:])), value: v, decoded: true}
	}
	s.parts, s.partBytes = append(s.parts, Part{at, part}), s.partBytes+len(part.text)
	return dst[:at], nil
}
