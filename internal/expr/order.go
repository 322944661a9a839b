package expr

import (
	"cmp"
	"maps"
	"slices"

	"github.com/itchyny/gojq"
)

// The cost of comparing is not known beforehand: two huge values may differ in
// their first byte, and two small ones may unfold into billions of items. So
// all that compares is done here, on the meter.

func orderGuard(name string) guard {
	switch name {
	case "_equal", "_notequal", "_less", "_lesseq", "_greater", "_greatereq":
		// The native is left to say what the order means to it.
		return func(m *meter, fn native, input any, args []any) any {
			args[0], args[1] = m.compare(args[0], args[1])+1, 1
			return fn(input, args)
		}
	case "sort", "_sort_by":
		return byKeys(func(m *meter, items, keys []any) any { return pick(items, m.ranking(keys)) })
	case "unique", "_unique_by":
		return byKeys(func(m *meter, items, keys []any) any {
			return m.groups(keys, func(group []int) any { return items[group[0]] })
		})
	case "_group_by":
		return byKeys(func(m *meter, items, keys []any) any {
			return m.groups(keys, func(group []int) any { return pick(items, group) })
		})
	case "min", "_min_by":
		return byKeys(extreme(true))
	case "max", "_max_by":
		return byKeys(extreme(false))
	case "bsearch":
		return bsearch
	}
	return nil
}

// compare is gojq.Compare on the meter.
func (m *meter) compare(l, r any) int { return m.compareAt(l, r, 0) }

func (m *meter) compareAt(l, r any, depth int) int {
	m.descend(depth)
	inner := func(l, r any) int { return m.compareAt(l, r, depth+1) }
	switch l := l.(type) {
	case int:
		if r, ok := r.(int); ok {
			return cmp.Compare(l, r)
		}
	case string:
		if r, ok := r.(string); ok {
			m.work(min(len(l), len(r)) / (8 * bytesPerUnit))
			return cmp.Compare(l, r)
		}
	case []any:
		if r, ok := r.([]any); ok {
			return slices.CompareFunc(l, r, inner)
		}
	case map[string]any:
		if r, ok := r.(map[string]any); ok {
			names := m.names(l)
			if order := slices.Compare(names, m.names(r)); order != 0 {
				return order
			}
			return slices.CompareFunc(names, names, func(name, _ string) int { return inner(l[name], r[name]) })
		}
	}
	m.number(l)
	m.number(r)
	return gojq.Compare(l, r)
}

func (m *meter) names(object map[string]any) []string {
	m.work(4 + 2*sorting(len(object)))
	names := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	for _, name := range names {
		m.work(len(name) / bytesPerUnit)
	}
	slices.Sort(names)
	return names
}

// byKeys guards a native that orders an array by itself or by an array of keys.
func byKeys(order func(m *meter, items, keys []any) any) guard {
	return func(m *meter, fn native, input any, args []any) any {
		items, ok := input.([]any)
		keys, both := items, true
		if len(args) > 0 {
			keys, both = args[0].([]any)
		}
		if !ok || !both || len(items) != len(keys) || len(items) == 0 {
			return fn(input, args)
		}
		return order(m, items, keys)
	}
}

// ranking returns the positions of keys in stable order.
func (m *meter) ranking(keys []any) []int {
	m.reserve(len(keys) * (8 + slotSize))
	positions := make([]int, len(keys))
	for i := range positions {
		positions[i] = i
	}
	slices.SortStableFunc(positions, func(a, b int) int { return m.compare(keys[a], keys[b]) })
	return positions
}

func pick(items []any, positions []int) []any {
	picked := make([]any, len(positions))
	for i, at := range positions {
		picked[i] = items[at]
	}
	return picked
}

// groups returns one value for each set of positions with equal keys.
func (m *meter) groups(keys []any, of func(group []int) any) (values []any) {
	for rest := m.ranking(keys); len(rest) > 0; {
		n := 1
		for n < len(rest) && m.compare(keys[rest[0]], keys[rest[n]]) == 0 {
			n++
		}
		values, rest = append(values, of(rest[:n])), rest[n:]
	}
	m.reserve(len(values) * arraySize(1))
	return values
}

// extreme finds the first of the least or the last of the greatest.
func extreme(least bool) func(m *meter, items, keys []any) any {
	return func(m *meter, items, keys []any) any {
		best := 0
		for i := 1; i < len(keys); i++ {
			if (m.compare(keys[best], keys[i]) > 0) == least {
				best = i
			}
		}
		return items[best]
	}
}

func bsearch(m *meter, fn native, input any, args []any) any {
	items, ok := input.([]any)
	if !ok {
		return fn(input, args)
	}
	at, found := slices.BinarySearchFunc(items, args[0], m.compare)
	if !found {
		return -1 - at
	}
	return at
}
