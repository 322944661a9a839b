package node

import (
	"errors"

	"github.com/weir/weir/internal/action"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
	"github.com/weir/weir/internal/version"
)

func newActions(parts engine.Parts) *action.Actions {
	return action.New(action.Config{
		SMTP: action.SMTP(parts.Settings.SMTP), Egress: parts.Settings.Egress, AllowShell: parts.Settings.AllowShell,
		UserAgent: "weir/" + version.String(), Keeper: refreshTokens{parts.Store, parts.Vault},
	})
}

// refreshTokens keeps those that authorities have rotated, encrypted.
type refreshTokens struct {
	store *store.Store
	vault *vault.Vault
}

const refreshFact = "refresh-token-"

func (r refreshTokens) Refresh(name string) (string, error) {
	token, err := r.store.Fact(refreshFact + name)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	} else if err == nil {
		token, err = r.vault.Open(token)
	}
	return string(token), err
}

func (r refreshTokens) KeepRefresh(name, token string) error {
	var ops store.Ops
	ops.SetFact(refreshFact+name, r.vault.Seal([]byte(token)))
	return r.store.Commit(&ops)
}
