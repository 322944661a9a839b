package workflow

import (
	"regexp"
	"regexp/syntax"

	"github.com/weir/weir/internal/plan"
)

const maxPath = 4096

// Unlimited lifts a plan's limits, for a definition that was accepted earlier.
var Unlimited = &plan.Plan{Steps: plan.None, ScriptSize: plan.None}

// An allowance bounds something that is cheap to write and costly to compile.
type allowance struct {
	what        string
	limit, used int
}

type allowances struct{ tasks, expressions, subschemas, patterns allowance }

var fullAllowances = allowances{
	tasks:       allowance{what: "tasks of all kinds", limit: 20_000},
	expressions: allowance{what: "different expressions", limit: 50_000},
	subschemas:  allowance{what: "subschemas", limit: 100_000},
	patterns:    allowance{what: "states in its regular expressions", limit: 1_000_000},
}

// spend reports whether there is enough left. It complains only once.
func (c *compiler) spend(a *allowance, amount int, n *node) bool {
	if a.used > a.limit {
		return false
	}
	if a.used += amount; a.used > a.limit {
		c.keyErrorf(n, "the workflow has more than %d %s; move a part of it into a child workflow", a.limit, a.what)
	}
	return a.used <= a.limit
}

// regexp compiles a pattern within the allowance: a{1000} is a thousand states.
// Past it, the workflow is refused, and any pattern will do in its place.
func (c *compiler) regexp(n *node, pattern string) (*regexp.Regexp, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if !c.spend(&c.left.patterns, states(tree), n) {
		pattern = ""
	}
	return regexp.Compile(pattern)
}

func states(tree *syntax.Regexp) int {
	count := 1 + len(tree.Rune)/2
	for _, sub := range tree.Sub {
		count += states(sub)
	}
	return count * max(tree.Min, tree.Max, 1)
}

func (c *compiler) checkLeaves() {
	if c.firstExtra != nil {
		c.keyErrorf(c.firstExtra, "the workflow has %d steps, over the steps limit of %d; move some into a child workflow", c.def.Leaves, c.plan.Steps)
	}
}
