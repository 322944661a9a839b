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

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

const schemaURL = "weir:///schema"

func (c *compiler) schema(n *node) Schema {
	if n == nil {
		return nil
	}
	if n.child("type") != nil || n.child("properties") != nil {
		c.keyErrorf(n, `the JSON Schema is right under "schema"; put it under schema.document`)
		return nil
	}
	f := c.fields(n, "format", "document", "resource")
	if format, ok := c.text(f.get("format")); ok && !strings.EqualFold(format, "json") && !strings.HasPrefix(format, "json:") {
		c.errorf(f.get("format"), "the schema format %.80q is not supported; use json", format)
		return nil
	}
	if f.has("document") {
		return c.jsonSchema(f.get("document"))
	}
	if _, resource := f.one("document", "resource"); resource != nil {
		c.keyErrorf(resource, `a schema in an external resource is not supported; write it out under "document"`)
	}
	return nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

func (c *compiler) jsonSchema(n *node) Schema {
	document := n.Value()
	if n.is(syntax.String) { // a schema pasted as a block of JSON
		if decoded, err := value.Decode([]byte(n.Text)); err == nil {
			document = decoded
		}
	}
	document, _, err := forValidator(document, 0)
	var compiled *jsonschema.Schema
	if err == nil {
		library := jsonschema.NewCompiler()
		library.UseLoader(noLoader{})
		if err = library.AddResource(schemaURL, document); err == nil {
			compiled, err = library.Compile(schemaURL)
		}
	}
	if err != nil {
		c.explainSchema(n, err)
	}
	return &jsonSchema{compiled}
}

func (c *compiler) explainSchema(n *node, err error) {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		c.errorf(n, "the reference to %.200q, outside the schema, is not supported; copy its target into $defs", strings.TrimPrefix(load.URL, "weir:///"))
		return
	}
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			// One mistake fails every alternative that the metaschema has for its place.
			seen := map[*node]bool{}
			for _, cause := range causes(nil, invalid) {
				at := n
				for _, name := range cause.InstanceLocation {
					if child := at.child(name); child != nil {
						at = child
					}
				}
				if !seen[at] {
					c.errorf(at, "%s is not valid JSON Schema; %s", at.label(), describe(cause))
				}
				seen[at] = true
			}
			return
		}
	}
	c.errorf(n, "invalid JSON Schema; %.300s", strings.ReplaceAll(err.Error(), schemaURL, ""))
}

func causes(leaves []*jsonschema.ValidationError, e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(e.Causes) == 0 {
		return append(leaves, e)
	}
	for _, cause := range e.Causes {
		leaves = causes(leaves, cause)
	}
	return leaves
}

func describe(e *jsonschema.ValidationError) string {
	leaf := jsonschema.ValidationError{ErrorKind: e.ErrorKind}
	return fmt.Sprintf("%.300s", strings.TrimPrefix(leaf.Error(), "at '': "))
}

type jsonSchema struct{ compiled *jsonschema.Schema }

// Validate's error is a *fault.Fault of the validation type.
func (s *jsonSchema) Validate(v any) error {
	v, _, err := forValidator(v, 0)
	if err != nil {
		return fault.Validation.New("%v", err)
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(v))
	if !ok {
		return nil
	}
	leaves := causes(nil, invalid)
	slices.SortStableFunc(leaves, func(a, b *jsonschema.ValidationError) int {
		return slices.Compare(a.InstanceLocation, b.InstanceLocation)
	})
	const most = 5
	var mistakes []string
	for _, leaf := range leaves[:min(len(leaves), most)] {
		mistake := describe(leaf)
		if len(leaf.InstanceLocation) > 0 {
			mistake = fmt.Sprintf("at /%.200s: %s", strings.Join(leaf.InstanceLocation, "/"), mistake)
		}
		mistakes = append(mistakes, mistake)
	}
	if len(leaves) > most {
		mistakes = append(mistakes, fmt.Sprintf("and %d more", len(leaves)-most))
	}
	return fault.Validation.New("%s", strings.Join(mistakes, "; "))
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
