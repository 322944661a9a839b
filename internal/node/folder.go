package node

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/vault"
)

// The files in a data folder through which clients on the same machine find the server.
const (
	TokenFile = "admin.token"
	URLFile   = "server.url"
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
	lock := flock.New(filepath.Join(path, "lock"))
	if ok, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !ok {
		return nil, fmt.Errorf("the data folder %s %w", path, ErrInUse)
	}
	return &Folder{path, lock}, nil
}

// Advertise tells local clients where the API is.
func (f *Folder) Advertise(url string) error { return f.write(URLFile, url) }

// Unlock lets go of the folder.
func (f *Folder) Unlock() error {
	_ = os.Remove(filepath.Join(f.Path, URLFile)) // there is none unless it was advertised
	return f.lock.Unlock()
}

func (f *Folder) credentials(settings *config.Settings) (key []byte, token string, err error) {
	if token = settings.AdminToken; token == "" {
		if token, err = f.keep(TokenFile, "weir_"+rand.Text()); err != nil {
			return nil, "", err
		}
	}
	if key = settings.SecretsKey; key != nil {
		return key, token, nil
	}
	key = make([]byte, vault.KeySize)
	rand.Read(key)
	text, err := f.keep(keyFile, base64.StdEncoding.EncodeToString(key))
	if err != nil {
		return nil, "", err
	}
	if key, err = base64.StdEncoding.DecodeString(text); err != nil || len(key) != vault.KeySize {
		return nil, "", fmt.Errorf("%s must hold %d bytes in base64; restore it from a backup", filepath.Join(f.Path, keyFile), vault.KeySize)
	}
	return key, token, nil
}

// keep returns a file's line, which the first boot writes.
func (f *Folder) keep(name, fresh string) (string, error) {
	line, err := ReadLine(f.Path, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && line == "" {
		return fresh, f.write(name, fresh)
	}
	return line, err
}

// ReadLine reads one of a data folder's one-line files.
func ReadLine(folder, name string) (string, error) {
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
