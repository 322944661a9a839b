package expr

import (
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// gojq's own matcher cannot be interrupted, takes quadratic time over many
// matches, and remembers every pattern that it was ever given.

const (
	maxPatternBytes = 16 << 10
	// maxPatternStates bounds the states times the groups, which is the matcher's memory.
	maxPatternStates = 200_000
	cachedPatterns   = 16
)

type pattern struct {
	source string
	states int
	first  *regexp.Regexp
	// next searches from the second character on, so that ^ and \b see the
	// first. Its group 1 is the match.
	next *regexp.Regexp
}

// A patternCache holds the patterns that an expression compiled last.
type patternCache struct{ recent atomic.Pointer[[]*pattern] }

func (m *meter) pattern(source string) (*pattern, error) {
	var recent []*pattern
	if list := m.expr.patterns.recent.Load(); list != nil {
		recent = *list
	}
	for _, p := range recent {
		if p.source == source {
			return p, nil
		}
	}
	if len(source) > maxPatternBytes {
		panic(overLimit("%d KiB in a regular expression", maxPatternBytes>>10))
	}
	m.work(1000 + 100*len(source))
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, invalidPattern(err)
	}
	p := &pattern{source: source, states: states(tree)}
	if p.states*(1+tree.MaxCap()) > maxPatternStates {
		panic(overLimit("%d states in a regular expression", maxPatternStates))
	}
	m.work(20 * p.states)
	if p.first, err = regexp.Compile(source); err != nil {
		return nil, invalidPattern(err)
	}
	const skip = `\A(?s:..*?)(`
	if p.next, err = regexp.Compile(skip + source + `)`); err != nil {
		if p.next, err = regexp.Compile(skip + source + `\E)`); err != nil { // it ends inside \Q
			return nil, invalidPattern(err)
		}
	}
	recent = append([]*pattern{p}, recent[:min(len(recent), cachedPatterns-1)]...)
	m.expr.patterns.recent.Store(&recent)
	return p, nil
}

func invalidPattern(err error) error {
	message := "invalid regular expression"
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		message += ": " + string(cause.Code)
	}
	return complaint(message)
}

func states(tree *syntax.Regexp) int {
	n := 1
	if tree.Op == syntax.OpLiteral {
		n = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		n += states(part)
	}
	if tree.Op == syntax.OpRepeat {
		n *= max(tree.Min+1, tree.Max)
	}
	return n
}

// match is the native behind test, match, capture, scan, splits, sub and gsub.
func match(m *meter, fn native, input any, args []any) any {
	text, isText := input.(string)
	source, isSource := args[0].(string)
	flags, isFlags := args[1].(string)
	if !isText || !isSource || !isFlags && args[1] != nil {
		return fn(input, args)
	}
	if m.scan(args[1]); strings.Trim(flags, "gim") != "" {
		return complaint("unsupported regular expression flag; the flags are g, i and m")
	}
	if strings.Contains(flags, "i") {
		source = "(?i)" + source
	}
	if strings.Contains(flags, "m") {
		source = "(?s)" + source
	}
	p, err := m.pattern(source)
	if err != nil {
		return err
	}
	if args[2] == true {
		return m.find(p, text, 0) != nil
	}
	m.cutting(input)
	return m.matches(p, text, strings.Contains(flags, "g"))
}

func (m *meter) matches(p *pattern, text string, global bool) []any {
	found, size := []any{}, 0
	names := p.first.SubexpNames()
	counted, offset := 0, 0 // text[:counted] has offset code points
	span := func(start, end int) map[string]any {
		if start < 0 {
			return map[string]any{"offset": -1, "length": 0, "string": nil}
		}
		m.work(20 + (end-counted)/bytesPerUnit)
		return map[string]any{
			"offset": offset + utf8.RuneCountInString(text[counted:start]),
			"length": utf8.RuneCountInString(text[start:end]),
			"string": text[start:end],
		}
	}
	for from := 0; from <= len(text) && (global || len(found) == 0); {
		at := m.find(p, text, from)
		if at == nil {
			break
		}
		size += len(names) * (objectSize(4) + arraySize(3))
		m.within(size)
		counted, offset = at[0], offset+utf8.RuneCountInString(text[counted:at[0]])
		captures := make([]any, len(names)-1)
		for i, name := range names[1:] {
			capture := span(at[2*i+2], at[2*i+3])
			if capture["name"] = nil; name != "" {
				capture["name"] = name
			}
			captures[i] = capture
		}
		whole := span(at[0], at[1])
		whole["captures"] = captures
		found = append(found, whole)
		if from = at[1]; at[0] == at[1] {
			_, width := utf8.DecodeRuneInString(text[from:])
			from += max(width, 1)
		}
	}
	m.reserve(size)
	return found
}

// find returns the bounds of the first match at or after from, and of its groups.
func (m *meter) find(p *pattern, text string, from int) []int {
	re, start := p.first, 0
	if from > 0 {
		_, width := utf8.DecodeLastRuneInString(text[:from])
		re, start = p.next, from-width
	}
	var at []int
	// Matching in a string is faster, but must be paid for by the worst case.
	if worst := (len(text) - start + 1) * p.states; worst < quantum {
		m.work(10 + worst/4)
		at = re.FindStringSubmatchIndex(text[start:])
	} else {
		at = re.FindReaderSubmatchIndex(&meteredText{m, text[start:], 2 + p.states/4})
	}
	if at != nil && from > 0 {
		at = at[2:]
	}
	for i := range at {
		if at[i] >= 0 {
			at[i] += start
		}
	}
	return at
}

type meteredText struct {
	meter *meter
	rest  string
	price int
}

func (t *meteredText) ReadRune() (rune, int, error) {
	if t.rest == "" {
		return 0, 0, io.EOF
	}
	t.meter.work(t.price)
	r, width := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[width:]
	return r, width, nil
}
