package expr

import (
	"encoding/json"
	"math"
	"math/big"
	"runtime"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// maxDigits bounds an integer, since arithmetic and printing are quadratic in it.
const maxDigits = 10_000

func operatorGuard(name string) guard {
	switch name {
	case "_add":
		return func(m *meter, fn native, input any, args []any) any {
			if sum, ok := m.joinLong(args[0], args[1]); ok {
				return sum
			}
			return addShort(m, fn, input, args)
		}
	case "_multiply":
		return arithmetic((*meter).multiplying)
	case "_divide":
		return arithmetic((*meter).splitting)
	case "_modulo":
		return arithmetic(func(*meter, any, any) {})
	case "_subtract":
		return subtract
	case "_range":
		return numberRange
	case "jn", "yn":
		return priced(bessel)
	}
	return nil
}

func arithmetic(pay func(m *meter, l, r any)) guard {
	return func(m *meter, fn native, input any, args []any) any {
		m.number(args[0])
		m.number(args[1])
		pay(m, args[0], args[1])
		result := fn(input, args)
		m.number(result)
		return result
	}
}

// number pays for computing with v, if it is a number of many digits.
func (m *meter) number(v any) {
	var digits int
	switch v := v.(type) {
	case json.Number:
		digits = len(v)
	case *big.Int:
		digits = v.BitLen() * 3 / 10
	default:
		return
	}
	if digits > maxDigits {
		panic(overLimit("%d digits in a number", maxDigits))
	}
	m.work(4 + digits*digits/10_000)
	m.reserve(digits)
}

// scan pays for reading through a scalar.
func (m *meter) scan(v any) {
	if s, ok := v.(string); ok {
		m.work(len(s) / bytesPerUnit)
	} else {
		m.number(v)
	}
}

var addShort = arithmetic((*meter).adding)

// copyPiece is the most that is copied in one go. Go cannot interrupt a copy, and
// one of many megabytes into fresh memory stalls the collector, and so everything.
const copyPiece = 256 << 10

// joinLong adds two long strings or arrays, piece by piece.
func (m *meter) joinLong(l, r any) (any, bool) {
	switch left := l.(type) {
	case string:
		if right, ok := r.(string); ok && len(left)+len(right) > copyPiece && left != "" && right != "" {
			m.adding(l, r)
			var sum strings.Builder
			sum.Grow(len(left) + len(right))
			for _, rest := range [2]string{left, right} {
				for ; rest != ""; rest = rest[min(len(rest), copyPiece):] {
					sum.WriteString(rest[:min(len(rest), copyPiece)])
					runtime.Gosched()
				}
			}
			return sum.String(), true
		}
	case []any:
		if right, ok := r.([]any); ok && (len(left)+len(right))*slotSize > copyPiece && len(left) > 0 && len(right) > 0 {
			m.adding(l, r)
			sum := make([]any, 0, len(left)+len(right))
			for _, items := range [2][]any{left, right} {
				for piece := range slices.Chunk(items, copyPiece/slotSize) {
					sum = append(sum, piece...)
					runtime.Gosched()
				}
			}
			return sum, true
		}
	}
	return nil, false
}

func (m *meter) adding(l, r any) {
	if s, ok := l.(string); ok {
		m.reserve(len(s) + ownSize(r))
	} else if count(l) > 0 && count(r) > 0 {
		m.reserve(ownSize(l) + ownSize(r))
	}
}

func (m *meter) multiplying(l, r any) {
	if _, ok := r.(string); ok {
		l, r = r, l
	}
	if s, ok := l.(string); ok {
		if times, _ := gojq.ToFloat64(r); times > 0 {
			m.reserve(int(min(float64(len(s))*min(times, math.MaxInt32), math.MaxInt32)))
		}
	} else if count(l)+count(r) > 0 {
		m.reserve(m.merged(l, r, 0))
	}
}

// merged is the memory that a deep merge allocates.
func (m *meter) merged(l, r any, depth int) int {
	left, ok := l.(map[string]any)
	right, both := r.(map[string]any)
	if !ok || !both {
		return 0
	}
	m.descend(depth)
	size := objectSize(len(left) + len(right))
	for name, member := range right {
		m.work(2 + len(name)/bytesPerUnit)
		size += m.merged(left[name], member, depth+1)
		m.within(size)
	}
	return size
}

func (m *meter) splitting(l, r any) {
	s, ok := l.(string)
	separator, both := r.(string)
	if ok && both {
		m.scan(l)
		m.cutting(l)
		m.reserve((strings.Count(s, separator) + 1) * 3 * slotSize)
	}
}

var subtractNumbers = arithmetic(func(*meter, any, any) {})

func subtract(m *meter, fn native, input any, args []any) any {
	items, ok := args[0].([]any)
	unwanted, both := args[1].([]any)
	if !ok || !both {
		return subtractNumbers(m, fn, input, args)
	}
	m.reserve(arraySize(len(items)))
	kept := make([]any, 0, len(items))
	for _, item := range items {
		if !slices.ContainsFunc(unwanted, func(other any) bool { return m.compare(item, other) == 0 }) {
			kept = append(kept, item)
		}
	}
	return kept
}

func numberRange(m *meter, fn native, input any, args []any) any {
	result := linear(m, fn, input, args)
	if numbers, ok := result.(gojq.Iter); ok && slices.ContainsFunc(args, func(v any) bool { return ownSize(v) > 32 }) {
		return &longRange{m, numbers, [3]any(args)}
	}
	return result
}

// A longRange pays for each step of a range over numbers of many digits.
type longRange struct {
	meter   *meter
	numbers gojq.Iter
	bounds  [3]any
}

func (r *longRange) Next() (any, bool) {
	for _, bound := range r.bounds {
		r.meter.number(bound)
	}
	return r.numbers.Next()
}

// bessel pays for jn and yn, which take a step for each order.
func bessel(m *meter, _ any, args []any) {
	const maxOrder = 1_000_000
	m.number(args[0])
	m.number(args[1])
	order, _ := gojq.ToFloat64(args[0])
	if !(math.Abs(order) <= maxOrder) {
		panic(overLimit("%d for the order of a Bessel function", maxOrder))
	}
	m.work(int(math.Abs(order)))
}
