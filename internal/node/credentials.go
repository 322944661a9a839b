package node

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/vault"
)

// KeyFile is where the folder keeps a key that it made.
func (f *Folder) KeyFile() string { return filepath.Join(f.Path, keyFile) }

// OwnKey returns the key for secrets if the node made it. One that it was given is already kept elsewhere.
func (n *Node) OwnKey() (string, error) {
	if n.Settings.SecretsKey != nil {
		return "", nil
	}
	return readLine(n.options.Folder.Path, keyFile)
}

func (f *Folder) credentials(settings *config.Settings) (key []byte, token string, err error) {
	if token = settings.AdminToken; token == "" {
		if token, err = f.keep(TokenFile, freshToken()); err != nil {
			return nil, "", err
		}
	}
	key, err = f.key(settings)
	return key, token, err
}

// key returns the key for secrets, which it makes if there is none.
func (f *Folder) key(settings *config.Settings) ([]byte, error) {
	if settings.SecretsKey != nil {
		return settings.SecretsKey, nil
	}
	key := make([]byte, vault.KeySize)
	rand.Read(key)
	text, err := f.keep(keyFile, base64.StdEncoding.EncodeToString(key))
	if err != nil {
		return nil, err
	}
	return f.decodeKey(text)
}

// sharedKey makes a key only for a database that has never had one.
func (f *Folder) sharedKey(parts engine.Parts) ([]byte, error) {
	if text, _ := readLine(f.Path, keyFile); text == "" && parts.Settings.SecretsKey == nil {
		if keyed, err := directory.Keyed(parts.Store); err != nil {
			return nil, err
		} else if keyed {
			return nil, errors.New("this node has no key for the database's secrets; " +
				"set WEIR_SECRETS_KEY as on the other nodes, or to the contents of the first node's secrets.key")
		}
		parts.Log.Warn("The key for the database's secrets is only in this file; keep a copy, and give it to other nodes as WEIR_SECRETS_KEY", "file", f.KeyFile())
	}
	return f.key(parts.Settings)
}

func freshToken() string { return "weir_" + rand.Text() }

func (f *Folder) decodeKey(text string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != vault.KeySize {
		return nil, fmt.Errorf("%s must hold %d bytes in base64; restore it from a backup", filepath.Join(f.Path, keyFile), vault.KeySize)
	}
	return key, nil
}

// keep returns a file's line, which the first boot writes.
func (f *Folder) keep(name, fresh string) (string, error) {
	line, err := readLine(f.Path, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && line == "" {
		return fresh, f.write(name, fresh)
	}
	return line, err
}
