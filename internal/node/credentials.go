package node

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/weir/weir/internal/config"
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
	if key = settings.SecretsKey; key != nil {
		return key, token, nil
	}
	key = make([]byte, vault.KeySize)
	rand.Read(key)
	text, err := f.keep(keyFile, base64.StdEncoding.EncodeToString(key))
	if err != nil {
		return nil, "", err
	}
	key, err = f.decodeKey(text)
	return key, token, err
}

// sharedKey makes no key up. Other nodes could not know it, and it would be lost
// with a folder that nobody expects to matter.
func (f *Folder) sharedKey(settings *config.Settings) ([]byte, error) {
	if settings.SecretsKey != nil {
		return settings.SecretsKey, nil
	}
	if text, _ := readLine(f.Path, keyFile); text != "" {
		return f.decodeKey(text)
	}
	return nil, errors.New("nodes that share a database need the same key for its secrets; " +
		"make one with `openssl rand -base64 32`, keep a copy, and set it as WEIR_SECRETS_KEY on every node")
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
