package inputs

import (
	"errors"
	"io"

	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// ReadOne reads a file that is a single input: YAML if its name says so, and
// otherwise JSON.
func ReadOne(r io.Reader, name string) (*value.Doc, error) {
	s := newSource(r, name)
	switch extension(name) {
	case ".yaml", ".yml":
		return s.readYAML()
	case ".csv", ".tsv":
		return nil, s.errorf(0, "CSV holds an input in each row; give it to --inputs")
	}
	first, ok := s.skipSpace()
	if !ok {
		return nil, s.noInput()
	}
	if first == '{' || first == '[' {
		s.skipNested(mayWait)
	} else {
		s.skipUntil(isBreak)
	}
	doc, err := s.parse()
	if err != nil {
		return nil, err
	}
	if _, more := s.skipSpace(); more {
		return nil, s.errorf(0, "more follows the JSON value; keep to one, or give a list of inputs to --inputs")
	}
	if err := s.broken(); err != nil {
		return nil, err
	}
	return doc, nil
}

func (s *source) readYAML() (*value.Doc, error) {
	text, err := io.ReadAll(io.LimitReader(s.r, syntax.MaxSize+1))
	if err != nil {
		return nil, s.errorf(0, "%w", err)
	}
	root, err := syntax.Parse(text)
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		s.line = wrong.Line
		return nil, s.errorf(0, "%s", wrong.Message)
	}
	if root == nil {
		return nil, s.noInput()
	}
	return value.Of(root.Value()), nil
}

func (s *source) noInput() error {
	if err := s.broken(); err != nil {
		return err
	}
	return s.errorf(0, "the file is empty; write {} for an input with nothing in it")
}
