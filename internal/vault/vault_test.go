package vault

import (
	"bytes"
	"errors"
	"testing"
)

func TestSealing(t *testing.T) {
	v, _ := New(make([]byte, KeySize))
	other, _ := New(bytes.Repeat([]byte{1}, KeySize))
	plain := []byte(`"correct horse"`)
	sealed := v.Seal(plain)
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, v.Seal(plain)) || !Sealed(sealed) || Sealed(plain) || v.Seal(nil) != nil {
		t.Fatalf("sealed as %x", sealed)
	}
	for _, data := range [][]byte{sealed, plain} {
		if got, err := v.Open(data); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	refused := func(v *Vault, data []byte) {
		if _, err := v.Open(data); !errors.Is(err, ErrWrongKey) {
			t.Errorf("%x: got %v", data, err)
		}
	}
	refused(other, sealed)
	for i := 1; i < len(sealed); i++ {
		damaged := bytes.Clone(sealed)
		damaged[i] ^= 1
		refused(v, damaged)
		refused(v, sealed[:i])
	}
	if _, err := New([]byte("short")); err == nil {
		t.Error("a short key is accepted")
	}
}
