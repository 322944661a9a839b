package workflow

import (
	"strings"

	"github.com/weir/weir/internal/expr"
)

// looseTemplate compiles an unmarked string under evaluate.mode: loose. Words,
// numbers and dates stay text: jq would turn "length" into a count and
// 2024-01-02 into 2021.
func (c *compiler) looseTemplate(n *node) Template {
	if strings.HasPrefix(n.Text, ".") || strings.ContainsAny(n.Text, ` $([{"|`) && !strings.HasPrefix(n.Text, "#") {
		if e, _ := c.tryJQ(n, span{text: n.Text}); e != nil {
			return attempt{e}
		}
	}
	return constant{n.Value()}
}

// An attempt is an expression that gives its own source when it fails.
type attempt struct{ *expr.Expr }

func (t attempt) Eval(input any, env *expr.Env) (any, error) {
	if env == nil {
		env = &expr.Env{}
	}
	w := &watcher{env: env}
	watched := *env
	if env.Scope != nil {
		watched.Scope = w
	}
	if env.Yield != nil {
		watched.Yield = w.yield
	}
	v, err := t.Expr.Eval(input, &watched)
	if err != nil && w.err == nil {
		return t.String(), nil
	}
	return v, err
}

// A watcher tells the failures of the caller's scope and clock from jq's own.
type watcher struct {
	env *expr.Env
	err error
}

func (w *watcher) Var(name string) (v any, _ error) {
	v, w.err = w.env.Scope.Var(name)
	return v, w.err
}

func (w *watcher) yield(n int) error {
	w.err = w.env.Yield(n)
	return w.err
}
