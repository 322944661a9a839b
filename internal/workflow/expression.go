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
	if len(c.errors) > maxErrors {
		return nil
	}
	if s.unclosed {
		c.spanError(n, s.offset-2, `this ${ is never closed; add the }, and quote the value if it contains " #" or a comma`)
		return nil
	}
	e, err := c.tryJQ(n, s)
	if invalid, ok := errors.AsType[*expr.CompileError](err); ok {
		s.offset += max(invalid.Offset, 0)
	}
	if err != nil {
		c.spanError(n, s.offset, c.explainJQ(s.text, err))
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
		return nil, errors.New("the expression is empty; write one, such as .name")
	}
	e := c.expressions[s.text]
	if e == nil || slices.ContainsFunc(e.Vars(), func(name string) bool { return !slices.Contains(c.vars, name) }) {
		if !c.spend(&c.left.expressions, 1, n) {
			return nil, nil
		}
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

// secretAlias accepts the spelling of the standard's Java and Rust runtimes.
const secretAlias = "$secrets as $secret | "

func (c *compiler) compileJQ(source string) (*expr.Expr, error) {
	var free []string
	for prefix := ""; ; {
		e, err := expr.Share(prefix+source, append(slices.Clip(c.vars), free...))
		if invalid, ok := errors.AsType[*expr.CompileError](err); ok {
			invalid.Offset -= len(prefix)
		}
		name := unknownVariable(err)
		if name == "secret" && prefix == "" {
			prefix = secretAlias
			continue
		}
		if name == "" || c.free == nil || len(free) == maxFreeVars {
			if err == nil && c.free != nil {
				*c.free = append(*c.free, free...)
			}
			return e, err
		}
		free = append(free, name)
	}
}

// unknownVariable returns the name, without its $, that err complains of.
func unknownVariable(err error) string {
	if err == nil {
		return ""
	}
	if rest, ok := strings.CutPrefix(err.Error(), "unknown variable $"); ok {
		name, _, _ := strings.Cut(rest, ";")
		return name
	}
	return ""
}

// explainJQ makes sure that a message says what would be right.
func (c *compiler) explainJQ(source string, err error) string {
	wrong, advice, advised := strings.Cut(err.Error(), "; ")
	switch name := unknownVariable(err); {
	case name != "":
		if meant := c.nearest(name, c.vars); meant != "" {
			advice = fmt.Sprintf("did you mean $%s?", meant)
		}
	case advised:
	case strings.Contains(source, "${"):
		advice = "put one ${ } around the whole expression"
	case strings.Contains(source, "&&") || strings.Contains(source, "||") || strings.Contains(wrong, `"!"`):
		advice = `jq's logic is written "and", "or" and "| not"`
	case strings.HasPrefix(wrong, "the expression"):
		advice = "split it over several tasks"
	default:
		advice = "check the operators, brackets and quotes here"
	}
	return fmt.Sprintf("invalid jq: %.200s; %.400s", wrong, advice)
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

// constantOrJQ compiles a field that takes a name or an expression. Files in
// use leave out the ${ } there, and no name starts with a dot or a dollar.
func (c *compiler) constantOrJQ(n *node) Template {
	if n.is(syntax.String) && (strings.HasPrefix(n.Text, ".") || strings.HasPrefix(n.Text, "$")) {
		return c.transform(n)
	}
	return c.template(n)
}
