package sqlite

import (
	"cmp"
	"context"
	"errors"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// backupStep is how many pages are copied between two commits.
const backupStep = 256

type backup struct {
	handle uintptr
	to     *conn
}

// Backup copies on the connection that writes, so SQLite repeats each commit in
// the copy. No snapshot is held, which would keep the log from starting over.
func (f *file) Backup(ctx context.Context, path string) (err error) {
	b := new(backup)
	if b.to, err = dial(path, "journal_mode(off)", "synchronous(off)"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.to.close()) }()
	for done := false; !done; {
		began := time.Now()
		f.between(func() {
			if f.closed {
				done, err = true, errClosed
			} else if done, err = f.stepBackup(b); done || err != nil || ctx.Err() != nil {
				done, err = true, cmp.Or(err, f.endBackup(b), ctx.Err())
			}
		})
		time.Sleep(time.Since(began) / 2)
	}
	if err != nil {
		return err
	}
	return b.to.exec("PRAGMA user_version = 0") // the copy needs no log
}

func (f *file) stepBackup(b *backup) (done bool, err error) {
	if b.handle == 0 {
		defer f.release()
		main := f.text("main")
		if b.handle = sqlite3.Xsqlite3_backup_init(f.tls, b.to.db, main, f.db, main); b.handle == 0 {
			return false, b.to.check(sqlite3.Xsqlite3_extended_errcode(f.tls, b.to.db))
		}
		f.backups[b] = struct{}{}
	}
	code := sqlite3.Xsqlite3_backup_step(f.tls, b.handle, backupStep)
	return code == sqlite3.SQLITE_DONE, b.to.check(code)
}

func (f *file) endBackup(b *backup) error {
	delete(f.backups, b)
	return b.to.check(sqlite3.Xsqlite3_backup_finish(f.tls, b.handle))
}
