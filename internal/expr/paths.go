package expr

import (
	"maps"
	"math"
	"slices"

	"github.com/itchyny/gojq"
)

func pathGuard(name string) guard {
	switch name {
	case "_index":
		return func(m *meter, _ native, _ any, args []any) any { return m.index(args[0], args[1]) }
	case "_slice":
		return priced(func(m *meter, _ any, args []any) {
			for _, arg := range args {
				m.scan(arg)
			}
			m.cutting(args[0])
		})
	case "getpath":
		return priced(func(m *meter, v any, args []any) {
			path, _ := args[0].([]any)
			for _, key := range path {
				v = m.index(v, key)
				if _, failed := v.(error); failed {
					break
				}
			}
		})
	case "setpath":
		return priced(func(m *meter, input any, args []any) { m.setting(input, args[0], args[1], nil) })
	case "_setpath":
		return priced(func(m *meter, input any, args []any) { m.setting(input, args[0], args[1], draftsOf(args[2])) })
	case "delpaths", "_delpaths":
		return deletePaths
	}
	return nil
}

// index is v[key].
func (m *meter) index(v, key any) any {
	switch v := v.(type) {
	case map[string]any:
		if name, ok := key.(string); ok {
			m.work(1 + len(name)/bytesPerUnit)
			return v[name]
		}
	case []any:
		switch key := key.(type) {
		case int:
			if m.work(1); 0 <= key && key < len(v) {
				return v[key]
			}
		case []any:
			return m.all(m.inArray(v, key))
		}
	}
	m.indexing(v, key)
	return borrowed()["_index"](nil, []any{v, key})
}

// indexing pays for v[key], which counts the code points of a string.
func (m *meter) indexing(v, key any) {
	m.work(1)
	m.scan(v)
	m.number(key)
	if bounds, slice := key.(map[string]any); slice {
		m.number(bounds["start"])
		m.number(bounds["end"])
		m.cutting(v)
	}
}

// removed marks the place of a deleted value until all paths have been followed.
// gojq's setpath knows it, and creates nothing on the way to it.
type removed = struct{}

// setting pays for copying each array and object along a path.
func (m *meter) setting(v, path, to any, own drafts) {
	keys, _ := path.([]any)
	size := 0
	for depth, key := range keys {
		m.descend(depth)
		switch container := v.(type) {
		case nil:
			if to != (removed{}) {
				size += max(objectSize(1), m.grown(nil, key, to, false))
			}
		case []any:
			size += m.grown(container, key, to, own.has(v))
		case map[string]any:
			if !own.has(v) {
				size += objectSize(len(container) + 1)
			}
		default:
			m.reserve(size)
			return
		}
		m.within(size)
		v = m.index(v, key)
	}
	m.reserve(size)
}

// grown is the memory that assigning to items[key] allocates.
func (m *meter) grown(items []any, key, to any, inPlace bool) int {
	m.number(key)
	at, single := gojq.ToInt(key)
	switch {
	case !single:
		return arraySize(cap(items) + count(to))
	case to == (removed{}):
		at = 0
	}
	at = min(at, math.MaxInt32/slotSize-2)
	switch {
	case !inPlace:
		return arraySize(max(cap(items), at+1))
	case at < cap(items):
		return 0
	}
	return arraySize(max(2*cap(items), at+1))
}

// deletePaths replaces gojq's delpaths, which ends by writing to every array and
// object of the value: a data race on shared values, and unbounded work.
func deletePaths(m *meter, fn native, input any, args []any) any {
	paths, _ := args[0].([]any)
	if len(paths) == 0 {
		return fn(input, args)
	}
	allocator := borrowed()["_allocator"](nil, nil)
	own := draftsOf(allocator)
	for _, at := range m.ranking(paths) {
		if _, ok := paths[at].([]any); !ok {
			return complaint("delpaths takes an array of paths, but got an array of: " + gojq.TypeOf(paths[at]))
		}
		enter(input, args) // shows a census the copy so far
		m.setting(input, paths[at], removed{}, own)
		input = borrowed()["_setpath"](input, []any{paths[at], removed{}, allocator})
		if err, failed := input.(error); failed {
			cause := errorField(err, "err").Interface().(error)
			return complaint("cannot delete the path: " + withoutValues(cause).Error())
		}
	}
	return sweep(input, own)
}

// sweep drops what is marked as removed, which only drafts can hold.
func sweep(v any, own drafts) any {
	switch container := v.(type) {
	case removed:
		return nil
	case []any:
		if own.has(v) {
			container = slices.DeleteFunc(container, func(item any) bool { return item == removed{} })
			for i, item := range container {
				container[i] = sweep(item, own)
			}
			return container
		}
	case map[string]any:
		if own.has(v) {
			maps.DeleteFunc(container, func(_ string, member any) bool { return member == removed{} })
			for name, member := range container {
				container[name] = sweep(member, own)
			}
		}
	}
	return v
}
