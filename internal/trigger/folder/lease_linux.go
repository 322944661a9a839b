package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openForWriting catches a writer that has stalled for longer than the settling
// time: Linux refuses a read lease on a file that any process may still write.
// It cannot tell on a file of another user without CAP_LEASE, or on a network's.
func openForWriting(file *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) == nil {
		switch uint32(system.Type) {
		case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
			return false // these refuse in the same way where the server has delegated nothing
		}
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file ends it too
	}
	return errors.Is(err, unix.EAGAIN)
}
