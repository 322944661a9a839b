package directory

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

// keyFact is something sealed, by which a wrong key is known at boot.
const keyFact = "secrets key check"

// checkKey makes a new store's first records, or checks the key against an old one's.
func (d *Directory) checkKey(fence *store.Ops) error {
	sealed, err := d.store.Fact(keyFact)
	if errors.Is(err, store.ErrNotFound) {
		var ops store.Ops
		ops.Append(fence)
		ops.SetFact(keyFact, d.vault.Seal([]byte(keyFact)))
		ops.PutOrg(d.row(&Org{ID: defaultID, Name: DefaultOrg, Plan: plan.Standard, Weight: 1}))
		return d.store.Commit(&ops)
	}
	if err != nil {
		return err
	}
	if _, err := d.vault.Open(sealed); err != nil {
		return fmt.Errorf("%w: set WEIR_SECRETS_KEY to the key that the database was first used with, "+
			"or unset it and put that key's secrets.key back in the data folder", err)
	}
	return nil
}

// Fits reports whether a vault has the key that a store was first used with.
func Fits(st *store.Store, v *vault.Vault) bool {
	sealed, err := st.Fact(keyFact)
	if err == nil {
		_, err = v.Open(sealed)
	}
	return err == nil
}

// Keyed reports whether a store has been used with any key.
func Keyed(st *store.Store) (bool, error) {
	_, err := st.Fact(keyFact)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
