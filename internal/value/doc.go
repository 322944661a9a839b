// Package value holds users' JSON.
//
// A decoded value is nil, bool, int, *big.Int, float64, json.Number, string,
// []any or map[string]any, which is what jq works on. Integers keep every
// digit and other numbers keep their spelling. Values are shared freely, so
// nothing may change one in place.
package value

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"sync"
)

// Limits on any one value.
const (
	MaxDepth = 1000
	MaxSize  = 256 << 20
)

// A Doc is one JSON value that is decoded or encoded only when someone asks,
// and at most once. Data that merely passes through a task is never parsed.
// Its pointer is its identity: the store writes a large Doc once however many
// places hold it. A Doc is not safe for concurrent use.
type Doc struct {
	text    []byte
	value   any
	decoded bool
	split   *split // nil unless it has parts, or may inherit some
}

// Of wraps a decoded value.
func Of(v any) *Doc { return &Doc{value: v, decoded: true} }

// Trusted wraps JSON that Parse or JSON returned earlier.
func Trusted(text []byte) *Doc { return &Doc{text: text} }

// Value returns the decoded value.
func (d *Doc) Value() any {
	if !d.decoded {
		v, err := decode(d.text)
		if err != nil {
			panic("value: trusted JSON does not parse: " + err.Error())
		}
		d.value, d.decoded = v, true
	}
	return d.value
}

// scratch saves growing a buffer, copy by copy, for each value.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Measure returns the length of the compact encoding. It fails with a *SizeError
// when that is over limit, having spent no more than limit on finding out.
func (d *Doc) Measure(limit int) (int, error) {
	if d.Size() == 0 {
		if err := d.encode(limit); err != nil {
			return 0, err
		}
	}
	if d.Size() > limit {
		return 0, &SizeError{Limit: limit, Size: d.Size()}
	}
	return d.Size(), nil
}

func (d *Doc) encode(limit int) (err error) {
	var s split
	if d.split != nil {
		s.inherited = d.split.inherited
	}
	buffer := scratch.Get().(*[]byte)
	text := (*buffer)[:0]
	if members, ok := d.value.(map[string]any); ok {
		text, err = appendObject(text, members, limit, 1, &s)
	} else {
		text, err = Append(text, d.value, limit)
	}
	if _, over := errors.AsType[*SizeError](err); over {
		return &SizeError{Limit: limit}
	} else if err != nil {
		return err
	}
	if own := slices.Clip(bytes.Clone(text)); s.parts == nil {
		d.text, d.split = own, nil
	} else {
		d.split = &split{rest: own, parts: s.parts, partBytes: s.partBytes}
	}
	*buffer = text
	scratch.Put(buffer)
	return nil
}

// JSON returns the compact encoding, and fails as Measure does.
func (d *Doc) JSON(limit int) ([]byte, error) {
	if _, err := d.Measure(limit); err != nil {
		return nil, err
	}
	if d.text == nil {
		d.text = Join(d.Split())
	}
	return d.text, nil
}

// Encoded is JSON for a value that is known to be within the limits: one that
// has been through JSON or Parse, or that Weir itself built from such values.
func (d *Doc) Encoded() []byte {
	text, _ := d.JSON(d.Length())
	return text
}

// Size is the length of the encoding, or 0 if there is none yet.
func (d *Doc) Size() int {
	if d.split != nil {
		return len(d.split.rest) + d.split.partBytes
	}
	return len(d.text)
}

// Length is Size after encoding, for a value that Encoded could be asked for.
// It does not put the parts together.
func (d *Doc) Length() int {
	size, err := d.Measure(math.MaxInt)
	if err != nil {
		panic("value: " + err.Error())
	}
	return size
}

// Derive wraps v, a value computed from d. If v is d's own object, as it is
// after the expression ".", the result is d, so that it is not stored again.
func (d *Doc) Derive(v any) *Doc {
	if d.decoded && same(d.value, v) {
		return d
	}
	if d.split == nil {
		return Of(v)
	}
	if part := partFor(d.split.parts, v); part != nil {
		return part
	}
	return &Doc{value: v, decoded: true, split: &split{inherited: d.split.parts}}
}

func same(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
	case []any:
		b, ok := b.([]any)
		return ok && len(a) == len(b) && len(a) > 0 && &a[0] == &b[0]
	case string:
		b, ok := b.(string)
		return ok && a == b
	}
	return false
}

// Kind names the type of a value for a message, with its article.
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "a string"
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	}
	return "a number"
}

// Text spells a string, number or boolean the way it goes into a URL or a
// header, and null as nothing. It reports false for arrays and objects.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case nil:
		return "", true
	case string:
		return v, true
	case []any, map[string]any:
		return "", false
	}
	text, err := Append(nil, v, MaxSize)
	return string(text), err == nil
}
