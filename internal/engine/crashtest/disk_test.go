package crashtest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"modernc.org/sqlite"
)

const (
	storeFile = "weir.db"
	logFile   = storeFile + "-wal"
)

// commitHooks holds a func() by the folder of a store, to be called within each of its commits.
var commitHooks sync.Map

func TestMain(m *testing.M) {
	sqlite.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, dsn string) error {
		for folder, hook := range commitHooks.Range {
			if strings.Contains(dsn, filepath.ToSlash(folder.(string))+"/") {
				conn.(sqlite.HookRegisterer).RegisterCommitHook(func() int32 { hook.(func())(); return 0 })
			}
		}
		// A crash here is a copy of the files, to which fsync makes no difference.
		_, err := conn.ExecContext(context.Background(), "PRAGMA synchronous = off", nil)
		return err
	})
	m.Run()
}

// A disk is the store's files at one moment.
type disk struct{ pages, log []byte }

// readDisk shares memory with an earlier reading, since the files mostly just grow.
func readDisk(folder string, earlier disk) disk {
	read := func(name string, earlier []byte) []byte {
		data := must(os.ReadFile(filepath.Join(folder, name)))
		if added, grown := bytes.CutPrefix(data, earlier); grown {
			return append(earlier, added...)
		}
		return data
	}
	return disk{read(storeFile, earlier.pages), read(logFile, earlier.log)}
}

func (d disk) write(t *testing.T) (folder string) {
	folder = t.TempDir()
	check(os.WriteFile(filepath.Join(folder, storeFile), d.pages, 0o600))
	check(os.WriteFile(filepath.Join(folder, logFile), d.log, 0o600))
	return folder
}

func (d disk) checkHides(t *testing.T, text string) {
	if bytes.Contains(d.pages, []byte(text)) || bytes.Contains(d.log, []byte(text)) {
		t.Errorf("%q is on disk in the clear", text)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
