package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is a node's JSON type.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// A Node is a value and where it was written. Nodes are immutable, and an
// alias is the very node of its anchor.
type Node struct {
	Kind         Kind
	Line, Column int // from 1; columns count characters
	// Text is a string's content, or the spelling of another scalar.
	Text    string
	Members []Member // of an Object, in order
	Items   []*Node  // of an Array

	value any
	// written is the source from this node on.
	written string
	// size and height are those of the tree with its aliases expanded.
	size, height int
}

// A Member is one entry of an object. Key.Text is its name.
type Member struct{ Key, Value *Node }

// Value returns the node as package value represents it, in constant time.
// That of a nil node is nil.
func (n *Node) Value() any {
	if n == nil {
		return nil
	}
	return n.value
}

// nodeSize is what a node weighs besides its text, so that aliases to empty
// values are not free.
const nodeSize = 16

func (n *Node) setScalar(kind Kind, text string, v any) {
	n.Kind, n.Text, n.value, n.size = kind, text, v, nodeSize+len(text)
}

func (n *Node) setItems(items []*Node) {
	values := make([]any, len(items))
	n.Kind, n.Items, n.value, n.size = Array, items, values, nodeSize
	for i, item := range items {
		values[i] = item.value
		n.hold(item)
	}
}

func (n *Node) setMembers(members []Member) error {
	values := make(map[string]any, len(members))
	n.Kind, n.Members, n.value, n.size = Object, members, values, nodeSize
	for _, m := range members {
		if _, taken := values[m.Key.Text]; taken {
			return duplicate(members, m.Key)
		}
		values[m.Key.Text] = m.Value.value
		n.hold(m.Key)
		n.hold(m.Value)
	}
	return nil
}

func (n *Node) hold(child *Node) {
	n.size += child.size
	n.height = max(n.height, child.height+1)
}

func duplicate(members []Member, key *Node) error {
	first := 0
	for members[first].Key.Text != key.Text {
		first++
	}
	return key.errorf("the key %.80q is already on line %d; keep one of the two", key.Text, members[first].Key.Line)
}

func (n *Node) errorf(format string, args ...any) error {
	return &Error{Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}

// Position returns where the byte of Text at offset was written. Where quoting
// or folding hides that, it returns the position of the node.
func (n *Node) Position(offset int) (line, column int) {
	// Each call walks from the start, and one string may hold many mistakes.
	if offset > 32<<10 {
		return n.Line, n.Column
	}
	at := cursor{rest: n.written, line: n.Line, column: n.Column}
	var quote rune
	switch first := at.peek(); first {
	case '"', '\'':
		quote = first
		at.step()
	case '|', '>':
		at.seek(n.Line+1, 1)
	}
	for i, want := range n.Text {
		if unicode.IsSpace(want) {
			continue
		}
		for unicode.IsSpace(at.peek()) || quote == '"' && hasSpaceEscape(at.rest) {
			if at.step() == '\\' {
				at.step()
			}
		}
		if i >= offset {
			break
		}
		got := at.step()
		if got == '\\' && quote == '"' || got == '\'' && quote == '\'' {
			got = at.step()
		}
		if got != want {
			return n.Line, n.Column
		}
	}
	return at.line, at.column
}

func hasSpaceEscape(s string) bool {
	return len(s) > 1 && s[0] == '\\' && strings.IndexByte("nrt \r\n", s[1]) >= 0
}

// A cursor moves forward through text, so placing every node takes one pass.
type cursor struct {
	rest         string
	line, column int
}

func startOf(text string) cursor { return cursor{rest: text, line: 1, column: 1} }

func (c *cursor) peek() rune {
	r, _ := utf8.DecodeRuneInString(c.rest)
	return r
}

func (c *cursor) step() rune {
	r, size := utf8.DecodeRuneInString(c.rest)
	c.rest = c.rest[size:]
	c.column++
	if r == '\n' || r == '\r' && c.peek() != '\n' {
		c.line, c.column = c.line+1, 1
	}
	return r
}

func (c *cursor) seek(line, column int) {
	for c.rest != "" && (c.line < line || c.line == line && c.column < column) {
		c.step()
	}
}

// leave advances until only so many bytes remain.
func (c *cursor) leave(remaining int) {
	for len(c.rest) > max(remaining, 0) {
		c.step()
	}
}

func (c *cursor) node() *Node { return &Node{Line: c.line, Column: c.column, written: c.rest} }
