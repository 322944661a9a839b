// Package inputs reads the files that people start runs from: JSON Lines, a
// JSON array, or CSV with a header.
//
// A misread input starts a run that nobody asked for, so where a file can mean
// two things the reader stops and says so. Errors read "name:line: cause; fix".
package inputs

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir/weir/internal/value"
)

// MaxRecordSize is the most bytes that one input may take.
const MaxRecordSize = 15 << 20

// A Reader streams inputs. It holds one at a time, and returns each as soon as
// its last byte has arrived.
type Reader struct {
	src    *source
	format format
	err    error
}

type format interface {
	next() (*value.Doc, error)
}

// NewReader reads inputs from r. The name goes into errors, and its extension
// decides the format where it can; otherwise the content does.
func NewReader(r io.Reader, name string) *Reader {
	return &Reader{src: newSource(r, name)}
}

// Next returns the next input, or io.EOF after the last. An error is final:
// later calls repeat it.
func (r *Reader) Next() (*value.Doc, error) {
	if r.format == nil && r.err == nil {
		r.format, r.err = detect(r.src)
	}
	if r.err != nil {
		return nil, r.err
	}
	var doc *value.Doc
	doc, r.err = r.format.next()
	return doc, r.err
}

// Blame puts the file and line of the last input before an error about it.
func (r *Reader) Blame(err error) error { return r.src.errorf(0, "%w", err) }

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

func detect(s *source) (format, error) {
	ext := extension(s.name)
	switch ext {
	case ".csv", ".tsv":
		return openTable(s, true)
	case ".jsonl", ".ndjson":
		return jsonLines{s}, nil
	case ".xlsx", ".xls", ".ods":
		return nil, s.errorf(0, "a workbook cannot be read; save the sheet as CSV")
	case ".yaml", ".yml":
		return nil, s.errorf(0, "a list of inputs cannot be YAML; use JSON Lines, a JSON array or CSV")
	}
	first, ok := s.skipUntil(isText)
	switch {
	case !ok:
		return nil, s.stopped()
	case first == '[':
		return openArray(s, ext == ".json")
	case first == '{' || ext == ".json":
		return jsonLines{s}, nil
	}
	s.skipUntil(isBreak)
	scalar := jsontext.Value(bytes.TrimSpace(s.taken())).IsValid()
	s.seek(0)
	if scalar {
		return jsonLines{s}, nil
	}
	return openTable(s, false)
}
