package value

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Key spells a value that tells runs or tasks apart: as Text does, or else as JSON.
// Numbers that are equal, such as 100, 100.0 and 1e2, are spelt alike.
func Key(v any) (string, error) {
	v = plainNumbers(v, new(int))
	if text, scalar := Text(v); scalar {
		return text, nil
	}
	text, err := Append(nil, v, MaxSize)
	return string(text), err
}

// keyParts bounds how much of a value is copied, since jq can build one that is endless when written out.
const keyParts = 4096

func plainNumbers(v any, parts *int) any {
	if *parts++; *parts > keyParts {
		return v
	}
	switch v := v.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return f
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plainNumbers(item, parts)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for _, name := range slices.Sorted(maps.Keys(v)) {
			members[name] = plainNumbers(v[name], parts)
		}
		return members
	}
	return v
}
