package directory

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

// Secrets are all kept in memory, so both their size and their number are bounded.
const (
	// MaxSecretSize limits a secret's value, in bytes of JSON.
	MaxSecretSize = 64 << 10
	maxSecrets    = 10_000 // in one org
)

type secret struct {
	value     any
	updatedAt int64
}

func (s secret) view(name string, outcome client.Outcome) client.Secret {
	return client.Secret{Name: name, UpdatedAt: moment(s.updatedAt), Outcome: outcome}
}

func (d *Directory) loadSecrets(r *reading) error {
	for row, err := range r.Secrets(r.orgs) {
		if err != nil {
			return err
		}
		plain, err := d.vault.Open(row.Sealed)
		if err != nil {
			return fmt.Errorf("the secret %q: %w", row.Name, err)
		}
		r.tenants[row.Org].secrets[row.Name] = secret{value.Trusted(plain).Value(), row.UpdatedAt}
	}
	return nil
}

// Secret returns the decoded value of a secret, which must not be changed.
func (d *Directory) Secret(org int64, name string) (v any, ok bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if s, ok := d.lent[name]; ok && org == defaultID {
		return s.value, true
	}
	if t := d.byID[org]; t != nil {
		s, ok := t.secrets[name]
		return s.value, ok
	}
	return nil, false
}

// LendSecrets gives the default org secrets that are never stored. They replace
// those lent before, and win over stored ones.
func (d *Directory) LendSecrets(secrets map[string]*value.Doc) {
	lent := make(map[string]secret, len(secrets))
	for name, doc := range secrets {
		lent[name] = secret{value: doc.Value()}
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lent = lent
}

// PutSecret sets a secret of the caller's org to a JSON value.
func (d *Directory) PutSecret(caller Caller, name string, text []byte) (client.Secret, error) {
	doc, err := readSecret(name, text)
	if err != nil {
		return client.Secret{}, err
	}
	return mirror.Changing(d.changing, func() (client.Secret, error) {
		t, err := d.tenantOf(caller)
		if err != nil {
			return client.Secret{}, err
		}
		old, existed := t.secrets[name]
		switch {
		case existed && bytes.Equal(value.Of(old.value).Encoded(), doc.Encoded()):
			return old.view(name, client.Unchanged), nil
		case !existed && len(t.secrets) >= maxSecrets:
			return client.Secret{}, problem.Conflict("the org %s has %d secrets, which is the limit; delete some", t.org.Name, maxSecrets)
		case t.sinkUses(name) && !isBearer(doc.Value()):
			return client.Secret{}, notBearer(name)
		}
		s := secret{doc.Value(), time.Now().UnixMicro()}
		outcome, action := put("secret", existed)
		c := change{entry: store.Change{Org: t.org.ID, Action: action, Subject: name}, apply: func() { t.secrets[name] = s }}
		c.PutSecret(store.Secret{Org: t.org.ID, Name: name, Sealed: d.vault.Seal(doc.Encoded()), UpdatedAt: s.updatedAt})
		return s.view(name, outcome), d.commit(caller, &c)
	})
}

// readSecret keeps the decoder's error to itself, since that may quote the value.
func readSecret(name string, text []byte) (*value.Doc, error) {
	if err := checkLabel("a secret", name); err != nil {
		return nil, err
	}
	v, err := value.Decode(text)
	if err != nil || v == nil {
		return nil, problem.Invalid(`a secret needs a value, which is any JSON but null, as in {"value": "text"}`)
	}
	doc := value.Of(v)
	if _, err := doc.JSON(MaxSecretSize); err != nil {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "the secret is %d bytes as JSON, over the limit of %dKiB", len(text), MaxSecretSize>>10)
	}
	return doc, nil
}

// Secrets lists the stored secrets of the caller's org by name, without their values.
func (d *Directory) Secrets(caller Caller) []client.Secret {
	d.mu.RLock()
	defer d.mu.RUnlock()
	secrets := d.byID[caller.Org.ID].secrets
	views := make([]client.Secret, 0, len(secrets))
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		views = append(views, secrets[name].view(name, ""))
	}
	return views
}

// DescribeSecret says when a stored secret of the caller's org was set.
func (d *Directory) DescribeSecret(caller Caller, name string) (client.Secret, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if s, ok := d.byID[caller.Org.ID].secrets[name]; ok {
		return s.view(name, ""), nil
	}
	return client.Secret{}, problem.NotFound("the org %s has no secret with that name; `weir secrets` lists the names", caller.Org.Name)
}

// DeleteSecret removes a secret of the caller's org.
func (d *Directory) DeleteSecret(caller Caller, name string) error {
	return d.changing.Change(func() error {
		if _, err := d.DescribeSecret(caller, name); err != nil {
			return err
		}
		t := d.byID[caller.Org.ID]
		if t.sinkUses(name) {
			return problem.Conflict("the sink uses the secret %q; change or delete the sink first", name)
		}
		c := change{entry: store.Change{Org: t.org.ID, Action: "secret.delete", Subject: name}, apply: func() { delete(t.secrets, name) }}
		c.DeleteSecret(t.org.ID, name)
		return d.commit(caller, &c)
	})
}
