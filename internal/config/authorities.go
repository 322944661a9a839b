package config

import (
	"crypto/x509"
	"fmt"

	"github.com/weir/weir/internal/syntax"
)

// ReadAuthorities adds a file's certificates to a pool.
func ReadAuthorities(pool *x509.CertPool, path string) error {
	data, err := readAtMost(path, syntax.MaxSize)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !pool.AppendCertsFromPEM(syntax.Decode(data)) {
		return fmt.Errorf("%s has no PEM certificate; export it as Base-64, which begins with -----BEGIN CERTIFICATE-----", path)
	}
	return nil
}
