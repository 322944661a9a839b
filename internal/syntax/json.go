package syntax

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir/weir/internal/value"
)

const jsonSpace = " \t\r\n"

// Duplicates are left to setMembers, which can name both places.
var anyNames = jsontext.AllowDuplicateNames(true)

// isJSON also claims broken JSON that opens with a quoted key or a comment,
// because YAML would read a mistake in it, such as that comment, as a string.
func isJSON(data []byte) bool {
	rest, object := bytes.CutPrefix(bytes.TrimLeft(data, jsonSpace), []byte("{"))
	opens := func(with string) bool { return bytes.HasPrefix(bytes.TrimLeft(rest, jsonSpace), []byte(with)) }
	return object && opens(`"`) || opens("//") || opens("/*") || jsontext.Value(data).IsValid(anyNames)
}

type jsonReader struct {
	text   string
	tokens *jsontext.Decoder
	at     cursor
	nodes  int
}

func parseJSON(text string) (*Node, error) {
	r := &jsonReader{text: text, tokens: jsontext.NewDecoder(strings.NewReader(text), anyNames), at: startOf(text)}
	root, err := r.next()
	if err != nil {
		return nil, err
	}
	if r.skip(jsonSpace); r.at.rest != "" {
		return nil, r.at.node().errorf("more text follows the JSON value; keep one document in a file")
	}
	return root, nil
}

// skip moves the cursor past the last token and the given characters.
func (r *jsonReader) skip(characters string) {
	r.at.leave(len(strings.TrimLeft(r.text[r.tokens.InputOffset():], characters)))
}

// next returns nil at the end of a collection.
func (r *jsonReader) next() (*Node, error) {
	r.skip(jsonSpace + ",:")
	n := r.at.node()
	token, err := r.tokens.ReadToken()
	if err != nil {
		return nil, r.explain(err)
	}
	kind := token.Kind()
	if kind == ']' || kind == '}' {
		return nil, nil
	}
	if r.nodes++; r.nodes > maxNodes {
		return nil, n.errorf("%v", errTooMany)
	}
	switch kind {
	case 'n':
		n.setScalar(Null, "null", nil)
	case 't', 'f':
		n.setScalar(Bool, token.String(), token.Bool())
	case '0':
		n.setScalar(Number, token.String(), value.Number(token.String()))
	case '"':
		text := token.String()
		n.setScalar(String, text, text)
	default:
		return n, r.collection(n, kind)
	}
	return n, nil
}

func (r *jsonReader) collection(n *Node, kind jsontext.Kind) error {
	if r.tokens.StackDepth() > MaxDepth {
		return n.errorf("%v", errTooDeep)
	}
	var children []*Node
	for {
		child, err := r.next()
		if err != nil {
			return err
		}
		if child == nil {
			break
		}
		children = append(children, child)
	}
	if kind == '[' {
		n.setItems(children)
		return nil
	}
	members := make([]Member, len(children)/2)
	for i := range members {
		members[i] = Member{children[2*i], children[2*i+1]}
	}
	return n.setMembers(members)
}

func (r *jsonReader) explain(err error) error {
	at := startOf(r.text)
	invalid, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		at.leave(0)
		return at.node().errorf("the JSON ends too early; close its brackets and quotes")
	}
	at.leave(len(r.text) - int(invalid.ByteOffset))
	if at.peek() == ',' || at.peek() == '/' {
		return at.node().errorf("invalid JSON: %v; JSON has no trailing commas or comments", invalid.Err)
	}
	return at.node().errorf("invalid JSON: %v; check the quotes and commas here", invalid.Err)
}
