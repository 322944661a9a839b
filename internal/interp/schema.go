package interp

import (
	"errors"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// validate checks a document against the schema of one of f's stages, if it has one.
func (r *Run) validate(f *Frame, stage *workflow.Stage, doc *value.Doc, what string) error {
	schema, err := r.schemaOf(f, stage)
	if schema == nil || err != nil {
		return err
	}
	if err := schema.Validate(doc.Value()); err != nil {
		if mismatch, ok := errors.AsType[*fault.Fault](err); ok {
			err = errors.New(mismatch.Detail)
		}
		return fault.Validation.New("the %s does not match its schema: %v", what, err)
	}
	return nil
}

func (r *Run) schemaOf(f *Frame, stage *workflow.Stage) (schema workflow.Schema, err error) {
	if stage.SchemaSource == nil {
		return stage.Schema, nil
	}
	input := f.input
	if f.Phase == entering {
		input = f.raw
	}
	source, err := stage.SchemaSource.Eval(input.Value(), r.at(f))
	if err == nil {
		schema, err = r.host.Schema(source)
	}
	f.Unchecked = err != nil
	return schema, err
}
