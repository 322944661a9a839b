package workflow

import (
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A schema that refers to itself under anyOf or oneOf checks each level of a value
// several times over, which takes years at a depth of fifty. The library cannot
// be interrupted, but it does call each subschema's format, so the steps are counted there.
const (
	baseSteps    = 200_000
	stepsPerPart = 100
)

var errTooManySteps = errors.New("checking it takes too many steps, because the schema's anyOf, oneOf or allOf check nested parts again at each level; " +
	"choose between the alternatives with if and then, or nest the value less deeply")

// A countingSchema has its count built in, so it serves one validation at a time.
type countingSchema struct {
	*jsonschema.Schema
	left int
}

func counting(root *jsonschema.Schema) *countingSchema {
	c := &countingSchema{Schema: root}
	seen := map[*jsonschema.Schema]bool{nil: true}
	for pending := []*jsonschema.Schema{root}; len(pending) > 0; pending = pending[1:] {
		if s := pending[0]; !seen[s] {
			seen[s], s.Format = true, c.count(s.Format)
			same, inner := subschemas(s)
			pending = append(append(pending, same...), inner...)
		}
	}
	return c
}

func (c *countingSchema) count(own *jsonschema.Format) *jsonschema.Format {
	if own != nil && own.Name == "regex" { // the library checks this one by its name
		return own
	}
	format := jsonschema.Format{Validate: func(v any) error {
		if c.left--; c.left < 0 {
			panic(errTooManySteps)
		} else if own != nil {
			return own.Validate(v)
		}
		return nil
	}}
	if own != nil {
		format.Name = own.Name
	}
	return &format
}

// withBudget returns a validation that is safe for concurrent use. Where the
// schema has more than maxSubschemas paths, it counts, on copies that again makes.
func withBudget(root *jsonschema.Schema, again func() *jsonschema.Schema) func(any) error {
	if paths(root, map[*jsonschema.Schema]int{nil: 0}) <= maxSubschemas {
		return root.Validate
	}
	copies := &sync.Pool{New: func() any { return counting(again()) }}
	return func(v any) (err error) {
		c := copies.Get().(*countingSchema)
		defer func() {
			if cause := recover(); c.left < 0 {
				err = errTooManySteps
			} else if cause != nil {
				panic(cause)
			}
			copies.Put(c)
		}()
		c.left = baseSteps + stepsPerPart*countParts(v)
		return c.Validate(v)
	}
}

// paths counts the ways down from a schema, of which a recursive one has too many.
func paths(s *jsonschema.Schema, known map[*jsonschema.Schema]int) int {
	if count, ok := known[s]; ok {
		return count
	}
	known[s] = maxSubschemas + 1
	same, inner := subschemas(s)
	count := 1
	if s.DynamicRef != nil || s.RecursiveRef != nil { // these may lead back up
		count += maxSubschemas
	}
	for _, sub := range append(same, inner...) {
		count = min(count+paths(sub, known), maxSubschemas+1)
	}
	known[s] = count
	return count
}

func countParts(v any) int {
	count := 1
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			count += countParts(item)
		}
	case map[string]any:
		for _, member := range v {
			count += countParts(member)
		}
	}
	return count
}
