package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weir/weir/internal/value"
)

// maxSubschemas bounds a schema's size, in which the library's compiler is
// quadratic, and how many subschemas may apply to one value.
const maxSubschemas = 5000

// countSubschemas counts the values that could be one.
func countSubschemas(v any) (count int) {
	switch v := v.(type) {
	case bool:
		count++
	case []any:
		for _, item := range v {
			count += countSubschemas(item)
		}
	case map[string]any:
		count++
		for _, member := range v {
			count += countSubschemas(member)
		}
	}
	return count
}

// checkFanOut refuses references that multiply as aliases in a YAML bomb do.
func (c *compiler) checkFanOut(n *node, root *jsonschema.Schema) {
	fanOut := map[*jsonschema.Schema]int{nil: 0}
	pending := []*jsonschema.Schema{root}
	var count func(*jsonschema.Schema) int
	count = func(s *jsonschema.Schema) int {
		if known, ok := fanOut[s]; ok {
			return known
		}
		fanOut[s] = maxSubschemas + 1 // met again on the way down, it is a cycle
		same, inner := subschemas(s)
		pending = append(pending, inner...)
		total := 1
		for _, sub := range same {
			total = min(total+count(sub), maxSubschemas+1)
		}
		fanOut[s] = total
		return total
	}
	for i := 0; i < len(pending); i++ {
		if count(pending[i]) > maxSubschemas {
			c.errorf(n, "the schema's references go in a circle, or apply more than %d subschemas to one value; simplify them", maxSubschemas)
			return
		}
	}
}

// subschemas returns those that apply to the same value as s, and to its parts.
func subschemas(s *jsonschema.Schema) (same, inner []*jsonschema.Schema) {
	same = slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else})
	same = slices.AppendSeq(same, maps.Values(s.DependentSchemas))
	if s.DynamicRef != nil {
		same = append(same, s.DynamicRef.Ref)
	}
	for _, dependency := range s.Dependencies {
		same = appendSchemas(same, dependency)
	}
	inner = slices.Concat(s.PrefixItems, []*jsonschema.Schema{s.Items2020, s.Contains, s.PropertyNames, s.UnevaluatedItems, s.UnevaluatedProperties})
	inner = slices.AppendSeq(slices.AppendSeq(inner, maps.Values(s.Properties)), maps.Values(s.PatternProperties))
	return same, appendSchemas(appendSchemas(appendSchemas(inner, s.Items), s.AdditionalItems), s.AdditionalProperties)
}

// appendSchemas takes the library's keywords that have several forms.
func appendSchemas(schemas []*jsonschema.Schema, keyword any) []*jsonschema.Schema {
	switch keyword := keyword.(type) {
	case *jsonschema.Schema:
		return append(schemas, keyword)
	case []*jsonschema.Schema:
		return append(schemas, keyword...)
	}
	return schemas
}

// forValidator respells big integers, which the library does not know, and
// refuses numbers such as 1e999999 that it would write out in full. It copies
// only what it changes.
func forValidator(v any, depth int) (_ any, changed bool, _ error) {
	if depth > value.MaxDepth {
		return nil, false, fmt.Errorf("the value is nested more than %d levels deep", value.MaxDepth)
	}
	switch v := v.(type) {
	case *big.Int:
		return json.Number(v.String()), true, nil
	case json.Number:
		if i := strings.IndexAny(string(v), "eE"); i >= 0 || len(v) > 1000 {
			if exponent, err := strconv.Atoi(string(v[i+1:])); err != nil || len(v) > 1000 || max(exponent, -exponent) > 1000 {
				return nil, false, errors.New("a number is too long to check; keep it within 1000 digits")
			}
		}
	case []any:
		for i, item := range v {
			item, differs, err := forValidator(item, depth+1)
			if err != nil {
				return nil, false, err
			}
			if differs && !changed {
				v, changed = slices.Clone(v), true
			}
			if differs {
				v[i] = item
			}
		}
		if changed {
			return v, true, nil
		}
	case map[string]any:
		for name, member := range v {
			member, differs, err := forValidator(member, depth+1)
			if err != nil {
				return nil, false, err
			}
			if differs && !changed {
				v, changed = maps.Clone(v), true
			}
			if differs {
				v[name] = member
			}
		}
		if changed {
			return v, true, nil
		}
	}
	return v, false, nil
}
