package workflow

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// A uriTemplate is a URI with {name} or ${ } in it. Values are percent-encoded,
// except that of a ${ } at the very start, which is the base.
type uriTemplate []uriPart

// A uriPart is text, a property of the input or an expression.
type uriPart struct {
	text     string
	property bool
	value    Template
	place    uriPlace
}

type uriPlace uint8

const (
	inPath  uriPlace = iota
	inBase           // the value is the start of the URI
	inHost           // the value may bring a port with it
	inQuery          // the value may be empty
)

// uri compiles a string in which {name} stands for a property of the input.
func (c *compiler) uri(n *node) Template {
	spans := split(n.Text)
	if len(spans) == 1 && spans[0].jq || !strings.Contains(n.Text, "{") {
		return c.stringTemplate(n)
	}
	var t uriTemplate
	for _, s := range spans {
		if s.jq {
			t = append(t, uriPart{text: s.text, value: orUnknown(c.jq(n, s))})
			continue
		}
		for rest := s.text; rest != ""; {
			text, after, found := strings.Cut(rest, "{")
			if t = append(t, uriPart{text: text}); !found {
				break
			}
			name, tail, closed := strings.Cut(after, "}")
			if !closed || name == "" || strings.ContainsAny(name[:1], `+#./;?&{" `) || strings.HasSuffix(text, "$") {
				c.spanError(n, s.offset+len(s.text)-len(after)-1,
					"this is not a placeholder; write {name} for a property of the input, ${ .name } for an expression, or %7B for a brace")
				return unknown{}
			}
			t, rest = append(t, uriPart{text: name, property: true}), tail
		}
	}
	t.locate()
	return t
}

func (p *uriPart) isText() bool { return !p.property && p.value == nil }

func (t uriTemplate) locate() {
	slashes, query := 0, false
	for i := range t {
		switch p := &t[i]; {
		case p.isText():
			slashes += strings.Count(p.text, "/")
			query = query || strings.ContainsAny(p.text, "?#")
		case i == 0:
			p.place, slashes = inBase, 2
		case query:
			p.place = inQuery
		case slashes == 2:
			p.place = inHost
		}
	}
}

// sample is the URI with a digit for each value, which suits a host or a port.
func (t uriTemplate) sample() string {
	var uri strings.Builder
	for _, p := range t {
		switch {
		case p.isText():
			uri.WriteString(p.text)
		case p.place == inBase:
			uri.WriteString("http://base")
		default:
			uri.WriteString("1")
		}
	}
	return uri.String()
}

func (t uriTemplate) Eval(input any, env *expr.Env) (any, error) {
	properties, _ := input.(map[string]any)
	var uri []byte
	for _, p := range t {
		if p.isText() {
			uri = append(uri, p.text...)
			continue
		}
		text, err := p.eval(properties, input, env)
		switch {
		case err != nil:
			return nil, err
		case p.place == inBase:
			if len(t) > 1 && strings.HasPrefix(t[1].text, "/") {
				text = strings.TrimSuffix(text, "/")
			}
		case p.place == inHost:
			text = percentEncode(text, ":[]")
		default:
			text = percentEncode(text, "")
		}
		if uri = append(uri, text...); len(uri) > maxURL {
			return nil, fmt.Errorf("the URI %w", errLongURL)
		}
	}
	return string(uri), nil
}

func (p *uriPart) eval(properties map[string]any, input any, env *expr.Env) (string, error) {
	if p.property {
		text, ok := value.Text(properties[p.text])
		if !ok {
			return "", fmt.Errorf("{%.80s} in the URI %w", p.text, mustBe(properties[p.text], "a string, number or boolean"))
		}
		return text, nil
	}
	v, err := p.value.Eval(input, env)
	if err != nil {
		return "", err
	}
	convert := asGivenText
	if p.place == inQuery {
		convert = asScalar
	}
	text, err := convert(v)
	if err != nil {
		return "", fmt.Errorf("${%.80s} in the URI %w", p.text, err)
	}
	return text, nil
}

// percentEncode escapes all but RFC 3986's unreserved characters and those kept.
func percentEncode(text, keep string) string {
	var encoded strings.Builder
	for _, b := range []byte(text) {
		if isWordByte(b) || b == '-' || b == '.' || b == '~' || strings.IndexByte(keep, b) >= 0 {
			encoded.WriteByte(b)
		} else {
			const hex = "0123456789ABCDEF"
			encoded.Write([]byte{'%', hex[b>>4], hex[b&15]})
		}
	}
	return encoded.String()
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

const maxURL = 1 << 20

var errLongURL = errors.New("is longer than 1 MiB; send the data in the body")

// asURL's errors never quote the URL, which may hold a credential.
func asURL(v any) (*url.URL, error) {
	text, ok := v.(string)
	if !ok {
		return nil, mustBe(v, "a URL")
	}
	if len(text) > maxURL {
		return nil, errLongURL
	}
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil:
		return nil, errors.New("is not a valid URL; check its host, its port and any % in it")
	case u.Scheme == "":
		return nil, errors.New("is a relative URL, which is not supported; start it with https:// or http://")
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("has a scheme that is not supported; start it with https:// or http://")
	case u.Hostname() == "":
		return nil, errors.New("has no host; write it like https://example.com/path")
	}
	// Parse leaves spaces and the like as they are. In a query they would break
	// the request; in a path they would have it encoded anew, with %2F as a slash.
	const reserved = "%!$&'()*+,;=:@/?[]"
	u.RawPath, u.RawQuery = percentEncode(u.RawPath, reserved), percentEncode(u.RawQuery, reserved)
	// Servers resolve dot segments even when they are percent-encoded.
	for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
		if segment, _ = url.PathUnescape(segment); segment == "." || segment == ".." {
			return nil, fmt.Errorf("has %q as a segment of its path, which would lead to another resource; use another value", segment)
		}
	}
	return u, nil
}

// url compiles an http or https URL. Each evaluation gives a new one.
func (c *compiler) url(n *node) field[*url.URL] {
	if n.is(syntax.String) {
		n.template = c.uri(n)
		if t, ok := n.template.(uriTemplate); ok {
			if _, err := asURL(t.sample()); err != nil && strings.HasPrefix(n.Text, "{") {
				c.errorf(n, "%s starts with a placeholder, whose value would be percent-encoded; start it with ${ .%.80s }", n.label(), t[1].text)
			} else if err != nil {
				c.errorf(n, "%s %v", n.label(), err)
			}
		}
	}
	parsed := typed(c, n, asURL)
	return func(e *evaluation) *url.URL {
		var u url.URL
		if shared := parsed(e); shared != nil {
			u = *shared
		}
		return &u
	}
}
