package sqlite

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAStoreFromANewerVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	st, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	st.Close()
	db, err := connect(path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "a newer Weir wrote this store") {
		t.Errorf("got %v", err)
	}
}
