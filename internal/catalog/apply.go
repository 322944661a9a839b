package catalog

import (
	"bytes"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// CreatesQuota is the name under which the grants of the creates limit are stored.
const CreatesQuota = "creates"

// Watch has each new version passed to a function before its Apply returns, or
// when it arrives from another node. The function may look up what exists.
func (c *Catalog) Watch(watcher func(*Workflow)) {
	c.applying.Lock()
	defer c.applying.Unlock()
	c.watchers = append(c.watchers, watcher)
}

// OnApply has each version that is applied on this node passed to a function,
// after the watchers and with no lock held. Call it before any Apply.
func (c *Catalog) OnApply(applied func(*Workflow)) { c.applied = applied }

// Check compiles a definition as Apply would, and stores nothing.
func (c *Catalog) Check(org *directory.Org, source []byte) (*workflow.Definition, error) {
	if err := c.directory.Refresh(); err != nil {
		return nil, err
	}
	org = c.directory.OrgByID(org.ID)
	def, err := workflow.CompileFor(org.Plan, source)
	if err == nil {
		err = def.CheckLimits(org.Limits, createLimit)
	}
	if err != nil {
		return nil, invalid(err)
	}
	return def, nil
}

// Apply stores a definition, and reports whether its version is new. Comments
// and layout do not make a definition different.
func (c *Catalog) Apply(org *directory.Org, source []byte) (w *Workflow, created bool, err error) {
	def, err := c.Check(org, source)
	if err != nil {
		return nil, false, err
	}
	err = c.applying.Change(func() error {
		err := c.directory.Refresh()
		if err == nil {
			w, created, err = c.apply(c.directory.OrgByID(org.ID), def, source)
		}
		return err
	})
	if created {
		c.applied(w)
	}
	return w, created, err
}

func (c *Catalog) apply(org *directory.Org, def *workflow.Definition, source []byte) (_ *Workflow, created bool, err error) {
	name := def.Namespace + "/" + def.Name
	if stored, err := c.find(org.ID, name, def.Version); err == nil {
		if !bytes.Equal(value.Of(stored.Def.Document).Encoded(), value.Of(def.Document).Encoded()) {
			return nil, false, problem.Conflict("%s %s is already stored with other content, and a version never changes; raise document.version", name, def.Version)
		}
		return stored, false, nil
	}
	if err := def.CheckLimits(org.Limits, createLimit); err != nil {
		return nil, false, invalid(err) // it was deleted since the check
	}
	now := time.Now()
	w := &Workflow{Def: def, Workflow: store.Workflow{ID: c.lastID + 1, Family: c.lastID + 1, Org: org.ID, Name: name, Version: def.Version, Source: bytes.Clone(source), CreatedAt: now.UnixMicro()}}
	if versions := c.Versions(org.ID, name); len(versions) > 0 {
		w.Family = versions[0].Family
	}
	if err := c.create(org, w, now); err != nil {
		return nil, false, err
	}
	c.publish(w)
	return w, true, nil
}

func (c *Catalog) create(org *directory.Org, w *Workflow, now time.Time) error {
	window, grant := c.creates(org, now), flow.Grant{At: now, N: 1}
	if window.Room(now) <= 0 {
		return problem.Later(http.StatusTooManyRequests, window.Nth(now, 1).Sub(now),
			"the org has created %d workflows or versions, and its creates limit is %v", window.Used(now), org.Plan.Creates)
	}
	var ops store.Ops
	ops.InsertWorkflow(&w.Workflow)
	if window.Memory() > 0 {
		ops.AddGrant(store.Grant{Org: org.ID, Quota: CreatesQuota, Grant: grant, Memory: window.Memory()})
	}
	if err := c.applying.Commit(0, &ops); err != nil {
		return err
	}
	window.Add(grant)
	return nil
}

// creates returns the org's window, which c.applying guards.
func (c *Catalog) creates(org *directory.Org, now time.Time) *flow.Window {
	c.mu.Lock()
	defer c.mu.Unlock()
	window := &c.shelf(org.ID).creates
	window.Set(now, org.Plan.Creates)
	return window
}

// Creates counts what the org has used of its creates limit.
func (c *Catalog) Creates(org *directory.Org) int64 {
	c.applying.Lock()
	defer c.applying.Unlock()
	now := time.Now()
	return c.creates(org, now).Used(now)
}

// invalid makes a problem of a definition's mistakes.
func invalid(err error) error {
	mistakes, ok := errors.AsType[workflow.Errors](err)
	if !ok {
		return err
	}
	p := problem.Invalid("the definition is not valid: %v", mistakes[0])
	for _, m := range mistakes {
		p.Errors = append(p.Errors, client.Mistake{Line: m.Line, Column: m.Column, Location: m.Path, Message: m.Message})
	}
	return p
}
