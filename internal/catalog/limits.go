package catalog

import (
	"slices"

	"github.com/weir/weir/internal/problem"
)

const createLimit = "make it first, as in `weir limits set NAME --rate 20/1s`"

// WithoutLimit calls remove unless a workflow's newest version uses the named
// limit. Nothing is applied meanwhile.
func (c *Catalog) WithoutLimit(org int64, name string, remove func() error) error {
	return c.applying.Change(func() error {
		for _, w := range c.Newest(org) {
			if slices.Contains(w.Def.LimitNames, name) {
				return problem.Conflict("%s %s uses the limit %s; apply a version without it first, or lift the limit by setting no rate and no concurrency", w.Name, w.Version, name)
			}
		}
		return remove()
	})
}
