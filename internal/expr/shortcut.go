package expr

import (
	"slices"
	"strconv"

	"github.com/itchyny/gojq"
)

// A shortcut evaluates the commonest expressions without starting gojq's
// machine: lookups, literals, objects, and sums and comparisons of small
// scalars. It gives up on any other operand, so it never has an error to word.
type shortcut struct {
	kind   shortcutKind
	value  any // of a literal
	slot   int // of a variable
	op     gojq.Operator
	parts  []*shortcut // operands or members
	names  []string    // of members
	fields []string    // looked up in the result, one after another
}

type shortcutKind uint8

const (
	theInput shortcutKind = iota
	aLiteral
	aVariable
	anObject
	anOperator
)

// shorten returns nil if the query needs the machine.
func shorten(q *gojq.Query, vars []string) *shortcut {
	if len(q.FuncDefs) > 0 || len(q.Patterns) > 0 {
		return nil
	}
	if q.Term != nil {
		return shortenTerm(q.Term, vars)
	}
	switch q.Op {
	case gojq.OpAdd, gojq.OpSub, gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe, gojq.OpAnd, gojq.OpOr, gojq.OpAlt:
		if parts := []*shortcut{shorten(q.Left, vars), shorten(q.Right, vars)}; !slices.Contains(parts, nil) {
			return &shortcut{kind: anOperator, op: q.Op, parts: parts}
		}
	}
	return nil
}

func shortenTerm(t *gojq.Term, vars []string) *shortcut {
	s := &shortcut{kind: aLiteral}
	switch t.Type {
	case gojq.TermTypeNull:
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		s.value = t.Type == gojq.TermTypeTrue
	case gojq.TermTypeNumber:
		n, err := strconv.Atoi(t.Number)
		if s.value = n; err != nil {
			return nil
		}
	case gojq.TermTypeString:
		if s.value = t.Str.Str; t.Str.Queries != nil {
			return nil
		}
	case gojq.TermTypeIdentity:
		s.kind = theInput
	case gojq.TermTypeIndex:
		s.kind, s.fields = theInput, []string{t.Index.Name}
	case gojq.TermTypeFunc:
		if s.kind, s.slot = aVariable, slices.Index(vars, t.Func.Name[1:]); t.Func.Name[0] != '$' || s.slot < 0 {
			return nil
		}
	case gojq.TermTypeQuery:
		if s = shorten(t.Query, vars); s == nil {
			return nil
		}
	case gojq.TermTypeObject:
		s.kind = anObject
		for _, member := range t.Object.KeyVals {
			if member.Key == "" || member.Key[0] == '$' || member.Val == nil {
				return nil
			}
			s.names, s.parts = append(s.names, member.Key), append(s.parts, shorten(member.Val, vars))
		}
	default:
		return nil
	}
	for _, suffix := range t.SuffixList {
		if suffix.Index == nil {
			return nil
		}
		s.fields = append(s.fields, suffix.Index.Name)
	}
	if slices.Contains(s.fields, "") || slices.Contains(s.parts, nil) {
		return nil
	}
	return s
}

func (s *shortcut) eval(input any, vars []any) (v any, ok bool) {
	switch s.kind {
	case theInput:
		v = input
	case aLiteral:
		v = s.value
	case aVariable:
		v = vars[s.slot]
	case anObject:
		members := make(map[string]any, len(s.names))
		for i, name := range s.names {
			if members[name], ok = s.parts[i].eval(input, vars); !ok {
				return nil, false
			}
		}
		v = members
	case anOperator:
		l, left := s.parts[0].eval(input, vars)
		r, right := s.parts[1].eval(input, vars)
		if v, ok = operate(s.op, l, r); !left || !right || !ok {
			return nil, false
		}
	}
	for _, name := range s.fields {
		members, ok := v.(map[string]any)
		if !ok && v != nil {
			return nil, false
		}
		v = members[name]
	}
	return v, true
}

func operate(op gojq.Operator, l, r any) (any, bool) {
	switch op {
	case gojq.OpAnd:
		return truthy(l) && truthy(r), true
	case gojq.OpOr:
		return truthy(l) || truthy(r), true
	case gojq.OpAlt:
		if truthy(l) {
			return l, true
		}
		return r, true
	case gojq.OpAdd, gojq.OpSub:
		a, left := l.(int)
		b, right := r.(int)
		result, rises := a+b, b >= 0
		if op == gojq.OpSub {
			result, rises = a-b, b <= 0
		}
		return result, left && right && (result >= a) == rises // or else it overflowed
	}
	const small = 256
	if count(l)+count(r) > 0 || ownSize(l) > small || ownSize(r) > small {
		return nil, false
	}
	switch order := gojq.Compare(l, r); {
	case order < 0:
		return op == gojq.OpLt || op == gojq.OpLe || op == gojq.OpNe, true
	case order > 0:
		return op == gojq.OpGt || op == gojq.OpGe || op == gojq.OpNe, true
	}
	return op == gojq.OpEq || op == gojq.OpLe || op == gojq.OpGe, true
}
