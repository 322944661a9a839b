package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The small files of a data folder.
const (
	TokenFile = "admin.token"
	urlFile   = "server.url"
	lockFile  = "lock"
	keyFile   = "secrets.key"
)

// ErrInUse says that another process has the folder.
var ErrInUse = errors.New("is in use by another Weir process; stop that one, or choose another folder with --data")

// A Folder is a data folder that this process has to itself.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Lock creates a folder that only its owner can read, and takes it. The system
// frees the lock when the process ends, however it ends.
func Lock(path string) (*Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	// A client that looks for a server holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock := flock.New(filepath.Join(path, lockFile))
	if ok, err := lock.TryLockContext(ctx, 5*time.Millisecond); !ok && ctx.Err() != nil {
		return nil, fmt.Errorf("the data folder %s %w", path, ErrInUse)
	} else if err != nil {
		return nil, err
	}
	f := &Folder{path, lock}
	f.retract()
	return f, nil
}

// Find returns the address and the admin token file's token of the server that
// is running on a folder, or nothing. What a dead server has left does not
// count: any program may have its port by now.
func Find(path string) (url, token string) {
	lock := flock.New(filepath.Join(path, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return "", ""
	}
	url, _ = readLine(path, urlFile)
	token, _ = readLine(path, TokenFile)
	return url, token
}

func (f *Folder) retract() {
	_ = os.Remove(filepath.Join(f.Path, urlFile)) // there is none unless it was advertised
}

// Advertise tells local clients where the API is.
func (f *Folder) Advertise(url string) error { return f.write(urlFile, url) }

// Unlock lets go of the folder.
func (f *Folder) Unlock() {
	f.retract()
	f.lock.Close()
}

func readLine(folder, name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(folder, name))
	return strings.TrimSpace(string(data)), err
}

// write syncs, because data sealed with a key that a power cut has lost is lost
// too. SQLite syncs the folder itself before anything is stored.
func (f *Folder) write(name, line string) error {
	file, err := os.OpenFile(filepath.Join(f.Path, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Sync(), file.Close())
}
