package catalog

import (
	"slices"

	"github.com/weir/weir/internal/topic"
)

// Listening returns the families of an org that have a listen task in any version.
func (c *Catalog) Listening(org int64) (families []int64) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.orgs[org]; s != nil {
		for _, versions := range s.families {
			if slices.ContainsFunc(versions, func(w *Workflow) bool { return len(topic.Filters(w.Def)) > 0 }) {
				families = append(families, versions[0].Family)
			}
		}
	}
	return families
}
