package directory

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

const (
	// adminName stands for the instance's admin token in the log and in approvals.
	adminName = "admin"
	// tokenPrefix lets people and scanners recognise a token that has leaked.
	tokenPrefix = "weir_"
	maxTokens   = 10_000 // in one org
	maxLabel    = 200
)

// A fast hash is enough: a token holds 130 random bits.
type hash = [sha256.Size]byte

type token struct {
	tenant    *tenant // nil for the instance's admin token
	name      string
	role      Role
	hash      hash
	createdAt int64
}

func (t *token) view() client.Token {
	return client.Token{Name: t.name, Org: t.tenant.org.Name, Role: string(t.role), CreatedAt: moment(t.createdAt)}
}

func (t *token) logged() []byte { return encode(map[string]Role{"role": t.role}) }

func (d *Directory) loadTokens(r *reading) error {
	for row, err := range r.Tokens(r.orgs) {
		if err != nil {
			return err
		}
		t := r.tenants[row.Org]
		t.tokens[row.Name] = &token{t, row.Name, Role(row.Role), hash(row.Hash), row.CreatedAt}
	}
	return nil
}

func (d *Directory) admit(t *token) { d.byHash[t.hash], t.tenant.tokens[t.name] = t, t }

// checkLabel refuses what cannot name a token or a secret. It does not repeat
// the name, which may be a credential typed in the wrong place.
func checkLabel(what, name string) error {
	if strings.Trim(name, ".") == "" || len(name) > maxLabel || name != strings.TrimSpace(name) || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return problem.Invalid("the name of %s must be 1 to %d bytes of printable text, not only dots, with no space at either end", what, maxLabel)
	}
	return nil
}

// CreateToken makes a token. The reply is the only place where its text appears.
func (d *Directory) CreateToken(caller Caller, spec client.TokenSpec) (client.Token, error) {
	return mirror.Changing(d.changing, func() (client.Token, error) {
		home, err := d.tenantOf(caller)
		if spec.Org != "" && spec.Org != caller.Org.Name {
			if home, err = d.byName[spec.Org], nil; home == nil || !caller.Instance {
				err = noOrg(spec.Org)
			}
		}
		if err != nil {
			return client.Token{}, err
		}
		text := tokenPrefix + rand.Text()
		name := cmp.Or(spec.Name, spec.Role+"-"+strings.ToLower(rand.Text()[:8]))
		t := &token{home, name, Role(spec.Role), sha256.Sum256([]byte(text)), time.Now().UnixMicro()}
		if err := t.check(); err != nil {
			return client.Token{}, err
		}
		c := change{entry: store.Change{Org: home.org.ID, Action: "token.create", Subject: name, After: t.logged()}, apply: func() { d.admit(t) }}
		c.InsertToken(store.Token{Org: home.org.ID, Name: name, Role: spec.Role, Hash: t.hash[:], CreatedAt: t.createdAt})
		if err := d.commit(caller, &c); err != nil {
			return client.Token{}, err
		}
		view := t.view()
		view.Token = text
		return view, nil
	})
}

func (t *token) check() error {
	switch home := t.tenant; {
	case !slices.Contains([]Role{Admin, Operator, Trigger, Viewer}, t.role):
		return problem.Invalid("there is no role %.40q; use admin, operator, trigger or viewer", t.role)
	case strings.EqualFold(t.name, adminName):
		return problem.Invalid("the name %q is kept for the instance's admin token; name this one after who will hold it", adminName)
	case home.tokens[t.name] != nil:
		return problem.Conflict("the org %s already has a token named %q; choose another name, or revoke that token first", home.org.Name, t.name)
	case len(home.tokens) >= maxTokens:
		return problem.Conflict("the org %s has %d tokens, which is the limit; revoke some", home.org.Name, maxTokens)
	}
	return checkLabel("a token", t.name)
}

// Tokens lists the tokens of the caller's org by name.
func (d *Directory) Tokens(caller Caller) []client.Token {
	d.mu.RLock()
	defer d.mu.RUnlock()
	tokens := d.byID[caller.Org.ID].tokens
	views := make([]client.Token, 0, len(tokens))
	for _, name := range slices.Sorted(maps.Keys(tokens)) {
		views = append(views, tokens[name].view())
	}
	return views
}

// Token describes one token of the caller's org.
func (d *Directory) Token(caller Caller, name string) (client.Token, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	t, err := d.tokenOf(caller, name)
	if err != nil {
		return client.Token{}, err
	}
	return t.view(), nil
}

// tokenOf does not repeat the name, since people try to revoke a token by its text.
func (d *Directory) tokenOf(caller Caller, name string) (*token, error) {
	if t := d.byID[caller.Org.ID].tokens[name]; t != nil {
		return t, nil
	}
	return nil, problem.NotFound("the org %s has no token with that name; `weir tokens` lists the names", caller.Org.Name)
}

// RevokeToken ends a token of the caller's org. No later request gets in with it.
func (d *Directory) RevokeToken(caller Caller, name string) error {
	return d.changing.Change(func() error {
		t, err := d.tokenOf(caller, name)
		if err != nil {
			return err
		}
		c := change{entry: store.Change{Org: caller.Org.ID, Action: "token.revoke", Subject: name, Before: t.logged()}, apply: func() {
			delete(d.byHash, t.hash)
			delete(t.tenant.tokens, name)
		}}
		c.DeleteToken(caller.Org.ID, name)
		return d.commit(caller, &c)
	})
}

// SetAdminToken replaces the instance's admin token, on this node.
func (d *Directory) SetAdminToken(text string) {
	d.changing.Lock()
	defer d.changing.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.byHash, func(_ hash, t *token) bool { return t.tenant == nil })
	d.byHash[sha256.Sum256([]byte(text))] = &token{name: adminName, role: Admin}
}
