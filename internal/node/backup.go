package node

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/problem"
)

const (
	storeFile = "weir.db"
	// backupFile is the copy of the store while it is made and sent.
	backupFile = "backup.tmp"
)

// Backup copies the embedded store while it is in use. Closing the copy removes it.
func (n *Node) Backup(ctx context.Context) (io.ReadCloser, error) {
	if n.Store.Shared() {
		return nil, problem.Conflict("this server's store is in PostgreSQL; back it up with `pg_dump --schema weir --format custom`, " +
			"or with the database's own backups, and keep the key for secrets apart from it")
	}
	if !n.backingUp.TryLock() {
		return nil, problem.Conflict("another backup is under way; try again when it has ended")
	}
	c := &storeCopy{node: n}
	if err := c.make(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

type storeCopy struct {
	node *Node
	file *os.File
}

func (c *storeCopy) make(ctx context.Context) error {
	n := c.node
	info, err := os.Stat(filepath.Join(n.options.StoreDir, storeFile))
	if err != nil {
		return err
	}
	_, free, err := n.Gauge()
	if err != nil {
		return err
	}
	// Less would engage the system throttle.
	if need := info.Size() + n.Settings.Throttle.MinFreeDisk; free < need {
		return problem.New(http.StatusInsufficientStorage, "a backup is first copied within the data folder, so it needs %s free there, which is the store's size "+
			"and systemThrottle.minimumFreeDisk; %s is free", humanize.IBytes(uint64(need)), humanize.IBytes(uint64(free)))
	}
	if c.file, err = os.OpenFile(filepath.Join(n.options.StoreDir, backupFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return err
	}
	return n.Store.Backup(ctx, c.file.Name())
}

func (c *storeCopy) Read(buffer []byte) (int, error) { return c.file.Read(buffer) }

func (c *storeCopy) Close() error {
	defer c.node.backingUp.Unlock()
	if c.file == nil {
		return nil
	}
	return errors.Join(c.file.Close(), os.Remove(c.file.Name()))
}
