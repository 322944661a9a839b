package workflow

import (
	"html"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
)

// weave tells the author's text from the data in a string for another language.
// It sees through the ways that jq builds a string too: "a \(.b)" and "a " + .b.
func weave(text string) []span {
	spans := split(text)
	if len(spans) != 1 || !spans[0].jq || spans[0].unclosed {
		return spans
	}
	query, err := gojq.Parse(spans[0].text)
	if err != nil {
		return spans
	}
	woven := unravel(nil, query, spans[0].offset)
	if !slices.ContainsFunc(woven, func(s span) bool { return !s.jq }) {
		return spans
	}
	return woven
}

func unravel(spans []span, q *gojq.Query, offset int) []span {
	switch term := q.Term; {
	case len(q.FuncDefs) > 0:
	case q.Op == gojq.OpAdd:
		return unravel(unravel(spans, q.Left, offset), q.Right, offset)
	case term != nil && term.Type == gojq.TermTypeString && len(term.SuffixList) == 0:
		if term.Str.Queries == nil {
			return append(spans, span{text: term.Str.Str, offset: offset})
		}
		for _, part := range term.Str.Queries {
			spans = unravel(spans, part, offset)
		}
		return spans
	}
	return append(spans, span{text: q.String(), offset: offset, jq: true})
}

// escapeHTML makes the values that are put into a page stay text. A page that
// is wholly the result of an expression is the author's to escape.
func (c *compiler) escapeHTML(n *node) {
	before := c.mistakes
	if !n.is(syntax.String) || isConstant(c.template(n)) || c.mistakes > before {
		return
	}
	spans := weave(n.Text)
	if len(spans) == 1 {
		return
	}
	parts := make(interpolation, len(spans))
	for i, s := range spans {
		switch {
		case !s.jq:
			parts[i] = constant{s.text}
		case strings.Contains(s.text, "@html"):
			parts[i] = orUnknown(c.jq(n, s))
		default:
			parts[i] = htmlText{orUnknown(c.jq(n, s))}
		}
	}
	n.template = parts
}

type htmlText struct{ Template }

func (t htmlText) Eval(input any, env *expr.Env) (any, error) {
	v, err := t.Template.Eval(input, env)
	if err != nil {
		return nil, err
	}
	text, err := asTextOrJSON(v)
	return html.EscapeString(text), err
}
