package expr

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

func searchGuard(name string) guard {
	switch name {
	case "contains", "inside":
		return func(m *meter, fn native, input any, args []any) any {
			whole, part := input, args[0]
			if name == "inside" {
				whole, part = part, whole
			}
			if count(whole) > 0 && gojq.TypeOf(whole) == gojq.TypeOf(part) {
				return m.contains(whole, part, 0)
			}
			return linear(m, fn, input, args)
		}
	case "indices":
		return searching((*meter).all)
	case "index", "rindex":
		return searching(func(_ *meter, found iter.Seq[int]) (result any) {
			for at := range found {
				if result = at; name == "index" {
					break
				}
			}
			return result
		})
	}
	return nil
}

func (m *meter) contains(whole, part any, depth int) bool {
	m.descend(depth)
	switch part := part.(type) {
	case string:
		text, ok := whole.(string)
		m.scan(whole)
		return ok && strings.Contains(text, part)
	case []any:
		items, ok := whole.([]any)
		return ok && !slices.ContainsFunc(part, func(wanted any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return m.contains(item, wanted, depth+1) })
		})
	case map[string]any:
		members, ok := whole.(map[string]any)
		if !ok {
			return false
		}
		for _, name := range m.names(part) {
			if member, ok := members[name]; !ok || !m.contains(member, part[name], depth+1) {
				return false
			}
		}
		return true
	}
	return m.compare(whole, part) == 0
}

// searching guards a native that reports where its argument occurs in its input.
func searching(report func(*meter, iter.Seq[int]) any) guard {
	return func(m *meter, fn native, input any, args []any) any {
		switch whole := input.(type) {
		case []any:
			part, ok := args[0].([]any)
			if !ok {
				part = []any{args[0]}
			}
			return report(m, m.inArray(whole, part))
		case string:
			if part, ok := args[0].(string); ok {
				return report(m, m.inString(whole, part))
			}
		}
		return fn(input, args)
	}
}

func (m *meter) all(found iter.Seq[int]) any {
	positions := []any{}
	for at := range found {
		positions = append(positions, at)
		m.within(2 * arraySize(len(positions)))
	}
	m.reserve(2 * arraySize(len(positions)))
	return positions
}

func (m *meter) inArray(whole, part []any) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; len(part) > 0 && at+len(part) <= len(whole); at++ {
			if slices.CompareFunc(whole[at:at+len(part)], part, m.compare) == 0 && !yield(at) {
				return
			}
		}
	}
}

// inString counts in code points, and finds overlapping occurrences.
func (m *meter) inString(whole, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		m.work((len(whole) + len(part)) / bytesPerUnit)
		whole, part := wellFormed(whole), wellFormed(part)
		for at := 0; part != ""; at++ {
			skipped := strings.Index(whole, part)
			if skipped < 0 {
				return
			}
			m.work(1 + len(part)/bytesPerUnit)
			if at += utf8.RuneCountInString(whole[:skipped]); !yield(at) {
				return
			}
			_, width := utf8.DecodeRuneInString(part)
			whole = whole[skipped+width:]
		}
	}
}

// wellFormed replaces each stray byte, as jq does when it counts code points.
func wellFormed(s string) string {
	return strings.Map(func(r rune) rune { return r }, s)
}
