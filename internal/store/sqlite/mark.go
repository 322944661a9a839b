package sqlite

import (
	"encoding/binary"

	sqlite3 "modernc.org/sqlite/lib"
)

// The mark makes a lost log known. It is a user_version of 1 that is written
// straight into the database's first page, while the log holds that page with a
// 0. No commit has the 1, so whichever program folds the log in clears the mark,
// at whatever moment Weir was killed.
const markOffset = 60

func isMarked(header []byte) bool { return binary.BigEndian.Uint32(header[markOffset:]) != 0 }

// mark may fail on a full disk, which must not stop a boot.
func (f *file) mark() {
	if f.logUnmarked() {
		_, _ = f.log.raw.WriteAt(binary.BigEndian.AppendUint32(nil, 1), markOffset)
	}
}

// logUnmarked puts the first page at the end of the log.
func (f *file) logUnmarked() bool { return f.exec("PRAGMA user_version = 0") == nil }

// raiseFence keeps the mark in place while other pages are copied. A checkpoint
// would begin with the first page, but skips one that has changed since a reader began.
func (f *file) raiseFence() {
	if f.log.fence.exec("BEGIN") == nil && f.log.fence.exec("PRAGMA user_version") == nil {
		f.logUnmarked()
	}
}

// copyToFence also lowers it. What it cannot copy is left for the log's restart.
func (f *file) copyToFence() {
	_, _ = f.log.copier.checkpoint(sqlite3.SQLITE_CHECKPOINT_PASSIVE)
	_ = f.log.fence.exec("ROLLBACK")
}
