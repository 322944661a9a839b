package catalog

import (
	"slices"

	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/workflow"
)

// A filterIndex holds one listen filter of each shape, from every version,
// since runs keep the version that they were accepted with.
type filterIndex struct {
	shapes map[topic.Topic]bool
	byType map[string][]*workflow.Filter // under "" are those for more than one type
}

func (x *filterIndex) add(def *workflow.Definition) {
	if x.shapes == nil {
		x.shapes, x.byType = map[topic.Topic]bool{}, map[string][]*workflow.Filter{}
	}
	for _, filter := range topic.Filters(def) {
		shape := topic.Shape(filter)
		if x.shapes[shape] {
			continue
		}
		x.shapes[shape] = true
		eventType := filter.LiteralType()
		x.byType[eventType] = append(x.byType[eventType], filter)
	}
}

// Filters returns the listen filters that an event of a type could satisfy.
func (c *Catalog) Filters(org int64, eventType string) []*workflow.Filter {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.orgs[org]; s != nil {
		return slices.Concat(s.filters.byType[eventType], s.filters.byType[""])
	}
	return nil
}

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
