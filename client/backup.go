package client

import (
	"context"
	"io"
	"net/http"
)

// Backup writes a copy of the server's embedded store, as it is at one moment:
// an SQLite database, compressed with gzip. It takes the instance's admin token.
// The copy is of no use without the key for secrets, which it does not hold.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.download(ctx, request{method: http.MethodGet, path: "/v1/backup"}, w)
}

// A BackupKey is the key for secrets, which a backup needs.
type BackupKey struct {
	Key string `json:"key,omitempty" doc:"In base64. Absent if the server was given its key, rather than making one."`
}

// BackupKey returns the key that the server made for itself. It takes the instance's admin token.
func (c *Client) BackupKey(ctx context.Context) (*BackupKey, error) {
	return call[BackupKey](ctx, c, request{method: http.MethodGet, path: "/v1/backup/key"})
}
