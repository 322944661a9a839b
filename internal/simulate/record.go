package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// A field is what a name in an arrivals file means.
type field int

const (
	fieldOther field = iota
	fieldAt
	fieldTimeAlias
	fieldSource
	fieldWorkflow
	fieldCount
	fieldTasks
	fieldDuration
	fieldInput
)

func fieldNamed(name string) field {
	switch strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "", "@", "").Replace(name)) {
	case "at":
		return fieldAt
	case "createdat", "time", "timestamp":
		return fieldTimeAlias
	case "source":
		return fieldSource
	case "workflow":
		return fieldWorkflow
	case "count":
		return fieldCount
	case "tasks":
		return fieldTasks
	case "duration":
		return fieldDuration
	case "input":
		return fieldInput
	}
	return fieldOther
}

// A record is one arrival as written. Null and an empty cell are no value.
type record struct {
	text  [fieldInput]string
	input any
	all   map[string]any
}

func (t *Traffic) record(v any) (r record, err error) {
	var ok bool
	if r.all, ok = v.(map[string]any); !ok {
		return r, fmt.Errorf(`it is %s; write an object, such as {"at": 0, "source": "api"}`, value.Kind(v))
	}
	var names [fieldInput]string
	var aliases error
	for name, v := range r.all {
		f, known := t.fields[name]
		if !known {
			f = fieldNamed(name)
			t.fields[name] = f
		}
		if f == fieldInput {
			r.input = v
		}
		if f == fieldInput || f == fieldOther {
			continue
		}
		text, ok := value.Text(v)
		if !ok {
			return r, fmt.Errorf("%.40s is %s; it must be text or a number", name, value.Kind(v))
		}
		if other := names[f]; other != "" {
			clash := fmt.Errorf("%.40q and %.40q mean the same; remove one", min(name, other), max(name, other))
			if f != fieldTimeAlias {
				return r, clash
			}
			aliases = clash
		}
		names[f], r.text[f] = name, strings.TrimSpace(text)
	}
	if r.text[fieldAt] != "" {
		return r, nil
	}
	r.text[fieldAt] = r.text[fieldTimeAlias]
	return r, aliases
}

// asInput returns the record's fields, each also in lower case, as a header's capitals mean nothing.
func (r *record) asInput() map[string]any {
	input := maps.Clone(r.all)
	for _, name := range slices.Sorted(maps.Keys(r.all)) {
		if _, taken := input[strings.ToLower(name)]; !taken {
			input[strings.ToLower(name)] = r.all[name]
		}
	}
	return input
}
