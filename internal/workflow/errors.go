package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// An Error is one mistake in a definition.
type Error struct {
	Line, Column int
	Path         string // a JSON pointer
	Message      string // what is wrong; what would be right
}

func (e Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

// Errors is every mistake in a definition, in the order of the file.
type Errors []Error

func (errs Errors) Error() string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

const (
	maxErrors = 1000
	// Each suggestion compares a name with all the known ones.
	maxComparisons = 200_000
)

// errorf reports a mistake in a value.
func (c *compiler) errorf(n *node, format string, args ...any) {
	c.report(n, n.Line, n.Column, fmt.Sprintf(format, args...))
}

// keyErrorf reports a mistake at the key that leads to a value.
func (c *compiler) keyErrorf(n *node, format string, args ...any) {
	at := cmp.Or(n.key, n.Node)
	c.report(n, at.Line, at.Column, fmt.Sprintf(format, args...))
}

func (c *compiler) report(n *node, line, column int, message string) {
	c.mistakes++
	if len(c.errors) == maxErrors {
		message = fmt.Sprintf("there are more than %d errors; fix these to see the rest", maxErrors)
	}
	// Aliases lead to one place by several paths.
	e := Error{Line: line, Column: column, Message: message}
	if len(c.errors) > maxErrors || c.reported[e] {
		return
	}
	c.reported[e] = true
	e.Path = n.path()
	c.errors = append(c.errors, e)
}

// reportAt reports a mistake at a place that was noted earlier.
func (c *compiler) reportAt(e Error, format string, args ...any) {
	e.Message = fmt.Sprintf(format, args...)
	if same := (Error{Line: e.Line, Column: e.Column, Message: e.Message}); len(c.errors) < maxErrors && !c.reported[same] {
		c.reported[same], c.errors = true, append(c.errors, e)
	}
}

func (errs Errors) sorted() Errors {
	slices.SortStableFunc(errs, func(a, b Error) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return errs
}

// nearest returns the known name that got is a typo of, or "".
func (c *compiler) nearest(got string, known []string) string {
	if c.comparisons += len(known); c.comparisons > maxComparisons || len(got) > 64 {
		return ""
	}
	got = strings.ToLower(got)
	best, limit := "", min(1+len(got)/4, 3, len(got)-1)
	for _, name := range known {
		if max(len(name)-len(got), len(got)-len(name)) > limit {
			continue
		}
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(got, lower)
		if distance == 2 && sameLetters(got, lower) {
			distance = 1
		}
		if distance <= limit {
			best, limit = name, distance-1
		}
	}
	return best
}

func sameLetters(a, b string) bool {
	x, y := []byte(a), []byte(b)
	slices.Sort(x)
	slices.Sort(y)
	return slices.Equal(x, y)
}

// advise suggests the name that was meant, or else gives other advice.
func (c *compiler) advise(got string, known []string, otherwise string) string {
	if name := c.nearest(got, known); name != "" {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return otherwise
}

// either lists names as "a, b or c".
func either(names []string) string {
	const most = 20
	last := len(names) - 1
	switch {
	case last < 1:
		return strings.Join(names, "")
	case last > most:
		return strings.Join(names[:most], ", ") + " or another"
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
