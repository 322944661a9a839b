// Package value holds users' JSON.
//
// A decoded value is nil, bool, int, *big.Int, float64, json.Number, string,
// []any or map[string]any, which is what jq works on. Integers keep every
// digit and other numbers keep their spelling. Values are shared freely, so
// nothing may change one in place.
package value

import (
	"bytes"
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

// JSON returns the compact encoding. It fails with a *SizeError when that is
// longer than limit, having spent no more than limit on finding out.
func (d *Doc) JSON(limit int) ([]byte, error) {
	if d.text == nil {
		buffer := scratch.Get().(*[]byte)
		text, err := Append((*buffer)[:0], d.value, limit)
		if err != nil {
			return nil, err
		}
		d.text, *buffer = slices.Clip(bytes.Clone(text)), text
		scratch.Put(buffer)
	}
	if len(d.text) > limit {
		return nil, &SizeError{Limit: limit, Size: len(d.text)}
	}
	return d.text, nil
}

// Encoded is JSON for a value that is known to be within the limits: one that
// has been through JSON or Parse, or that Weir itself built from such values.
func (d *Doc) Encoded() []byte {
	text, err := d.JSON(math.MaxInt)
	if err != nil {
		panic("value: " + err.Error())
	}
	return text
}

// Size is the length of the encoding, or 0 if there is none yet.
func (d *Doc) Size() int { return len(d.text) }

// Derive wraps v, a value computed from d. If v is d's own object, as it is
// after the expression ".", the result is d, so that it is not stored again.
func (d *Doc) Derive(v any) *Doc {
	if d.decoded && same(d.value, v) {
		return d
	}
	return Of(v)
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
