// Package catalog holds the compiled definitions of every org.
package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// A Workflow is one version of a definition. It never changes.
type Workflow struct {
	store.Workflow
	Def *workflow.Definition
	// Rules names the rule that each entry of Def.Concurrency counts under.
	Rules []string
}

// View is the workflow as the API shows it.
func (w *Workflow) View() client.Workflow {
	return client.Workflow{Namespace: w.Def.Namespace, Name: w.Def.Name, Version: w.Version, Title: w.Def.Title, CreatedAt: client.Time{Time: time.UnixMicro(w.CreatedAt)}}
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	store     *store.Store
	directory *directory.Directory

	applying *mirror.Mirror // held across a commit or a reload, which readers must not wait for
	watchers []func(*Workflow)
	applied  func(*Workflow)

	mu     sync.RWMutex
	byID   map[int64]*Workflow
	orgs   map[int64]*shelf
	lastID int64
}

// A shelf is one org's part of the catalog.
type shelf struct {
	families map[string][]*Workflow // by name, oldest version first
	filters  filterIndex
	creates  flow.Window
	keyed    map[string][]keyedRule  // by workflow, the last used first
	rules    func() map[string]int64 // works them out once, under the catalog's lock
}

func (c *Catalog) shelf(org int64) *shelf {
	if c.orgs[org] == nil {
		c.orgs[org] = &shelf{families: map[string][]*Workflow{}, keyed: map[string][]keyedRule{}}
	}
	return c.orgs[org]
}

func (c *Catalog) add(w *Workflow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.shelf(w.Org)
	s.nameRules(w)
	s.rules = sync.OnceValue(s.liveRules)
	versions := s.families[w.Name]
	at, _ := slices.BinarySearchFunc(versions, w, func(a, b *Workflow) int {
		return cmp.Or(workflow.CompareVersions(a.Version, b.Version), cmp.Compare(a.ID, b.ID))
	})
	s.families[w.Name] = slices.Insert(slices.Clip(versions), at, w) // a copy: readers hold the old one
	s.filters.add(w.Def)
	c.byID[w.ID], c.lastID = w, max(c.lastID, w.ID)
}

// ByID returns the version that a stored record names.
// It refreshes for an id that is new to this node, and gives nil if that fails.
func (c *Catalog) ByID(id int64) *Workflow {
	w := c.known(id)
	if w == nil && id > 0 && c.Refresh() == nil {
		return c.known(id)
	}
	return w
}

func (c *Catalog) known(id int64) *Workflow {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byID[id]
}

// Versions returns those of namespace/name, oldest first.
func (c *Catalog) Versions(org int64, name string) []*Workflow {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.orgs[org]; s != nil {
		return s.families[name]
	}
	return nil
}

// Find returns a version of namespace/name. An empty version, or "latest", is the newest.
func (c *Catalog) Find(org int64, name, version string) (*Workflow, error) {
	return mirror.Find(c.applying, func() (*Workflow, error) { return c.find(org, name, version) })
}

func (c *Catalog) find(org int64, name, version string) (*Workflow, error) {
	versions := c.Versions(org, name)
	if len(versions) == 0 {
		return nil, problem.NotFound("there is no workflow %.200s; apply its definition first", name)
	}
	newest := versions[len(versions)-1]
	if version == "" || version == "latest" {
		return newest, nil
	}
	if i := slices.IndexFunc(versions, func(w *Workflow) bool { return w.Version == version }); i >= 0 {
		return versions[i], nil
	}
	return nil, problem.NotFound("the workflow %s has no version %.100s; its newest is %s", name, version, newest.Version)
}

// Named is Find for the newest version, and also takes a name without its namespace.
func (c *Catalog) Named(org int64, name string) (*Workflow, error) {
	return mirror.Find(c.applying, func() (*Workflow, error) { return c.named(org, name) })
}

func (c *Catalog) named(org int64, name string) (*Workflow, error) {
	if !strings.Contains(name, "/") {
		switch found := slices.DeleteFunc(c.Newest(org), func(w *Workflow) bool { return w.Def.Name != name }); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return nil, problem.Invalid("%s could be %s or %s; give its namespace too", name, found[0].Name, found[1].Name)
		}
	}
	return c.find(org, name, "")
}

// Newest returns the newest version of each of an org's workflows, by name.
func (c *Catalog) Newest(org int64) (newest []*Workflow) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.orgs[org]; s != nil {
		for _, name := range slices.Sorted(maps.Keys(s.families)) {
			newest = append(newest, s.families[name][len(s.families[name])-1])
		}
	}
	return newest
}
