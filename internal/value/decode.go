package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A SyntaxError says where JSON is wrong.
type SyntaxError struct {
	Line, Column int
	Cause        string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// As in jq, the last of two members with one name wins.
var lenient = jsontext.AllowDuplicateNames(true)

// Parse checks that text is one JSON value within MaxDepth and returns a
// compact copy. Its error is a *SyntaxError.
func Parse(text []byte) (*Doc, error) {
	if jsontext.Value(text).IsValid(lenient) {
		if short, ok := compact(text); ok {
			return Trusted(short), nil
		}
	}
	if at := tooDeep(text); at >= 0 {
		return nil, syntaxError(text, at, errTooDeep.Error())
	}
	_, err := jsontext.AppendFormat(nil, text, lenient)
	return nil, locate(text, err)
}

// compact copies valid JSON without the white space between its tokens, unless it is too deep.
func compact(text []byte) (_ []byte, ok bool) {
	out, from, depth := make([]byte, 0, len(text)), 0, 0
	for i := 0; i < len(text) && depth <= MaxDepth; i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ' ', '\t', '\r', '\n':
			out, from = append(out, text[from:i]...), i+1
		}
	}
	if out = append(out, text[from:]...); len(out) < cap(out)/2 {
		out = bytes.Clone(out)
	}
	return slices.Clip(out), depth == 0
}

// endOfString returns the offset of the quote that closes the one at open, or the text's length.
func endOfString(text []byte, open int) int {
	for i := open; ; {
		next := bytes.IndexByte(text[i+1:], '"')
		if next < 0 {
			return len(text)
		}
		i += 1 + next
		escapes := 0
		for text[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

// tooDeep returns the offset of the first bracket beyond MaxDepth, or -1.
func tooDeep(text []byte) int {
	if bytes.Count(text, []byte{'['})+bytes.Count(text, []byte{'{'}) <= MaxDepth {
		return -1
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i)
		case '[', '{':
			if depth++; depth > MaxDepth {
				return i
			}
		case ']', '}':
			depth--
		}
	}
	return -1
}

func locate(text []byte, err error) *SyntaxError {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return syntaxError(text, len(text), "the text ends before the value does")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntaxError(text, int(syntax.ByteOffset), syntax.Err.Error())
	}
	return syntaxError(text, 0, err.Error())
}

func syntaxError(text []byte, offset int, cause string) *SyntaxError {
	before := text[:min(offset, len(text))]
	return &SyntaxError{
		Line:   1 + bytes.Count(before, []byte{'\n'}),
		Column: 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Cause:  cause,
	}
}

type decoder struct {
	source bytes.Buffer
	tokens jsontext.Decoder
	// names spares the records of a table a copy each of the same few.
	names [64]string
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode builds the value of one JSON text. Its error is a *SyntaxError.
func Decode(text []byte) (any, error) {
	if at := tooDeep(text); at >= 0 {
		return nil, syntaxError(text, at, errTooDeep.Error())
	}
	return decode(text)
}

func decode(text []byte) (any, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.source = *bytes.NewBuffer(text) // jsontext reads a Buffer in place
	d.tokens.Reset(&d.source, lenient)
	v, err := d.next()
	if err != nil {
		return nil, locate(text, err)
	}
	if rest := bytes.TrimLeft(text[d.tokens.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, syntaxError(text, len(text)-len(rest), "more text follows the value")
	}
	return v, nil
}

func (d *decoder) next() (any, error) {
	if d.tokens.PeekKind() == '0' {
		literal, err := d.tokens.ReadValue()
		if err != nil {
			return nil, err
		} else if len(literal) < 19 && !bytes.ContainsAny(literal, ".eE") {
			n, _ := strconv.Atoi(string(literal)) // it fits, and this way the string is not allocated
			return n, nil
		}
		return Number(string(literal)), nil
	}
	token, err := d.tokens.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return token.String(), nil
	case '[':
		return d.array()
	case '{':
		return d.object()
	default:
		return nil, nil
	}
}

func (d *decoder) array() (any, error) {
	items := []any{}
	for d.tokens.PeekKind() != ']' {
		item, err := d.next()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := d.tokens.ReadToken()
	return items, err
}

func (d *decoder) object() (any, error) {
	members := map[string]any{}
	for d.tokens.PeekKind() != '}' {
		quoted, err := d.tokens.ReadValue()
		if err != nil {
			return nil, err
		}
		name := d.name(quoted)
		if members[name], err = d.next(); err != nil {
			return nil, err
		}
	}
	_, err := d.tokens.ReadToken()
	return members, err
}

func (d *decoder) name(quoted []byte) string {
	plain := quoted[1 : len(quoted)-1]
	if len(plain) == 0 || len(plain) > 64 || bytes.IndexByte(plain, '\\') >= 0 {
		plain, _ = jsontext.AppendUnquote(nil, quoted) // the decoder has checked it
		return string(plain)
	}
	known := &d.names[(len(plain)+7*int(plain[0])+31*int(plain[len(plain)-1]))%len(d.names)]
	if *known != string(plain) {
		*known = string(plain)
	}
	return *known
}

// Number returns the value of a JSON number literal.
func Number(literal string) any {
	if strings.ContainsAny(literal, ".eE") { // spares Atoi making an error
		return json.Number(literal)
	}
	n, err := strconv.Atoi(literal)
	if err == nil {
		return n
	}
	// Parsing digits takes quadratic time, so absurdly long integers stay text.
	if errors.Is(err, strconv.ErrRange) && len(literal) <= 1000 {
		if n, ok := new(big.Int).SetString(literal, 10); ok {
			return n
		}
	}
	return json.Number(literal)
}
