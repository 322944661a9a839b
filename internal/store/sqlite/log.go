package sqlite

import (
	"errors"
	"os"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// Sizes of the write-ahead log, in pages of 4 KiB.
const (
	// usualLog is where it is copied into the database, beside the commits.
	usualLog = 2048
	// longLog is where commits wait for that, and for the readers in its way.
	longLog = 16384
)

// Readers get readerWait to finish: once, or for a long log some seconds' worth
// of times. One long wait would not do, as later readers take over the lock that it waits for.
const (
	readerWait          = 5 * time.Millisecond
	briefWait, longWait = 1, 1000
)

// A log is the state of the checkpoints. SQLite's own would stop the writer for
// the whole copy, and never end while readers overlap.
type log struct {
	path   string // of the database
	copier *conn
	// The fence and the raw file are for the mark.
	fence *conn
	raw   *os.File
	// copied is open while the copier works, and nil between checkpoints.
	copied chan struct{}
	begun  bool
	// A checkpoint is due at the first size, and is waited for at the second.
	due, overdue int
}

// watchLog follows each commit.
func (f *file) watchLog() {
	pages, _ := f.checkpoint(sqlite3.SQLITE_CHECKPOINT_NOOP) // only counts
	switch {
	case pages >= f.log.overdue:
		f.restartLog(longWait)
	case pages >= f.log.due:
		f.beginCheckpoint()
	}
}

func (f *file) beginCheckpoint() {
	if !f.log.begun {
		f.log.begun = true
		go f.copyLog()
	}
}

func (f *file) copyLog() {
	var copied chan struct{}
	f.between(func() {
		if !f.closed {
			f.raiseFence()
			copied = make(chan struct{})
			f.log.copied = copied
		}
	})
	if copied == nil {
		return
	}
	f.copyToFence()
	close(copied)
	f.between(func() {
		if f.log.begun = false; f.log.copied == copied {
			f.restartLog(briefWait)
		}
	})
}

// restartLog copies the rest, after which commits write from the log's start.
// If readers or a full disk prevent that, the log grows until the next try.
func (f *file) restartLog(tries int) {
	f.awaitCopier()
	f.raiseFence()
	f.copyToFence()
	f.bePatient(readerWait)
	_, err := f.checkpoint(sqlite3.SQLITE_CHECKPOINT_RESTART)
	for left := tries - 1; left > 0 && hasCode(err, sqlite3.SQLITE_BUSY); left-- {
		_, err = f.checkpoint(sqlite3.SQLITE_CHECKPOINT_RESTART)
	}
	f.bePatient(busyTimeout)
	f.mark()
	if err == nil {
		f.log.due, f.log.overdue = usualLog, longLog
		return
	}
	pages, _ := f.checkpoint(sqlite3.SQLITE_CHECKPOINT_NOOP)
	if f.log.due = pages + usualLog; tries == longWait {
		f.log.overdue = pages + longLog
	}
}

func (f *file) awaitCopier() {
	if f.log.copied != nil {
		<-f.log.copied
		f.log.copied = nil
	}
}

func (f *file) openLog() (err error) {
	pragmas := append([]string{"journal_mode(wal)"}, durable...)
	if f.log.copier, err = dial(f.log.path, pragmas...); err == nil {
		f.log.fence, err = dial(f.log.path, pragmas...)
	}
	if err == nil {
		f.log.raw, err = os.OpenFile(f.log.path, os.O_WRONLY, 0)
	}
	return err
}

// closeLog closes the writer's connection too, and before the raw file: closing
// any descriptor of a file gives up all the process's locks on it.
func (f *file) closeLog() (err error) {
	f.awaitCopier()
	if marked, _ := f.number("PRAGMA user_version"); marked != 0 {
		f.logUnmarked()
	}
	for _, c := range []*conn{f.log.copier, f.log.fence, f.conn} {
		if c != nil {
			err = errors.Join(err, c.close())
		}
	}
	if f.log.raw != nil {
		err = errors.Join(err, f.log.raw.Close())
	}
	return err
}
