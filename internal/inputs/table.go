package inputs

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir/weir/internal/value"
)

// A table turns each CSV row into an object of strings.
type table struct {
	*source
	separator  byte
	header     *row
	headerLine int
	members    [][]byte // `"name":` for each column, nil where it has no name
	row        row
	begun      bool
	object     []byte
}

func newTable(s *source, h heading) (*table, error) {
	t := &table{source: s, separator: h.separator, header: h.row, headerLine: s.lineAt(h.at)}
	columns := map[string]int{}
	for i := range h.width {
		name := h.cell(i)
		if len(name) == 0 {
			t.members = append(t.members, nil)
			continue
		}
		if first, twice := columns[string(name)]; twice {
			return nil, s.errorf(h.at, "columns %d and %d are both named %.60q; rename one, or add a header if there is none", first+1, i+1, name)
		}
		columns[string(name)] = i
		t.members = append(t.members, append(quote(nil, name), ':'))
	}
	return t, nil
}

func (t *table) next() (*value.Doc, error) {
	for {
		t.begin()
		if err := t.readRow(&t.row, t.separator); err != nil {
			return nil, err
		}
		if t.row.width == 0 || t.repeatsHeader() {
			continue
		}
		if !t.begun && t.holdsUnits() {
			return nil, t.errorf(0, "this looks like a row of units; delete it, or move it below another row if it is an input")
		}
		t.begun = true
		return t.encode()
	}
}

// repeatsHeader finds the seam in files that were joined end to end.
func (t *table) repeatsHeader() bool {
	width := t.header.width
	return width > 1 && t.row.width == width &&
		bytes.Equal(t.row.text, t.header.text) && slices.Equal(t.row.ends[:width], t.header.ends[:width])
}

// isTotal finds the row that a spreadsheet adds below a table: a label, then
// only figures and gaps.
func (t *table) isTotal() bool {
	label := t.row.cell(0)
	sums := t.row.text[len(label):]
	label = bytes.TrimSuffix(label, []byte(":"))
	return slices.ContainsFunc(totalLabels, func(total string) bool { return len(label) == len(total) && strings.EqualFold(string(label), total) }) &&
		t.taken()[0] != '"' && bytes.ContainsFunc(sums, unicode.IsDigit) && !bytes.ContainsFunc(sums, unicode.IsLetter)
}

var totalLabels = []string{"total", "totals", "subtotal", "grand total"}

func (t *table) encode() (*value.Doc, error) {
	if err := t.checkText(); err != nil {
		return nil, err
	}
	switch columns := len(t.members); {
	case t.row.width > columns:
		return nil, t.errorf(0, "the row has %d cells, but the header on line %d has %d; put quotes around a cell that holds %q, name every column, or delete line %[2]d if it is a title",
			t.row.width, t.headerLine, columns, t.separator)
	case len(t.row.ends) < columns:
		return nil, t.errorf(0, "the row has only %d of the %d cells in the header on line %d; add a %q for each empty cell, or delete the row if it is a note",
			len(t.row.ends), columns, t.headerLine, t.separator)
	}
	if t.isTotal() {
		return nil, t.errorf(0, "this looks like a row of totals; delete it, or put quotes around its first cell if it is an input")
	}
	object := t.object[:0]
	object = append(object, '{')
	for i, member := range t.members {
		if cell := t.row.cell(i); member != nil {
			object = append(quote(append(object, member...), cell), ',')
		} else if len(cell) > 0 {
			return nil, t.errorf(0, "column %d has a value, but no name in the header on line %d; name the column or delete it", i+1, t.headerLine)
		}
	}
	if len(object) > MaxRecordSize {
		return nil, t.errorf(0, "%w", errTooLarge)
	}
	object[len(object)-1] = '}'
	t.object = object
	return value.Trusted(bytes.Clone(object)), nil
}

func quote(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // it fails only on what checkText refuses
	return dst
}
