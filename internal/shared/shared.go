// Package shared lets tests find the public test files that are kept beside
// the repository, in ../shared.
package shared

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns a path below that folder. Where the folder is absent it skips
// the test, except in CI, where it fails it.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(root(t), "../shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		Unavailable(t, "the public test files are not beside the repository: "+err.Error())
	}
	return path
}

// Unavailable skips a test that lacks something, except in CI, where it fails it.
func Unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// root is the repository's folder. A test runs in that of its package.
func root(t testing.TB) string {
	t.Helper()
	folder, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; filepath.Dir(folder) != folder; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	return folder
}
