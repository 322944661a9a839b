// Package syntax reads YAML 1.2 or JSON into a tree that knows its positions.
package syntax

import "fmt"

const (
	// MaxSize limits a file's bytes, and also what its aliases may add.
	MaxSize = 4 << 20
	// MaxDepth limits the nesting of objects and arrays.
	MaxDepth = 256
	// maxNodes limits keys and values, each of which costs far more than its bytes.
	maxNodes = 500_000
)

// An Error says where a file cannot be read, and why.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

// Parse reads one document in UTF-8, or in UTF-16 with a byte order mark. An
// empty one gives a nil node. The error is an *Error.
func Parse(data []byte) (*Node, error) {
	if len(data) > MaxSize {
		return nil, &Error{1, 1, fmt.Sprintf("the file is over the limit of %d MiB; split it, or move large data out of it", MaxSize>>20)}
	}
	data = Decode(data)
	text := string(data)
	if offset := NotTextAt(data); offset >= 0 {
		return nil, notText(text, offset)
	}
	if isJSON(data) {
		return parseJSON(text)
	}
	return parseYAML(text)
}

func notText(text string, offset int) error {
	at := startOf(text)
	for len(at.rest) > len(text)-offset {
		at.step()
	}
	return at.node().errorf("the byte 0x%02X is not UTF-8 text; save the file as UTF-8", text[offset])
}

var (
	errTooDeep = fmt.Errorf("this is nested more than %d levels deep; flatten it", MaxDepth)
	errTooMany = fmt.Errorf("the file has more than %d keys and values; move large data out of it", maxNodes)
)
