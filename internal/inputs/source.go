package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/syntax"
)

const readSize = 64 << 10

var errTooLarge = fmt.Errorf("this input is larger than %d MiB; split it up, or look for a quote or bracket that is never closed", MaxRecordSize>>20)

// A source is a window on the text that holds the current record and what has
// been read past it. It reads only when asked for a byte that it lacks, so it
// never waits on a pipe for more than a record needs.
type source struct {
	r    io.Reader
	name string
	err  error // why there is no more text
	full bool  // the record has outgrown the window

	buf     []byte
	start   int  // of the record in buf
	pos     int  // of the cursor in buf
	line    int  // at start
	afterCR bool // the byte before start was a carriage return
}

func newSource(r io.Reader, name string) *source {
	return &source{r: syntax.Decoding(r), name: name, line: 1}
}

// peek returns the byte at the cursor, or false where the text stops.
func (s *source) peek() (byte, bool) {
	if s.pos < len(s.buf) || s.fill() {
		return s.buf[s.pos], true
	}
	return 0, false
}

func (s *source) fill() bool {
	if s.start > 0 {
		s.buf = s.buf[:copy(s.buf, s.buf[s.start:])]
		s.pos, s.start = s.pos-s.start, 0
	}
	// A look ahead may run too far and turn back, so being full is not final.
	if s.full = len(s.buf) > MaxRecordSize+readSize; s.full {
		return false
	}
	for s.err == nil && s.pos == len(s.buf) {
		if cap(s.buf)-len(s.buf) < readSize {
			s.buf = slices.Grow(s.buf, max(readSize, min(len(s.buf), MaxRecordSize+2*readSize-len(s.buf))))
		}
		var n int
		n, s.err = s.r.Read(s.buf[s.pos : s.pos+readSize])
		s.buf = s.buf[:s.pos+n]
	}
	return s.pos < len(s.buf)
}

// stopped says why peek returned false: io.EOF, or a failure with its place.
func (s *source) stopped() error {
	switch {
	case s.full:
		return s.errorf(0, "%w", errTooLarge)
	case errors.Is(s.err, io.EOF):
		return io.EOF
	}
	return s.errorf(0, "%w", s.err)
}

// broken is stopped for callers to whom the end of the text is no failure.
func (s *source) broken() error {
	if s.pos < len(s.buf) || !s.full && (s.err == nil || errors.Is(s.err, io.EOF)) {
		return nil
	}
	return s.stopped()
}

// begin starts a record at the cursor and forgets what lies before it.
func (s *source) begin() {
	if s.pos > s.start {
		s.line = s.lineAt(s.offset())
		s.afterCR = s.buf[s.pos-1] == '\r'
		s.start = s.pos
	}
}

// skipSpace starts a record at the next byte that is not white space.
func (s *source) skipSpace() (byte, bool) {
	for {
		s.begin()
		c, ok := s.peek()
		if !ok || !isSpace(c) {
			return c, ok
		}
		s.pos++
	}
}

// Offsets count from the record's start, so that they survive a fill.
func (s *source) offset() int     { return s.pos - s.start }
func (s *source) seek(offset int) { s.pos = s.start + offset }

// taken is the record up to the cursor. It is valid until the next peek.
func (s *source) taken() []byte { return s.buf[s.start:s.pos] }

// skipUntil moves the cursor to the first byte that stop accepts.
func (s *source) skipUntil(stop func(byte) bool) (byte, bool) {
	for {
		c, ok := s.peek()
		if !ok || stop(c) {
			return c, ok
		}
		s.pos++
	}
}

func (s *source) lineAt(offset int) int {
	line, afterCR := s.line, s.afterCR
	text := s.buf[s.start : s.start+offset]
	if !afterCR && bytes.IndexByte(text, '\r') < 0 {
		return line + bytes.Count(text, []byte{'\n'})
	}
	for _, c := range text {
		if c == '\r' || c == '\n' && !afterCR {
			line++
		}
		afterCR = c == '\r'
	}
	return line
}

func (s *source) errorf(offset int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.name, s.lineAt(offset), fmt.Errorf(format, args...))
}

// checkText refuses a record that is not UTF-8 text.
func (s *source) checkText() error {
	if at := syntax.NotTextAt(s.taken()); at >= 0 {
		return s.errorf(at, "byte 0x%02X is not UTF-8 text; save the file as UTF-8 (in Excel, \"CSV UTF-8\")", s.taken()[at])
	}
	return nil
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
func isSpace(c byte) bool { return c == ' ' || c == '\t' || isBreak(c) }
func isText(c byte) bool  { return !isSpace(c) }
