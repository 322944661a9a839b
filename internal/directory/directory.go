package directory

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

const defaultID = 1

// A Directory is safe for concurrent use. Its methods leave the checking of
// roles to their callers, and see to it that one org learns nothing of another.
type Directory struct {
	store *store.Store
	vault *vault.Vault

	// changing is held for the whole of a change or a reload, commit and watchers included.
	changing *mirror.Mirror
	watchers []func(*Org)

	// Writing what follows takes both locks, and reading it takes either, so
	// that no request waits behind a commit.
	mu     sync.RWMutex
	byID   map[int64]*tenant  // deleted orgs too
	byName map[string]*tenant // live orgs only
	byHash map[hash]*token
	lent   map[string]secret
	planSet
}

// A tenant is an org with what belongs to it.
type tenant struct {
	org     *Org
	tokens  map[string]*token
	secrets map[string]secret
	deleted bool
}

// Open loads the directory. An empty adminToken lets nobody in as the instance's admin.
func Open(st *store.Store, member *cluster.Member, v *vault.Vault, adminToken string) (_ *Directory, err error) {
	d := &Directory{
		store: st, vault: v,
		byID: map[int64]*tenant{}, byName: map[string]*tenant{}, byHash: map[hash]*token{},
	}
	if err := member.Exclusive(keyFact, d.checkKey); err != nil {
		return nil, err
	}
	if d.changing, err = mirror.New(st, member, "directory", d.load); err != nil {
		return nil, err
	}
	if err := d.load(nil); err != nil {
		return nil, err
	}
	if adminToken != "" {
		d.SetAdminToken(adminToken)
	}
	d.changing.Follow()
	return d, nil
}

// Orgs returns the orgs, oldest first.
func (d *Directory) Orgs() []*Org {
	d.mu.RLock()
	orgs := make([]*Org, 0, len(d.byName))
	for _, t := range d.byName {
		orgs = append(orgs, t.org)
	}
	d.mu.RUnlock()
	slices.SortFunc(orgs, func(a, b *Org) int { return cmp.Compare(a.ID, b.ID) })
	return orgs
}

// Org returns an org, or a 404 problem.
func (d *Directory) Org(name string) (*Org, error) {
	return mirror.Find(d.changing, func() (*Org, error) {
		d.mu.RLock()
		defer d.mu.RUnlock()
		if t := d.byName[name]; t != nil {
			return t.org, nil
		}
		return nil, noOrg(name)
	})
}

func noOrg(name string) error {
	return problem.NotFound("there is no org %.80q; `weir orgs` lists those that this token can use", name)
}

// OrgByID returns an org, even a deleted one, or nil if none ever had the id.
// It refreshes for an id that is new to this node, and gives nil if that fails.
func (d *Directory) OrgByID(id int64) *Org {
	org := d.known(id)
	if org == nil && id > 0 && d.Refresh() == nil {
		return d.known(id)
	}
	return org
}

func (d *Directory) known(id int64) *Org {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if t := d.byID[id]; t != nil {
		return t.org
	}
	return nil
}

// Watch has a function called with each later snapshot of any org, in order,
// once the change is on disk and before this node answers it. The function may
// look up what exists, but must not change or refresh the directory.
func (d *Directory) Watch(watcher func(*Org)) {
	d.changing.Lock()
	defer d.changing.Unlock()
	d.watchers = append(d.watchers, watcher)
}

// A change is what to store, what to log, and what to do in memory after that.
type change struct {
	store.Ops
	entry store.Change
	// apply may be nil. It runs before the snapshots in orgs take their places.
	apply func()
	orgs  []*Org
}

// commit needs d.changing. If it fails, nothing has changed.
func (d *Directory) commit(caller Caller, c *change) error {
	c.LogChange(signed(caller, c.entry))
	if err := d.changing.Commit(c.entry.Org, &c.Ops); err != nil {
		return err
	}
	d.mu.Lock()
	if c.apply != nil {
		c.apply()
	}
	for _, org := range c.orgs {
		d.byID[org.ID].org = org
	}
	d.mu.Unlock()
	d.announce(c.orgs)
	return nil
}

func (d *Directory) announce(orgs []*Org) {
	for _, org := range orgs {
		for _, watcher := range d.watchers {
			watcher(org)
		}
	}
}

// tenantOf needs a lock. The caller's org may have been deleted since it was let in.
func (d *Directory) tenantOf(caller Caller) (*tenant, error) {
	if t := d.byName[caller.Org.Name]; t != nil && t.org.ID == caller.Org.ID {
		return t, nil
	}
	return nil, noOrg(caller.Org.Name)
}

// put names the outcome of a PUT that changes something, and its action in the log.
func put(kind string, existed bool) (client.Outcome, string) {
	if existed {
		return client.Changed, kind + ".change"
	}
	return client.Created, kind + ".create"
}

// encode is for the directory's own types, which always can be.
func encode[T any](v T) []byte {
	text, _ := json.Marshal(v)
	return text
}

// invalid makes a problem of the mistakes in a request's body.
func invalid(err error) error {
	p := problem.Invalid("%v", err)
	if mistakes, ok := errors.AsType[plan.Mistakes](err); ok {
		p.Detail, p.Errors = mistakes[0].Message, mistakes
	}
	return p
}
