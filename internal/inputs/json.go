package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/value"
)

// jsonLines reads one value after another. An object may span lines, as jq
// prints it.
type jsonLines struct{ *source }

func (s jsonLines) next() (*value.Doc, error) {
	first, ok := s.skipSpace()
	switch {
	case !ok:
		return nil, s.stopped()
	case first == ',':
		return nil, s.errorf(0, "a comma stands between inputs; remove the commas, or put [ and ] around the whole list")
	case first == '{' || first == '[':
		s.skipNested(mayWait)
	default:
		s.skipUntil(isBreak)
	}
	spansLines := first == '[' && bytes.ContainsAny(bytes.TrimSpace(s.taken()), "\r\n")
	doc, err := s.parse()
	if spansLines && (err == nil || errors.Is(err, errTooLarge)) {
		return nil, s.errorf(0, "an array over several lines could be one input or a list of them; put one input on each line, or name the file .json for a list")
	}
	return doc, err
}

// jsonArray reads the items of one array, whose bracket has been passed.
type jsonArray struct {
	*source
	started bool
}

// openArray tells a list of inputs from JSON Lines whose first input is an
// array. That takes a whole array on the first line, and more after it. It
// looks only at what has arrived, for the list may be long and slow in coming.
func openArray(s *source, named bool) (format, error) {
	s.skipSpace()
	if s.skipNested(noWaiting) && !bytes.ContainsAny(s.taken(), "\r\n") {
		end := s.offset()
		if c, _ := s.skipUntil(isText); c == '[' || c == '{' {
			if named || !bytes.ContainsAny(s.taken()[end:], "\r\n") {
				return nil, s.afterArray()
			}
			s.seek(0)
			return jsonLines{s}, nil
		}
	}
	s.seek(1)
	return &jsonArray{source: s}, nil
}

func (s *source) afterArray() error {
	return s.errorf(s.offset(), "more follows the array; keep to one array, or name the file .jsonl if each line is one input")
}

func (s *jsonArray) next() (*value.Doc, error) {
	c, ok := s.skipSpace()
	if c == ']' {
		s.pos++
		if _, more := s.skipSpace(); more {
			return nil, s.afterArray()
		}
		return nil, s.stopped()
	}
	if ok && s.started {
		if c != ',' {
			return nil, s.errorf(0, "an input is not followed by a comma or ]; put a comma between the items of an array")
		}
		s.pos++
		c, ok = s.skipSpace()
	}
	s.started = true
	switch {
	case !ok:
		return nil, s.unclosed()
	case c == ',' || c == ']':
		return nil, s.errorf(0, "a comma has no input on one side; remove it")
	case c == '{' || c == '[' || c == '"':
		s.skipNested(mayWait)
	default:
		if _, ok := s.skipUntil(func(c byte) bool { return c == ',' || c == ']' || isSpace(c) }); !ok {
			return nil, s.unclosed() // the number may be cut short too
		}
	}
	return s.parse()
}

func (s *jsonArray) unclosed() error {
	if err := s.broken(); err != nil {
		return err
	}
	return s.errorf(0, "the array is never closed; add the ], or see whether the file was cut short")
}

// How far skipNested may go.
const (
	mayWait   = true
	noWaiting = false
)

// skipNested moves past the object, array or string at the cursor and reports
// whether it found the end. It leaves the checking to parse, but stops where a
// line was evidently cut short, so that the rest of the file is not swallowed.
func (s *source) skipNested(mayRead bool) bool {
	var (
		depth           int
		quoted, escaped bool
		last            byte = ',' // outside strings and white space
	)
	for s.pos < len(s.buf) || mayRead && s.fill() {
		c := s.buf[s.pos]
		switch {
		case quoted && isBreak(c):
			return false
		case escaped:
			escaped = false
		case c == '"':
			quoted, last = !quoted, c
		case quoted:
			escaped = c == '\\'
		case c == '{' || c == '[':
			if last != ',' && last != ':' && last != '[' {
				if !isBreak(s.buf[s.pos-1]) {
					s.pos++ // on the same line it is the bracket that is wrong
				}
				return false
			}
			depth, last = depth+1, c
		case c == '}' || c == ']':
			depth, last = depth-1, c
		case isText(c):
			last = c
		}
		s.pos++
		if depth == 0 && !quoted {
			return true
		}
	}
	return false
}

// parse checks the record as one JSON value.
func (s *source) parse() (*value.Doc, error) {
	if err := s.broken(); err != nil {
		return nil, err
	}
	if s.offset() > MaxRecordSize {
		return nil, s.errorf(0, "%w", errTooLarge)
	}
	doc, err := value.Parse(bytes.TrimRight(s.taken(), " \t\r\n"))
	syntax, wrong := errors.AsType[*value.SyntaxError](err)
	if !wrong {
		return doc, err
	}
	if err := s.checkText(); err != nil {
		return nil, err
	}
	at := 0
	for range syntax.Line - 1 {
		at += bytes.IndexByte(s.taken()[at:], '\n') + 1
	}
	fix := fmt.Sprintf("correct the input that begins on line %d", s.line)
	switch {
	case strings.Contains(syntax.Cause, "'/'"), strings.Contains(syntax.Cause, "'#'"):
		fix = "JSON has no comments"
	case strings.Contains(syntax.Cause, "'`'"):
		fix = removeFence
	case strings.Contains(syntax.Cause, `'\''`), strings.Contains(syntax.Cause, "'“'"):
		fix = `JSON takes only straight double quotes (")`
	case strings.Contains(syntax.Cause, "'}' at start of string"), strings.Contains(syntax.Cause, "']' at start of value"):
		fix = "remove the comma before it"
	case strings.Contains(syntax.Cause, "at start of string"):
		fix = "put double quotes around each name, and check that the shell has not removed them"
	}
	return nil, s.errorf(at, "invalid JSON: %s; %s", syntax.Cause, fix)
}

const removeFence = "remove the ``` lines that came with a copy from Markdown"
