package workflow

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/effect"
)

func (c *compiler) shell(n *node, result effect.Return) *Action {
	f := c.fields(n, "command", "arguments", "stdin", "environment")
	command, values := c.command(f.need("command"))
	arguments, process := c.shellArguments(f.get("arguments")), c.process(f, result)
	return action(func(e *evaluation) effect.Request {
		r := &effect.Shell{Command: command, Process: process(e)}
		r.Args = arguments(e)
		if r.Env == nil && len(values) > 0 {
			r.Env = map[string]string{}
		}
		for i, v := range values {
			r.Env[valueVariable(i)] = v(e)
		}
		return r
	})
}

func valueVariable(i int) string { return fmt.Sprintf("WEIR_VALUE_%d", i+1) }

// command returns a fixed line for sh, in which each expression has become an
// environment variable. The shell does not parse what a variable holds, so no
// value can become syntax, even where the quoting around it is misjudged.
func (c *compiler) command(n *node) (string, []field[string]) {
	text, ok := c.text(n)
	if !ok {
		return "", nil
	}
	if strings.TrimSpace(text) == "" {
		c.errorf(n, `"command" is empty; give a line for sh`)
	}
	if before := c.mistakes; c.marked(n) != nil && c.mistakes > before {
		return "", nil
	}
	var (
		line   strings.Builder
		values []field[string]
		state  quoting
	)
	for _, s := range weave(text) {
		if !s.jq {
			line.WriteString(s.text)
			state.read(s.text)
			continue
		}
		switch {
		case strings.TrimSpace(line.String()) == "":
			c.spanError(n, s.offset, `data cannot choose the command; start with the program's name, as in echo ${ .name }, or use "arguments"`)
			return "", nil
		case strings.Contains(s.text, "@sh"):
			c.spanError(n, s.offset, "values in a command are quoted already; remove @sh")
		case state.unsure:
			c.spanError(n, s.offset, `an expression cannot follow <<, $((, a backquote or a backslash in a command; pass the value in "environment"`)
		}
		// ${V+"$V"} is one word both inside and outside double quotes.
		reference := fmt.Sprintf(`${%s+"$%[1]s"}`, valueVariable(len(values)))
		if state.top() == '\'' {
			reference = "'" + reference + "'"
		}
		line.WriteString(reference)
		state.previous = '}'
		values = append(values, converted(fmt.Sprintf("${%.80s} in the command", s.text), orUnknown(c.jq(n, s)), asWord))
	}
	return line.String(), values
}

// asWord refuses null, which would turn rm -r /srv/${ .name } into rm -r /srv/.
func asWord(v any) (string, error) {
	if _, err := asScalar(v); err != nil {
		return "", err
	}
	return asArgument(v)
}

// quoting follows sh's quotes through the author's text.
type quoting struct {
	open     []byte // ' " ( or #
	previous byte
	// unsure is set after syntax whose quoting rules are different.
	unsure bool
}

func (q *quoting) top() byte {
	if len(q.open) == 0 {
		return 0
	}
	return q.open[len(q.open)-1]
}

func (q *quoting) read(text string) {
	for i := 0; i < len(text); i++ {
		b, top, rest := text[i], q.top(), text[i:]
		switch {
		case top == '#' && b == '\n', top == '(' && b == ')', b == top && (b == '\'' || b == '"'):
			q.open = q.open[:len(q.open)-1]
		case top == '#' || top == '\'':
		case b == '\\':
			i++
			q.unsure = q.unsure || i == len(text)
		case b == '`', strings.HasPrefix(rest, "$(("), top != '"' && strings.HasPrefix(rest, "<<"):
			q.unsure = true
		case b == '(' && (top != '"' || q.previous == '$'):
			q.open = append(q.open, b)
		case top == '"':
		case b == '\'', b == '"', b == '#' && strings.IndexByte("\x00 \t\n;&|(", q.previous) >= 0:
			q.open = append(q.open, b)
		}
		q.previous = b
	}
}
