package directory

import (
	"crypto/sha256"
	"maps"
)

// SetAdminToken replaces the instance's admin token, on this node.
func (d *Directory) SetAdminToken(text string) {
	d.changing.Lock()
	defer d.changing.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.byHash, func(_ hash, t *token) bool { return t.tenant == nil })
	d.byHash[sha256.Sum256([]byte(text))] = &token{name: adminName, role: Admin}
}
