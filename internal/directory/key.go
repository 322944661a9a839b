package directory

import (
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

// Fits reports whether a vault has the key that a store was first used with.
func Fits(st *store.Store, v *vault.Vault) bool {
	sealed, err := st.Fact(keyFact)
	if err == nil {
		_, err = v.Open(sealed)
	}
	return err == nil
}
