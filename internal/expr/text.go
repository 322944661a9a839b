package expr

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

func textGuard(name string) guard {
	switch name {
	case "tostring":
		return priced(func(m *meter, v any, _ []any) {
			if _, ok := v.(string); !ok {
				m.reserve(2 * m.written(v, 0))
			}
		})
	case "tojson", "_tohtml", "_touri", "_tourid", "_tocsv", "_totsv", "_tosh", "_tobase64", "_tobase64d":
		return priced(func(m *meter, v any, _ []any) { m.formatting(v, strings.TrimLeft(name, "_")[len("to"):]) })
	case "format":
		return priced(func(m *meter, v any, args []any) {
			format, _ := args[0].(string)
			m.formatting(v, format)
		})
	case "join":
		return priced(func(m *meter, v any, args []any) {
			size := 0
			for item := range children(v) {
				size += m.written(item, 0) + m.written(args[0], 0)
				m.within(size)
			}
			m.reserve(2 * size)
		})
	case "fromjson":
		return ofString(func(m *meter, s string) {
			m.work(len(s))
			m.reserve(2*len(s) + strings.Count(s, "{")*objectSize(0) + strings.Count(s, "[")*arraySize(1) + strings.Count(s, ",")*2*slotSize)
		})
	case "tonumber":
		return ofString(func(m *meter, s string) {
			if m.work(len(s) / 4); strings.Trim(s, "0123456789+-.eE") == "" {
				m.number(json.Number(s))
			}
		})
	case "explode":
		return ofString(func(m *meter, s string) { m.reserve(arraySize(utf8.RuneCountInString(s)) + 2*len(s)) })
	case "ascii_downcase", "ascii_upcase":
		return ofString(func(m *meter, s string) { m.work(len(s) / 4); m.reserve(len(s)) })
	case "split":
		return priced(func(m *meter, v any, args []any) { m.splitting(v, args[0]) })
	case "ltrimstr", "rtrimstr", "trimstr", "ltrim", "rtrim", "trim":
		return priced(func(m *meter, v any, _ []any) { m.scan(v); m.cutting(v) })
	case "implode":
		return priced(func(m *meter, v any, _ []any) { m.reserve(m.written(v, 0)) })
	}
	return nil
}

func ofString(pay func(*meter, string)) guard {
	return priced(func(m *meter, v any, _ []any) {
		if s, ok := v.(string); ok {
			pay(m, s)
		}
	})
}

// formatting pays for @format by the most that it can lengthen a text, or by
// the copies that it makes on the way.
func (m *meter) formatting(v any, format string) {
	factor := 2
	switch format {
	case "html":
		factor = 6
	case "uri", "sh":
		factor = 4
	case "base64", "csv", "tsv":
		factor = 3
	}
	m.reserve(factor*m.written(v, 0) + count(v)*slotSize)
}

// written is about the length of v as JSON, with shared parts counted each time.
func (m *meter) written(v any, depth int) int {
	m.descend(depth)
	size := 2
	switch v := v.(type) {
	case string:
		return m.quoted(v)
	case []any:
		for _, item := range v {
			size += 1 + m.written(item, depth+1)
			m.within(size)
		}
	case map[string]any:
		m.work(4 + 2*sorting(len(v)))
		for name, member := range v {
			size += 2 + m.quoted(name) + m.written(member, depth+1)
			m.within(size)
		}
	case json.Number:
		m.number(v)
		return len(v)
	case float64:
		m.work(4)
		return 20
	case int:
		for ; v != 0; v /= 10 {
			size++
		}
	default:
		m.number(v)
		return 5 + 3*ownSize(v)
	}
	return size
}

func (m *meter) quoted(s string) int {
	m.work(len(s) / 8)
	if !utf8.ValidString(s) {
		return 2 + len(s)*len(`\ufffd`)
	}
	size := 2 + len(s)
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"', c == '\\', c == '\n':
			size++
		case c < ' ', c == 0x7f:
			size += len(`u0000`)
		}
	}
	return size
}

// children produces the items of an array or the members of an object.
func children(v any) iter.Seq[any] {
	if members, ok := v.(map[string]any); ok {
		return maps.Values(members)
	}
	items, _ := v.([]any)
	return slices.Values(items)
}
