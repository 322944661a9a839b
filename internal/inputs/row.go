package inputs

import "bytes"

// A row is the cells of one CSV record.
type row struct {
	at    int    // its offset in the source
	text  []byte // the cells, end to end
	ends  []int
	width int // cells up to the last that is not empty
}

func (r *row) cell(i int) []byte {
	if i == 0 {
		return r.text[:r.ends[0]]
	}
	return r.text[r.ends[i-1]:r.ends[i]]
}

// maxColumns is four times what a spreadsheet holds.
const maxColumns = 1 << 16

// readRow reads the record at the cursor into r. It follows RFC 4180, and also
// drops spaces around a cell while keeping those inside its quotes, and takes a
// quote in the middle of a cell (24" screen) as text. encoding/csv can do the
// first only by halves, and the second only by also passing unclosed quotes.
func (s *source) readRow(r *row, separator byte) error {
	*r = row{at: s.offset(), text: r.text[:0], ends: r.ends[:0]}
	if _, ok := s.peek(); !ok {
		return s.stopped()
	}
	endsCell := func(c byte) bool { return c == separator || isBreak(c) }
	endsPadding := func(c byte) bool { return endsCell(c) || isText(c) }
	for {
		before := len(r.text)
		c, ok := s.skipUntil(endsPadding)
		if ok && c == '"' {
			opening := s.offset()
			if err := s.readQuoted(r); err != nil {
				return err
			}
			if c, ok = s.skipUntil(endsPadding); ok && !endsCell(c) {
				return s.errorf(opening, `text follows a cell's closing quote; close each quoted cell, and write a quote inside one as ""`)
			}
		} else {
			from := s.offset()
			c, ok = s.skipUntil(endsCell)
			r.text = append(r.text, bytes.TrimSpace(s.taken()[from:])...)
		}
		if r.ends = append(r.ends, len(r.text)); len(r.text) > before {
			r.width = len(r.ends)
		}
		if len(r.ends) > maxColumns {
			return s.errorf(r.at, "the row has more than %d cells; put each input on a line of its own", maxColumns)
		}
		if !ok {
			return s.broken()
		}
		s.pos++
		if c != separator {
			return nil
		}
	}
}

// readQuoted appends the quoted cell at the cursor, with line breaks as \n.
func (s *source) readQuoted(r *row) error {
	opening := s.offset()
	for last := byte('"'); ; {
		s.pos++
		c, ok := s.peek()
		switch {
		case !ok:
			if err := s.broken(); err != nil {
				return err
			}
			return s.errorf(opening, `a quote is never closed; close it, and write a quote inside a cell as ""`)
		case c == '"':
			s.pos++
			if c, _ := s.peek(); c != '"' {
				return nil
			}
			r.text = append(r.text, c)
		case c == '\r':
			r.text = append(r.text, '\n')
		case c != '\n' || last != '\r':
			r.text = append(r.text, c)
		}
		last = c
	}
}

// readFilledRow is readRow that passes over empty rows and keeps the record's start.
func (s *source) readFilledRow(r *row, separator byte) error {
	for {
		if err := s.readRow(r, separator); err != nil || r.width > 0 {
			return err
		}
	}
}
