package expr

import "github.com/itchyny/gojq"

func shapeGuard(name string) guard {
	switch name {
	case "keys", "reverse":
		return priced(func(m *meter, v any, _ []any) { m.listing(v) })
	case "add":
		return priced((*meter).summing)
	case "flatten":
		return priced(func(m *meter, v any, args []any) {
			levels := -1.0
			if len(args) > 0 {
				m.number(args[0])
				levels, _ = gojq.ToFloat64(args[0])
			}
			m.listing(v)
			m.reserve(2 * m.flattened(v, levels, 0))
		})
	case "transpose":
		return priced(func(m *meter, v any, _ []any) {
			longest := 0
			for row := range children(v) {
				longest = max(longest, count(row))
			}
			m.work(count(v))
			m.reserve(longest * (arraySize(count(v)) + arraySize(1)))
		})
	case "_captures":
		return func(m *meter, fn native, v any, args []any) any {
			m.work(4 * count(v))
			return linear(m, fn, v, args)
		}
	}
	return nil
}

// listing pays for an array of the keys or the values of v, in order.
func (m *meter) listing(v any) {
	if members, ok := v.(map[string]any); ok {
		m.work(sorting(len(members)))
		m.reserve(2 * arraySize(len(members)))
	}
	m.reserve(arraySize(count(v)) * 3 / 2)
}

func (m *meter) summing(v any, _ []any) {
	if _, ok := v.(map[string]any); ok {
		m.listing(v)
	}
	size := 0
	for item := range children(v) {
		m.work(2)
		switch item := item.(type) {
		case string:
			size += 2 * len(item)
		case []any:
			size += 2 * len(item) * slotSize
		case map[string]any:
			size += len(item) * memberSize
			for name := range item {
				m.work(2 + len(name)/bytesPerUnit)
			}
		default:
			m.number(item)
		}
		m.within(size)
	}
	m.reserve(size)
}

// flattened is the size of v's leaves in one array. Arrays count as well, so
// that an endless tree of empty ones is refused too.
func (m *meter) flattened(v any, levels float64, depth int) int {
	m.descend(depth)
	size := 1
	for item := range children(v) {
		if _, nested := item.([]any); nested && levels != 0 {
			size += 4 + m.flattened(item, levels-1, depth+1)
		} else {
			size += slotSize
		}
		m.within(size)
	}
	return size
}
