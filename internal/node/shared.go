package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/sqlite"
)

// adminFact is the cluster's admin token, sealed. It is also the topic of its changes.
const adminFact = "admin token"

// join opens the store, and takes the node's place among those that use it.
func join(parts *engine.Parts, options Options) (err error) {
	place := cluster.Options{Name: options.Name, Quiet: options.Quiet}
	if options.Database == "" {
		parts.Store, err = sqlite.Open(context.Background(), filepath.Join(options.StoreDir, storeFile))
	} else {
		place.Role = cluster.Role(slices.Index(cluster.Roles, parts.Settings.Role))
		parts.Settings.Throttle.MinFreeDisk = 0 // nothing grows on this machine's disk
		parts.Store, err = postgres.Open(context.Background(), options.Database)
	}
	if err != nil {
		return err
	}
	if parts.Cluster, err = cluster.Join(parts.Store, place); err != nil {
		parts.Store.Close()
	}
	return err
}

// shareAdminToken makes a token from the settings the cluster's. A node without
// one follows the cluster's, which the first takes from its folder or makes up.
func shareAdminToken(parts engine.Parts, folder *Folder) error {
	var ops store.Ops
	if given := parts.Settings.AdminToken; given != "" {
		parts.Directory.SetAdminToken(given)
		ops.SetFact(adminFact, parts.Vault.Seal([]byte(given)))
		defer parts.Cluster.Hint(adminFact)
		return parts.Store.Commit(&ops)
	}
	own, _ := readLine(folder.Path, TokenFile)
	ops.KeepFact(adminFact, parts.Vault.Seal([]byte(cmp.Or(own, freshToken()))))
	if err := parts.Store.Commit(&ops); err != nil {
		return err
	}
	var followed []byte
	follow := func() error {
		sealed, err := parts.Store.Fact(adminFact)
		if err != nil || bytes.Equal(sealed, followed) {
			return err
		}
		token, err := parts.Vault.Open(sealed)
		if err != nil {
			return fmt.Errorf("the stored admin token: %w", err)
		}
		parts.Directory.SetAdminToken(string(token))
		if followed = sealed; own == string(token) {
			return nil
		}
		own = string(token)
		return folder.write(TokenFile, own)
	}
	if err := follow(); err != nil {
		return err
	}
	parts.Cluster.OnHint(adminFact, func() {
		if err := follow(); err != nil && !errors.Is(err, store.ErrUnavailable) {
			parts.Log.Warn("Following the cluster's admin token failed", "error", err)
		}
	})
	return nil
}
