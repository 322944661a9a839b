package workflow

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

const schemaURL = "weir:///schema"

func (c *compiler) schema(stage *Stage, n *node) {
	if n == nil {
		return
	}
	if n.child("type") != nil || n.child("properties") != nil {
		c.keyErrorf(n, `the JSON Schema is right under "schema"; put it under schema.document`)
		return
	}
	f := c.fields(n, "format", "document", "resource")
	if format, ok := c.text(f.get("format")); ok && !strings.EqualFold(format, "json") && !strings.HasPrefix(format, "json:") {
		c.errorf(f.get("format"), "the schema format %.80q is not supported; use json", format)
		return
	}
	if document := f.get("document"); document != nil {
		if _, done := c.schemas[document.Node]; !done {
			c.schemas[document.Node] = c.jsonSchema(document)
		}
		stage.Schema = c.schemas[document.Node]
	} else if _, resource := f.one("document", "resource"); resource != nil {
		stage.SchemaSource = c.resource(resource)
	}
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
	size := countSubschemas(document)
	if size > maxSubschemas {
		c.errorf(n, "the schema holds more than %d objects and booleans; check less, or share repeated parts through $defs", maxSubschemas)
		return nil
	}
	if !c.spend(&c.left.subschemas, size, n) {
		return nil
	}
	document, _, err := forValidator(document, 0)
	var compiled *jsonschema.Schema
	if err == nil {
		// The library keeps the engine, to check values whose format is regex.
		compile := func(pattern string) (*regexp.Regexp, error) { return c.regexp(n, pattern) }
		defer func() { compile = regexp.Compile }()
		compiled, err = compileSchema(document, func(pattern string) (jsonschema.Regexp, error) { return compile(pattern) })
	}
	if err != nil {
		c.explainSchema(n, err)
	} else {
		c.checkFanOut(n, compiled)
	}
	return &jsonSchema{withBudget(compiled, func() *jsonschema.Schema {
		again, _ := compileSchema(document, nil) // it has compiled once
		return again
	})}
}

func compileSchema(document any, engine jsonschema.RegexpEngine) (*jsonschema.Schema, error) {
	library := jsonschema.NewCompiler()
	library.UseLoader(noLoader{})
	library.UseRegexpEngine(engine)
	if err := library.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return library.Compile(schemaURL)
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
				if len(c.errors) > maxErrors {
					break
				}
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

type jsonSchema struct{ validate func(any) error }

// Validate's error is a *fault.Fault of the validation type.
func (s *jsonSchema) Validate(v any) error {
	v, _, err := forValidator(v, 0)
	if err != nil {
		return fault.Validation.New("%v", err)
	}
	if err = s.validate(v); errors.Is(err, errTooManySteps) {
		return fault.Validation.New("%v", err)
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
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
