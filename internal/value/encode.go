package value

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
)

// A SizeError reports a value whose encoding is too long.
type SizeError struct {
	Limit int
	// Size is the length, or 0 where encoding stopped at the limit.
	Size int
}

func (e *SizeError) Error() string {
	if e.Size == 0 {
		return fmt.Sprintf("the value is over the limit of %d bytes", e.Limit)
	}
	return fmt.Sprintf("the value is %d bytes, over the limit of %d", e.Size, e.Limit)
}

var errTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

// Append appends the compact JSON of v, with object members sorted by name.
// It stops once dst is longer than limit: jq can build a value that is small
// in memory and terabytes long when written out.
func Append(dst []byte, v any, limit int) ([]byte, error) {
	return appendValue(dst, v, limit, 0)
}

func appendValue(dst []byte, v any, limit, depth int) ([]byte, error) {
	var err error
	switch v := v.(type) {
	case nil:
		dst = append(dst, "null"...)
	case bool:
		dst = strconv.AppendBool(dst, v)
	case int:
		dst = strconv.AppendInt(dst, int64(v), 10)
	case *big.Int:
		dst = v.Append(dst, 10)
	case json.Number:
		dst = append(dst, v...)
	case float64:
		dst, err = appendFloat(dst, v)
	case string:
		dst, err = appendString(dst, v, limit)
	case []any:
		dst, err = appendArray(dst, v, limit, depth+1)
	case map[string]any:
		dst, err = appendObject(dst, v, limit, depth+1, nil)
	default:
		err = fmt.Errorf("%T is not a JSON value", v)
	}
	if err == nil && len(dst) > limit {
		err = &SizeError{Limit: limit}
	}
	return dst, err
}

func appendFloat(dst []byte, f float64) ([]byte, error) {
	if f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return strconv.AppendInt(dst, int64(f), 10), nil
	}
	text, err := gojq.Marshal(f) // jq's own spelling of NaN and the infinities
	return append(dst, text...), err
}

func appendString(dst []byte, s string, limit int) ([]byte, error) {
	if len(dst)+len(s) > limit {
		return dst, &SizeError{Limit: limit}
	}
	dst, _ = jsontext.AppendQuote(dst, s) // the error only says that invalid UTF-8 became U+FFFD
	return dst, nil
}

func appendArray(dst []byte, items []any, limit, depth int) (_ []byte, err error) {
	if depth > MaxDepth {
		return dst, errTooDeep
	}
	dst = append(dst, '[')
	for i, item := range items {
		if cap(dst)-len(dst) < len(dst)/16 {
			dst = slices.Grow(dst, min(len(dst), max(limit-len(dst), 0))) // append would grow a large one by only a quarter
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendValue(dst, item, limit, depth); err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}

// appendObject leaves large members to s, if there is one.
func appendObject(dst []byte, members map[string]any, limit, depth int, s *split) (_ []byte, err error) {
	if depth > MaxDepth {
		return dst, errTooDeep
	}
	names := make([]string, 0, 16)
	for name := range members {
		names = append(names, name)
	}
	slices.Sort(names)
	dst = append(dst, '{')
	for i, name := range names {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendString(dst, name, limit); err != nil {
			return dst, err
		}
		if dst = append(dst, ':'); s != nil {
			dst, err = s.appendMember(dst, members[name], limit)
		} else {
			dst, err = appendValue(dst, members[name], limit, depth)
		}
		if err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}
