// Package vault keeps secrets off the disk and out of sight: it encrypts what
// is stored and masks what is shown.
package vault

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

// KeySize is the length of a key in bytes.
const KeySize = chacha20poly1305.KeySize

// mark begins sealed data. No JSON and none of Weir's records begin with it,
// so sealed and plain records can stand side by side.
const mark = 0xFF

// ErrWrongKey says that data was sealed with another key, or is damaged.
var ErrWrongKey = errors.New("stored data does not decrypt with this key for secrets")

// A Vault seals with XChaCha20-Poly1305, whose nonces are long enough to be
// drawn at random for every commit of every run.
type Vault struct{ aead cipher.AEAD }

// New returns a vault with a key of KeySize bytes.
func New(key []byte) (*Vault, error) {
	aead, err := chacha20poly1305.NewX(key)
	if err != nil {
		return nil, err
	}
	return &Vault{aead}, nil
}

// Seal encrypts data. Nothing stays nothing.
func (v *Vault) Seal(plain []byte) []byte {
	if len(plain) == 0 {
		return nil
	}
	sealed := make([]byte, 1+v.aead.NonceSize(), 1+v.aead.NonceSize()+len(plain)+v.aead.Overhead())
	sealed[0] = mark
	rand.Read(sealed[1:])
	return v.aead.Seal(sealed, sealed[1:], plain, nil)
}

// Sealed reports whether Seal made the data.
func Sealed(data []byte) bool { return len(data) > 0 && data[0] == mark }

// Open decrypts sealed data, and returns any other as it is.
func (v *Vault) Open(data []byte) ([]byte, error) {
	if !Sealed(data) {
		return data, nil
	}
	start := 1 + v.aead.NonceSize()
	if len(data) < start {
		return nil, ErrWrongKey
	}
	plain, err := v.aead.Open(nil, data[1:start], data[start:], nil)
	if err != nil {
		return nil, ErrWrongKey
	}
	return plain, nil
}
