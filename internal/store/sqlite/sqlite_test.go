package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/store"
)

const pageSize = 4096

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newStore(t *testing.T) (*store.Store, string) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	return must(Open(t.Context(), path)), path
}

// addRuns commits runs with the numbers from first on, each with an input of a size.
func addRuns(st *store.Store, first, count int64, size int) {
	var ops store.Ops
	for id := first; id < first+count; id++ {
		ops.InsertRun(&store.Run{ID: id, Org: 1, Family: 1, Source: "api", Input: bytes.Repeat([]byte{byte(id)}, size)})
	}
	check(st.Commit(&ops))
}

func number(path, query string) (n int64) {
	db := must(connect(path))
	defer db.Close()
	check(db.QueryRow(query).Scan(&n))
	return n
}

func sizeOf(path string) int64 { return must(os.Stat(path)).Size() }

// killed returns a copy of an open store's files, which is what kill -9 leaves.
func killed(t *testing.T, path string) string {
	folder := t.TempDir()
	check(os.CopyFS(folder, os.DirFS(filepath.Dir(path))))
	return filepath.Join(folder, filepath.Base(path))
}

func overwrite(path string, offset int64, data []byte) {
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteAt(data, offset))
}

// contents leaves out SQLite's scratch file and an empty log, which any reader makes.
func contents(path string) map[string]string {
	files := map[string]string{}
	for _, name := range []string{path, path + "-wal"} {
		if data, _ := os.ReadFile(name); len(data) > 0 {
			files[name] = string(data)
		}
	}
	return files
}

func refused(t *testing.T, path, want string) {
	t.Helper()
	before := contents(path)
	for range 2 {
		if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if !maps.Equal(before, contents(path)) {
		t.Error("the refused store was changed")
	}
}

func TestAStoreFromANewerVersionIsRefused(t *testing.T) {
	st, path := newStore(t)
	number(path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1) RETURNING 1`)
	refused(t, killed(t, path), "a newer Weir wrote this store")
	check(st.Close())
	refused(t, path, "a newer Weir wrote this store")
}

func TestADamagedStoreIsRefusedAndLeftUntouched(t *testing.T) {
	st, sound := newStore(t)
	addRuns(st, 1, 2000, 100)
	check(st.Close())
	stopped := killed(t, sound)
	st = must(Open(t.Context(), sound))
	defer st.Close()
	addRuns(st, 2001, 1, 100)

	garbage := bytes.Repeat([]byte("garbage "), pageSize/8)
	for _, c := range []struct {
		name, from, want string
		harm             func(path string)
	}{
		{"emptied", stopped, "it is empty", func(path string) { check(os.Truncate(path, 0)) }},
		{"halved", stopped, "cut short", func(path string) { check(os.Truncate(path, sizeOf(path)/2)) }},
		{"short of a byte", stopped, "cut short", func(path string) { check(os.Truncate(path, sizeOf(path)-1)) }},
		{"garbage", stopped, "does not begin as an SQLite database", func(path string) { check(os.WriteFile(path, garbage, 0o600)) }},
		{"bad schema", stopped, "is damaged", func(path string) { overwrite(path, headerSize, garbage[headerSize:]) }},
		{"bad page", stopped, "is damaged", func(path string) { overwrite(path, sizeOf(path)-20*pageSize, garbage) }},
		{"foreign", stopped, "some other program", func(path string) {
			check(os.Truncate(path, 0))
			number(path, `CREATE TABLE recipes (name); SELECT 1`)
		}},
		{"killed and emptied", sound, "it is empty", func(path string) { check(os.Truncate(path, 0)) }},
		{"killed and halved", sound, "is damaged", func(path string) { check(os.Truncate(path, sizeOf(path)/2)) }},
		{"killed with a bad page", sound, "is damaged", func(path string) { overwrite(path, sizeOf(path)-20*pageSize, garbage) }},
		{"log missing", sound, "-wal, which is missing", func(path string) { check(os.Remove(path + "-wal")) }},
		{"log garbage", sound, "does not begin as a write-ahead log", func(path string) { overwrite(path+"-wal", 0, garbage) }},
		{"log alone", sound, "is missing, though its log", func(path string) { check(os.Remove(path)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := killed(t, c.from)
			c.harm(path)
			refused(t, path, c.want)
		})
	}

	t.Run("another program has folded the log in", func(t *testing.T) {
		path := killed(t, sound)
		number(path, `SELECT count(*) FROM runs`)
		if _, err := os.Stat(path + "-wal"); err == nil {
			t.Fatal("the log is still there")
		}
		st := must(Open(t.Context(), path))
		defer st.Close()
		must(st.Run(1, 2001))
	})
	t.Run("the loss of the log is accepted", func(t *testing.T) {
		path := killed(t, sound)
		check(os.Truncate(path+"-wal", 0))
		check(must(Open(t.Context(), path)).Close())
	})
}

func TestAKillAtEachStepOfACheckpointTellsAFoldedLogFromALostOne(t *testing.T) {
	st, path := newStore(t)
	check(st.Close())
	f := must(openFile(t.Context(), path))
	defer f.Close()
	f.restartLog(briefWait)
	var commits int64
	commitAndKill := func() {
		commits++
		check(f.exec(`INSERT INTO outbox (org, event) VALUES (1, ?)`, make([]byte, 20*pageSize)))
		lost, folded := killed(t, path), killed(t, path)
		check(os.Remove(lost + "-wal"))
		refused(t, lost, "-wal, which is missing")

		number(folded, `SELECT count(*) FROM outbox`)
		if _, err := os.Stat(folded + "-wal"); err == nil {
			t.Fatal("the log is still there")
		}
		st, err := Open(t.Context(), folded)
		if err != nil {
			t.Fatalf("after commit %d: %v", commits, err)
		}
		defer st.Close()
		if kept := must(st.CountOutgoing(1)); kept != commits {
			t.Errorf("%d of %d commits are left", kept, commits)
		}
	}
	f.between = func(work func()) {
		commitAndKill()
		work()
		commitAndKill()
	}
	f.copyLog()
	f.copyLog()
}

func TestABadPageOfALargeStoreIsFound(t *testing.T) {
	st, path := newStore(t)
	addRuns(st, 1, smallStore/2000, 2000)
	check(st.Close())
	check(Check(t.Context(), path))
	// The first table's pages are walked first, so however slow the machine, a boot gets to them.
	overwrite(path, (number(path, `SELECT rootpage FROM sqlite_schema WHERE name = 'facts'`)-1)*pageSize, make([]byte, pageSize))
	refused(t, path, "is damaged")
	if err := Check(t.Context(), path); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("the check says %v", err)
	}
}

func TestTheLogStaysBoundedUnderWritesAndOverlappingReaders(t *testing.T) {
	st, path := newStore(t)
	defer st.Close()
	addRuns(st, 1, 1, 1)
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for n := range 3 {
		readers.Go(func() {
			for ctx.Err() == nil {
				for _, err := range st.Runs(store.Filter{Org: 1, Limit: 1}) {
					check(err)
					time.Sleep(time.Duration(40+n*13) * time.Millisecond)
				}
			}
		})
	}
	const commit = 1 << 20
	for range 3 * longLog * pageSize / commit {
		var ops store.Ops
		ops.DeleteBlob(1, 1)
		ops.PutBlob(1, 1, bytes.Repeat(fmt.Appendf(nil, "%16d", time.Now().UnixMicro()), commit/16))
		check(st.Commit(&ops))
		if size := sizeOf(path + "-wal"); size > longLog*pageSize+4*commit {
			t.Fatalf("the log has grown to %d bytes", size)
		}
	}
}

func TestABackupIsOneMomentOfAStoreThatIsBeingWritten(t *testing.T) {
	st, _ := newStore(t)
	defer st.Close()
	const before, each = 8000, 10
	addRuns(st, 1, before, 1000)
	path := filepath.Join(t.TempDir(), "copy.db")
	check(os.WriteFile(path, nil, 0o600))
	done := make(chan error, 1)
	go func() { done <- st.Backup(t.Context(), path) }()
	for next := int64(before + 1); len(done) == 0; next += each {
		addRuns(st, next, each, 1000)
	}
	check(<-done)

	check(Check(t.Context(), path))
	if count := number(path, `SELECT count(*) FROM runs`); count <= before || count%each != 0 || count != number(path, `SELECT max(id) FROM runs`) {
		t.Errorf("the copy has %d runs", count)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check(os.Truncate(path, 0))
	if err := st.Backup(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled backup ended with %v", err)
	}
	addRuns(st, 1<<40, 1, 1)
}

func TestInsertsThatShareAStatementKeepTheirValuesAndFailTogether(t *testing.T) {
	st, path := newStore(t)
	defer st.Close()
	sizes := []int{0, 1, 7, 8, 3000, arenaSize - 9, arenaSize + 1}
	var ops store.Ops
	for n := range 100 {
		ops.PutBlob(1, int64(n), bytes.Repeat([]byte{byte(n)}, sizes[n%len(sizes)]))
	}
	check(st.Commit(&ops))
	for n := range 100 {
		if got := must(st.Blob(1, int64(n))); !bytes.Equal(got, bytes.Repeat([]byte{byte(n)}, sizes[n%len(sizes)])) {
			t.Fatalf("value %d came back changed, with %d bytes", n, len(got))
		}
	}
	ops = store.Ops{}
	for _, n := range []int64{100, 101, 102, 103, 104, 5} {
		ops.PutBlob(1, n, []byte("x"))
	}
	if err := st.Commit(&ops); !errors.Is(err, store.ErrConflict) || number(path, `SELECT count(*) FROM blobs`) != 100 {
		t.Errorf("a repeated key gave %v", err)
	}
	addRuns(st, 1, 1, 1)
}
