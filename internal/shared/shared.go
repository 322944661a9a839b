// Package shared lets tests find the public test files that are kept beside
// the repository, in ../shared.
package shared

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns a path below that folder. Where the folder is absent it skips
// the test, except in CI, where it fails it.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(file), "../../../shared", filepath.Join(elem...))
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
