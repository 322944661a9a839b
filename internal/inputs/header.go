package inputs

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"strings"
	"unicode"
)

// maxTitleRows is how far down a header is looked for.
const maxTitleRows = 20

// A heading is a row that may be the header, as one separator splits it.
type heading struct {
	*row
	separator byte
	end       int  // the offset after it
	filled    int  // cells that are not empty
	fits      bool // the next row has a cell for each column, and no more
	alone     bool // there is no next row
}

// openTable finds the separator and the header. Rows of one cell above a wider
// table are its title. named is whether the file's name says that it is CSV.
func openTable(s *source, named bool) (format, error) {
	separators := s.separators()
	first, err := s.readHeading(separators)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(first.text, []byte("```")) {
		return nil, s.errorf(first.at, "this is not a header; %s", removeFence)
	}
	header := first
	if first.filled == 1 {
		if header, err = s.belowTitle(first, separators); err != nil {
			return nil, err
		}
	}
	s.seek(header.end)
	if err := s.checkText(); err != nil {
		return nil, err
	}
	if header.holdsData() || !named && header.filled == 1 && bytes.ContainsFunc(header.text, isNotInWords) {
		return nil, s.errorf(header.at, "this is neither JSON nor a CSV header; put a line of column names at the top, or write one JSON value on each line")
	}
	return newTable(s, header)
}

// separators returns those that the file may use, and passes Excel's sep= line.
func (s *source) separators() string {
	s.skipUntil(isText)
	s.skipUntil(isBreak)
	line := bytes.Trim(s.taken(), "\" \r\n")
	if len(line) > 4 && bytes.EqualFold(line[:4], []byte("sep=")) && len(bytes.Trim(line[5:], ",;\t")) == 0 {
		return string(line[4:5])
	}
	s.seek(0)
	if extension(s.name) == ".tsv" {
		return "\t,;|"
	}
	return ",;\t|"
}

// readHeading reads the next row that has text, by the separator that suits it best.
func (s *source) readHeading(separators string) (heading, error) {
	s.skipEmptyRows(separators)
	var (
		from    = s.offset()
		best    heading
		failure error
	)
	for _, separator := range []byte(separators) {
		s.seek(from)
		h := heading{row: new(row), separator: separator}
		if err := s.readFilledRow(h.row, separator); err != nil {
			if failure == nil {
				failure = err
			}
			continue
		}
		s.weigh(&h)
		if best.row == nil || h.beats(best) {
			best = h
		}
	}
	// A row that one separator cannot read and no other can split is malformed.
	if best.row == nil || failure != nil && len(best.ends) == 1 {
		return best, failure
	}
	s.seek(best.end)
	return best, nil
}

// skipEmptyRows passes lines of nothing but separators and spaces.
func (s *source) skipEmptyRows(separators string) {
	from := s.offset()
	_, more := s.skipUntil(func(c byte) bool { return isText(c) && strings.IndexByte(separators, c) < 0 })
	if more {
		s.seek(from + bytes.LastIndexAny(s.taken()[from:], "\r\n") + 1)
	}
}

func (s *source) weigh(h *heading) {
	h.end = s.offset()
	for i := range h.width {
		if len(h.cell(i)) > 0 {
			h.filled++
		}
	}
	// By a wrong separator, the next row could open a quote and wait for ever on a pipe.
	if h.filled > 1 {
		var next row
		err := s.readFilledRow(&next, h.separator)
		h.fits = err == nil && next.width <= h.width && len(next.ends) >= h.width
		h.alone = errors.Is(err, io.EOF)
	}
}

func (h heading) beats(other heading) bool {
	switch {
	case h.fits != other.fits:
		return h.fits
	case h.filled != other.filled:
		return h.filled > other.filled
	}
	return len(h.ends) > len(other.ends)
}

// belowTitle returns the header of a file whose first row has one cell: that
// row if the table has one column, or else the first wider row.
func (s *source) belowTitle(first heading, separators string) (heading, error) {
	oneWord := !bytes.ContainsRune(first.text, ' ')
	above, setOff := first, false
	for i := range maxTitleRows {
		h, err := s.readHeading(separators)
		if err != nil {
			break // reading the rows reports it, in its turn
		}
		gap := s.lineAt(h.at) > s.lineAt(above.end)
		if i == 0 {
			setOff = gap
		}
		if h.filled > 1 && (h.fits || gap || !oneWord && len(separators) > 1 && h.separator != ',') {
			// "name" above "Smith, John" is as likely one column as a title and two.
			prose := bytes.Contains(s.taken()[h.at:], []byte{h.separator, ' '})
			if !gap && len(above.ends) == 1 && (oneWord || prose || h.alone) {
				return h, s.errorf(h.at, "this row has %d cells and line %d has one; if that is a title, put an empty line below it, and if it is the header, put quotes around cells that hold %q",
					h.filled, s.lineAt(above.at), h.separator)
			}
			return h, nil
		}
		if oneWord && !setOff {
			break
		}
		above = h
	}
	if setOff && !oneWord || first.text[0] == '#' {
		return first, s.errorf(first.at, "this could be a title or the name of the only column; delete it if it is a title, or else make it one plain word")
	}
	return first, nil
}

// holdsData reports cells that nobody names a column with, so that the first
// input of a file without a header is not lost.
func (h heading) holdsData() bool {
	for i := range h.width {
		cell := string(h.cell(i))
		_, notAddress := netip.ParseAddr(cell)
		user, domain, _ := strings.Cut(cell, "@")
		email := user != "" && strings.Contains(domain, ".") && !strings.Contains(cell, " ") && !strings.HasPrefix(domain, "odata.")
		if notAddress == nil || email || strings.HasPrefix(cell, "http://") || strings.HasPrefix(cell, "https://") {
			return true
		}
	}
	return bytes.ContainsFunc(h.text, unicode.IsDigit) && !bytes.ContainsFunc(h.text, unicode.IsLetter)
}

func isNotInWords(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" _-", r) }
