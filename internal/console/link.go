package console

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

// LinkLife is how long a sign-in link works.
const LinkLife = 10 * time.Minute

var errLink = problem.New(http.StatusUnauthorized, "this link has been used or has expired; `weir console` prints another")

// derive makes a link's name in the store and the vault for its token. Both come
// from the code, which is not stored, so the database gives no token away.
func derive(code string) (name []byte, lock *vault.Vault) {
	sum, key := sha256.Sum256([]byte("name "+code)), sha256.Sum256([]byte("key "+code))
	lock, _ = vault.New(key[:]) // the size is right
	return sum[:], lock
}

// NewLink makes a link that signs one browser in as a token, on any node. The
// code is in the fragment, which reaches no proxy's log.
func NewLink(st *store.Store, token string, now time.Time) (client.ConsoleLink, error) {
	code, expires := rand.Text(), now.Add(LinkLife)
	name, lock := derive(code)
	var ops store.Ops
	ops.InsertLink(name, lock.Seal([]byte(token)), now, expires)
	if err := st.Commit(&ops); err != nil {
		return client.ConsoleLink{}, err
	}
	return client.ConsoleLink{URL: Path + "#code=" + code, ExpiresAt: client.Time{Time: expires}}, nil
}

// SpendLink returns the token behind a link's code, once.
func SpendLink(st *store.Store, code string, now time.Time) (string, error) {
	name, lock := derive(code)
	sealed, err := st.Link(name, now)
	if err == nil {
		var ops store.Ops
		ops.SpendLink(name, now)
		if err = st.Commit(&ops); err != nil { // another browser may have come first
			_, gone := st.Link(name, now)
			err = errors.Join(err, gone)
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return "", errLink
	} else if err != nil {
		return "", err
	}
	token, err := lock.Open(sealed)
	return string(token), err
}
