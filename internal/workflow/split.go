package workflow

import "strings"

// A span is a part of a string: text, or the jq inside a ${ }.
type span struct {
	text         string
	offset       int
	jq, unclosed bool
}

// wholeExpression returns the jq of a string that is one ${ }.
func wholeExpression(text string) (span, bool) {
	trimmed := strings.TrimSpace(text)
	if !strings.HasPrefix(trimmed, "${") || !strings.HasSuffix(trimmed, "}") {
		return span{}, false
	}
	inner := trimmed[2:]
	// Unbalanced quotes or braces are for jq to explain.
	if end := closingBrace(inner); end >= 0 && strings.Trim(inner[end:], "} \t\n") != "" {
		return span{}, false
	}
	return span{text: inner[:len(inner)-1], offset: strings.Index(text, "${") + 2, jq: true}, true
}

// split cuts a string into text and expressions. Within longer text, ${ opens
// an expression only before a space or one of . $ ( ", which leaves ${HOME} and
// the placeholders of other languages alone.
func split(text string) []span {
	if whole, ok := wholeExpression(text); ok {
		return []span{whole}
	}
	var spans []span
	start := 0
	for from := 0; ; {
		i := strings.Index(text[from:], "${")
		if i < 0 || from+i+2 == len(text) {
			break
		}
		from += i + 2
		if strings.IndexByte(" \t\n.$(\"", text[from]) < 0 {
			continue
		}
		if start < from-2 {
			spans = append(spans, span{text: text[start : from-2], offset: start})
		}
		length := closingBrace(text[from:])
		if length < 0 {
			return append(spans, span{text: text[from:], offset: from, jq: true, unclosed: true})
		}
		spans = append(spans, span{text: text[from : from+length], offset: from, jq: true})
		from += length + 1
		start = from
	}
	if start < len(text) {
		spans = append(spans, span{text: text[start:], offset: start})
	}
	return spans
}

// closingBrace finds the } that ends some jq, or returns -1.
func closingBrace(jq string) int {
	open := []byte{'{'}
	for i := 0; i < len(jq); i++ {
		top := open[len(open)-1]
		switch b := jq[i]; {
		case top == '"' && b == '\\':
			if i++; i < len(jq) && jq[i] == '(' {
				open = append(open, '(')
			}
		case top == '"' && b == '"', top == '(' && b == ')', top == '{' && b == '}':
			if open = open[:len(open)-1]; len(open) == 0 {
				return i
			}
		case top == '"':
		case b == '"' || b == '(' || b == '{':
			open = append(open, b)
		case b == '#':
			for i < len(jq) && jq[i] != '\n' {
				i++
			}
		}
	}
	return -1
}
