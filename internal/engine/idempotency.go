package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

const maxKey = 255

// keyLocks makes requests with one Idempotency-Key take turns.
type keyLocks struct{ held sync.Map }

type lockName struct {
	family int64
	key    string
}

// A keyUse is the sole right to use a key. A nil one is a request without one.
type keyUse struct {
	store.StartKey
	store  *store.Store
	unlock func()
}

// useKey returns the right to use a key, or the first run that it has already started.
func (e *Engine) useKey(drafts []*draft, key string) (_ *keyUse, first int64, err error) {
	if key == "" {
		return nil, 0, nil
	}
	if len(key) > maxKey || !utf8.ValidString(key) {
		return nil, 0, problem.Invalid("an Idempotency-Key must be text of at most %d bytes", maxKey)
	}
	digest := sha256.New()
	for _, d := range drafts {
		// Sorting the members makes a retry from a client with unordered maps the same request.
		digest.Write(append(value.Of(d.Input.Value()).Encoded(), '\n'))
	}
	c := &keyUse{store: e.Store, StartKey: store.StartKey{Family: drafts[0].row.Family, Key: key, Digest: digest.Sum(nil)}}
	c.unlock = e.keys.lock(lockName{c.Family, key})
	used, err := e.Store.StartKey(c.Family, key)
	if errors.Is(err, store.ErrNotFound) {
		return c, 0, nil
	}
	c.release()
	if err == nil && !bytes.Equal(used.Digest, c.Digest) {
		return nil, 0, problem.Invalid("this Idempotency-Key started the run %s with other input; use a new key for a new request", e.Name(used.FirstRun))
	}
	return nil, used.FirstRun, err
}

func (k *keyLocks) lock(name lockName) (unlock func()) {
	mine := make(chan struct{})
	for {
		theirs, taken := k.held.LoadOrStore(name, mine)
		if !taken {
			return func() {
				k.held.Delete(name)
				close(mine)
			}
		}
		<-theirs.(chan struct{})
	}
}

func (c *keyUse) remember(first int64, ops *store.Ops) {
	if c != nil {
		c.FirstRun = first
		ops.PutStartKey(c.StartKey)
	}
}

func (c *keyUse) release() {
	if c != nil {
		c.unlock()
	}
}

// forestalled reports whether a commit failed because another node has just used the key.
func (c *keyUse) forestalled(err error) bool {
	if c == nil || !errors.Is(err, store.ErrConflict) {
		return false
	}
	_, err = c.store.StartKey(c.Family, c.Key)
	return err == nil
}

// repeated answers a start whose Idempotency-Key has started a run before. The key may have outlasted it.
func (e *Engine) repeated(ctx context.Context, org *directory.Org, first int64, wait time.Duration) (*client.Run, error) {
	run, err := e.Run(ctx, org, e.Name(first), wait)
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound {
		return nil, problem.New(http.StatusGone, "this Idempotency-Key started the run %s, which has ended and been removed by retention; "+
			"use a new key to run it again", e.Name(first))
	}
	return run, err
}
