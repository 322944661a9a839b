package node

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/vault"
)

// A Key is the key for secrets, and where it was found.
type Key struct {
	Bytes []byte
	From  string
	// Keep puts it into the folder. A key that servers are given stays out of it.
	Keep bool
}

// Restore makes the folder's store from a backup. The store appears only once it
// has been read through and the key fits it, and never replaces another.
func (f *Folder) Restore(ctx context.Context, backup io.Reader, key Key) error {
	for _, name := range []string{storeFile, storeFile + "-wal", movedFile} {
		if _, err := os.Lstat(filepath.Join(f.Path, name)); err == nil {
			return fmt.Errorf("%s has a store already (%s); move the folder aside, or choose another with --data", f.Path, name)
		}
	}
	keyText := base64.StdEncoding.EncodeToString(key.Bytes)
	if present, _ := readLine(f.Path, keyFile); key.Keep && present != "" && present != keyText {
		return fmt.Errorf("%s holds another key than %s; move the folder aside, or choose another with --data", f.KeyFile(), key.From)
	}
	work := filepath.Join(f.Path, "restore.tmp")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	draft := filepath.Join(work, storeFile)
	if err := unpack(backup, draft); err != nil {
		return err
	}
	if err := sqlite.Check(ctx, draft); err != nil {
		return fmt.Errorf("the backup cannot be used: %w", err)
	}
	if err := tryKey(ctx, draft, key); err != nil {
		return err
	}
	if key.Keep {
		if err := f.write(keyFile, keyText); err != nil {
			return err
		}
	}
	return os.Rename(draft, filepath.Join(f.Path, storeFile))
}

func unpack(backup io.Reader, path string) error {
	packed, err := gzip.NewReader(backup)
	if err != nil {
		return fmt.Errorf("this is not a file that `weir backup` wrote: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, packed)
	if _, ofDisk := errors.AsType[*os.PathError](err); err != nil && !ofDisk {
		err = fmt.Errorf("the backup is damaged or cut short: %w", err)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

func tryKey(ctx context.Context, path string, key Key) error {
	v, err := vault.New(key.Bytes)
	if err != nil {
		return err
	}
	st, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	if !directory.Fits(st, v) {
		err = fmt.Errorf("the key in %s is not the one that this backup was made with; name that one's file with --key", key.From)
	}
	return errors.Join(err, st.Close())
}

// Check reads all of the folder's store, and says what is wrong with it.
func (f *Folder) Check(ctx context.Context) error {
	path, err := f.store()
	if err != nil {
		return err
	}
	return sqlite.Check(ctx, path)
}

func (f *Folder) store() (string, error) {
	path := filepath.Join(f.Path, storeFile)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s has no store; point --data at the data folder of a server: %w", f.Path, err)
	}
	return path, nil
}

// IsBackup reports whether a file begins as a backup does.
func IsBackup(file io.Reader) bool {
	packed, err := gzip.NewReader(file)
	return err == nil && sqlite.IsDatabase(packed)
}
