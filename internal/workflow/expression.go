package workflow

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
)

var standardVars = []string{"context", "input", "output", "secrets", "task", "workflow", "runtime", "authorization"}

// scoped compiles with more variables in scope.
func (c *compiler) scoped(compile func(), names ...string) {
	outer := c.vars
	c.vars = slices.Clone(outer)
	for _, name := range names {
		if !slices.Contains(c.vars, name) {
			c.vars = append(c.vars, name)
		}
	}
	compile()
	c.vars = outer
}

var identifier = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// variable reads the name that a loop or catch gives to a variable.
func (c *compiler) variable(n *node, otherwise string) string {
	name, ok := c.text(n)
	switch {
	case !ok:
		return otherwise
	case !identifier.MatchString(name):
		c.errorf(n, "%.80q is not a variable's name; use letters, digits and _, with no $", name)
	case slices.Contains(standardVars, name) || name == "ENV" || name == "__loc__":
		c.errorf(n, "$%s already has a meaning; choose another name", name)
	}
	return strings.TrimPrefix(name, "$")
}

// jq compiles an expression, or reports why not and returns nil.
func (c *compiler) jq(n *node, s span) *expr.Expr {
	if s.unclosed {
		c.spanError(n, s.offset-2, `this ${ is never closed; add the }, and quote the value if it contains " #" or a comma`)
		return nil
	}
	e, err := c.tryJQ(n, s)
	if err != nil {
		offset, message := c.explainJQ(s.text, err)
		c.spanError(n, s.offset+offset, message)
	}
	return e
}

func (c *compiler) spanError(n *node, offset int, message string) {
	if len(c.errors) <= maxErrors {
		line, column := n.Position(offset)
		c.report(n, line, column, message)
	}
}

// maxFreeVars bounds the recompiling of one expression in a component.
const maxFreeVars = 8

func (c *compiler) tryJQ(n *node, s span) (*expr.Expr, error) {
	if strings.TrimSpace(s.text) == "" {
		return nil, errEmptyExpression
	}
	e := c.expressions[s.text]
	if e == nil || slices.ContainsFunc(e.Vars(), func(name string) bool { return !slices.Contains(c.vars, name) }) {
		var err error
		if e, err = c.compileJQ(s.text); err != nil {
			return nil, err
		}
		c.expressions[s.text] = e
	}
	if slices.Contains(e.Vars(), "secrets") {
		c.secretUses = append(c.secretUses, secretUse{n, s})
	}
	return e, nil
}

func (c *compiler) compileJQ(source string) (*expr.Expr, error) {
	var free []string
	for {
		e, err := expr.Compile(source, append(slices.Clip(c.vars), free...))
		name := undefined(err, undefinedVariable)
		if name == "" || c.free == nil || len(free) == maxFreeVars || name == "secret" {
			if err == nil && c.free != nil {
				*c.free = append(*c.free, free...)
			}
			return e, err
		}
		free = append(free, name)
	}
}

var (
	errEmptyExpression = errors.New("the expression is empty; write jq, such as .name")
	undefinedVariable  = regexp.MustCompile(`variable not defined: \$(\w+)`)
	undefinedFunction  = regexp.MustCompile(`function not defined: (\w+)`)
)

func undefined(err error, pattern *regexp.Regexp) string {
	if err != nil {
		if match := pattern.FindStringSubmatch(err.Error()); match != nil {
			return match[1]
		}
	}
	return ""
}

// explainJQ returns the offset of a mistake in source, and what to say.
func (c *compiler) explainJQ(source string, err error) (int, string) {
	if errors.Is(err, errEmptyExpression) {
		return 0, err.Error()
	}
	if name := undefined(err, undefinedVariable); name != "" {
		known := make([]string, len(c.vars))
		for i, name := range c.vars {
			known[i] = "$" + name
		}
		return wordIndex(source, "$"+name),
			fmt.Sprintf("unknown variable $%.80s; %s", name, c.advise("$"+name, known, "here you can use "+either(known)))
	}
	if name := undefined(err, undefinedFunction); name != "" {
		return wordIndex(source, name),
			fmt.Sprintf(`invalid jq: %.200v; check its name and arguments, or write .%.80s for a property or "%.80[2]s" for text`, err, name)
	}
	_, parseErr := gojq.Parse(source)
	invalid, ok := errors.AsType[*gojq.ParseError](parseErr)
	if !ok {
		return 0, fmt.Sprintf("invalid jq: %.300v", err)
	}
	advice := "check the operators, brackets and quotes here"
	switch {
	case invalid.Token == "'":
		advice = "jq's strings take double quotes"
	case strings.Contains(source, "${"):
		advice = "put one ${ } around the whole expression"
	case strings.Contains(source, "&&") || strings.Contains(source, "||") || invalid.Token == "!":
		advice = `jq's logic is written "and", "or" and "| not"`
	}
	return max(invalid.Offset-len(invalid.Token), 0), fmt.Sprintf("invalid jq: %.200v; %s", invalid, advice)
}

// wordIndex finds a name that is neither a property nor part of a longer one.
func wordIndex(source, word string) int {
	for from := 0; ; {
		i := strings.Index(source[from:], word)
		if i < 0 {
			return 0
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !isWordByte(source[start-1]) && source[start-1] != '.') && (end == len(source) || !isWordByte(source[end])) {
			return start
		}
		from = end
	}
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// expression compiles a field that is always one expression, bare or in ${ }.
func (c *compiler) expression(n *node) *expr.Expr {
	if n == nil {
		return nil
	}
	if n.is(syntax.Bool) {
		return c.jq(n, span{text: fmt.Sprint(n.Value())})
	}
	if n.Kind != syntax.String {
		c.wrong(n, "a jq expression in a string")
		return nil
	}
	if s, ok := wholeExpression(n.Text); ok {
		return c.jq(n, s)
	}
	return c.jq(n, span{text: n.Text})
}

// transform compiles a field that is an expression, or an object or array with
// expressions in it.
func (c *compiler) transform(n *node) Template {
	switch {
	case n.is(syntax.Null):
		c.wrong(n, "an expression or an object")
		return unknown{}
	case !n.is(syntax.String):
		return c.template(n)
	}
	if slices.ContainsFunc(split(n.Text), func(s span) bool { return s.jq }) {
		if _, err := gojq.Parse(n.Text); err != nil {
			return c.template(n)
		}
	}
	return orUnknown(c.expression(n))
}
