package workflow

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/syntax"
)

// CompileSchema reads a fetched JSON Schema, in JSON or YAML, within the limits
// of an inline one. It touches no network or file.
func CompileSchema(text []byte) (effect.Schema, error) {
	root, err := syntax.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be read as JSON or YAML: %w", err)
	}
	if root == nil {
		return nil, errors.New("the schema is empty; it must be a JSON Schema in JSON or YAML")
	}
	c := &compiler{reported: map[Error]bool{}, left: fullAllowances}
	// With a parent and a key, messages call it "schema" and not the workflow.
	schema := c.jsonSchema(&node{Node: root, parent: &node{}, key: root, name: "schema"})
	if patterns := c.left.patterns; patterns.used > patterns.limit {
		return nil, fmt.Errorf("the schema has more than %d %s; simplify them", patterns.limit, patterns.what)
	}
	if len(c.errors) > 0 {
		return nil, c.errors.sorted()[0]
	}
	// A short text can compile to much: a{1000} is a thousand states.
	const perSubschema, perState = 256, 16
	return fetchedSchema{schema, perSubschema*c.left.subschemas.used + perState*c.left.patterns.used}, nil
}

type fetchedSchema struct {
	Schema
	weight int
}

func (s fetchedSchema) Weight() int { return s.weight }
