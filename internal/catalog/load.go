package catalog

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Open compiles the stored definitions.
func Open(st *store.Store, member *cluster.Member, d *directory.Directory) (_ *Catalog, err error) {
	c := &Catalog{store: st, directory: d, byID: map[int64]*Workflow{}, orgs: map[int64]*shelf{}, applied: func(*Workflow) {}}
	if c.applying, err = mirror.New(st, member, "catalog", c.loadNew); err != nil {
		return nil, err
	}
	var rows []*store.Workflow
	// One moment, so that each version counts once toward its org's creates limit.
	err = st.Snapshot(func(r *store.Reader) (err error) {
		now := time.Now()
		for g, err := range r.Grants(CreatesQuota, now) {
			if err != nil {
				return err
			}
			c.shelf(g.Org).creates.Restore(now, g.Grant, g.Memory)
		}
		rows, err = r.Workflows(0)
		return err
	})
	if err == nil {
		err = c.compile(rows, c.add)
	}
	if err != nil {
		return nil, err
	}
	c.applying.Follow()
	return c, nil
}

// Refresh takes in the versions that other nodes have applied by now. It waits
// for watchers, so the caller must hold no lock that they take.
func (c *Catalog) Refresh() error { return c.applying.Refresh() }

// loadNew needs no list of what changed, since versions are only added, in the order of their ids.
func (c *Catalog) loadNew([]int64) error {
	rows, err := c.store.Workflows(c.lastID)
	if err != nil {
		return err
	}
	return c.compile(rows, func(w *Workflow) {
		now := time.Now()
		c.creates(c.directory.OrgByID(w.Org), now).Restore(now, flow.Grant{At: time.UnixMicro(w.CreatedAt + 1), N: 1}, 0)
		c.publish(w)
	})
}

func (c *Catalog) compile(rows []*store.Workflow, take func(*Workflow)) error {
	// A definition may name a limit or an org that is as new as it is.
	if err := c.directory.Refresh(); err != nil {
		return err
	}
	for _, row := range rows {
		def, err := workflow.CompileFor(workflow.Unlimited, row.Source)
		if err != nil {
			return fmt.Errorf("the stored workflow %s %s does not compile: %w", row.Name, row.Version, err)
		}
		take(&Workflow{Workflow: *row, Def: def})
	}
	return nil
}

func (c *Catalog) publish(w *Workflow) {
	c.add(w)
	for _, watcher := range c.watchers {
		watcher(w)
	}
}
