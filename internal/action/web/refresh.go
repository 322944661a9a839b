package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/weir/weir/internal/effect"
)

// A Keeper stores refresh tokens. An authority that rotates them accepts only
// the newest, and may take an older one for theft and revoke them all, so the
// newest has to outlive the process.
type Keeper interface {
	// Refresh returns "" for a name that has none.
	Refresh(name string) (string, error)
	KeepRefresh(name, token string) error
}

// refreshName stands for the line of tokens that began with the workflow's own. It is stored.
func refreshName(org int64, auth *effect.OAuth2) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q", org, auth.Authority, auth.ClientID, auth.Subject.Token)))
}

// newestRefresh prefers a token that could not be stored, then a stored one.
func (x *exchange) newestRefresh(auth *effect.OAuth2, unkept string) (string, error) {
	if unkept != "" || x.client.keeper == nil || auth.Grant != refreshGrant {
		return cmp.Or(unkept, auth.Subject.Token), nil
	}
	kept, err := x.client.keeper.Refresh(refreshName(x.terms.Party.ID, auth))
	return cmp.Or(kept, auth.Subject.Token), err
}

// keepRefresh returns the token if it has to stay in memory.
func (x *exchange) keepRefresh(auth *effect.OAuth2, token string) (unkept string) {
	if auth.Grant != refreshGrant || token == "" || x.client.keeper != nil && x.client.keeper.KeepRefresh(refreshName(x.terms.Party.ID, auth), token) == nil {
		return ""
	}
	return token
}
