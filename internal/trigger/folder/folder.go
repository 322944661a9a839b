// Package folder is the file system's side of a pickup: which files are
// complete, what they hold, and where they go afterwards.
//
// Whoever delivers files is not trusted. Every access is confined to the
// folder, and nothing but a regular file is read.
package folder

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/internal/store"
)

// The folders inside a pickup's own.
const (
	doneDir   = "done"
	failedDir = "failed"
	// againDir holds, each in a folder of its own, the files that took another's
	// name just as that was being moved away. They are still to be taken.
	againDir = ".again"
)

// A Folder is open for one poll, so that one which is mounted or made anew is found by the next.
type Folder struct {
	// Path has no symbolic links in it.
	Path string
	root *os.Root
}

// Open opens a folder, unless it overlaps one of the private ones.
func Open(path string, private []string) (*Folder, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist on the server; create or mount it", path)
	} else if err != nil {
		return nil, err
	}
	for _, own := range private {
		if within(resolved, own) || within(own, resolved) {
			return nil, fmt.Errorf("the folder %s overlaps Weir's data folder; choose one apart from it", path)
		}
	}
	root, err := os.OpenRoot(resolved)
	return &Folder{resolved, root}, err
}

// within compares the folders themselves rather than their names, which links, mounts and letter case all vary.
func within(inner, outer string) bool {
	wanted, err := os.Stat(outer)
	if err == nil {
		inner, err = filepath.Abs(inner)
	}
	if err == nil {
		inner, err = filepath.EvalSymlinks(inner)
	}
	for last := ""; err == nil && inner != last; last, inner = inner, filepath.Dir(inner) {
		if info, err := os.Stat(inner); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}

// Close lets go of the folder.
func (f *Folder) Close() { f.root.Close() }

// Prepare makes sure that there is somewhere to move files to.
func (f *Folder) Prepare() error { return f.makeDir(doneDir) }

// makeDir refuses a link, which could lead moved files back into the folder.
func (f *Folder) makeDir(name string) error {
	if err := f.root.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("files cannot be moved within %s (%w); let Weir's user write there", f.Path, err)
	}
	info, err := f.root.Lstat(name)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder, and Weir needs that name for one; remove it", filepath.Join(f.Path, name))
	}
	return err
}

// prefixed keeps the end of a long name, to stay within what file systems allow.
func prefixed(prefix, path string) string {
	name := filepath.Base(path)
	return prefix + "-" + strings.ToValidUTF8(name[max(0, len(name)-200):], "_")
}

// Archive moves a file that has its run to done. It can be repeated after a crash at any point.
func (f *Folder) Archive(taken store.TakenFile) error {
	target := filepath.Join(doneDir, prefixed(taken.Run, taken.Path))
	if _, err := f.root.Lstat(target); errors.Is(err, fs.ErrNotExist) {
		info, err := f.root.Lstat(taken.Path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !looksLike(info, taken) {
			return nil // it was removed, or replaced by a file that is owed its own run
		}
		if err == nil {
			err = f.Prepare()
		}
		if err == nil {
			err = f.move(taken.Path, target)
		}
		if err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	// No system renames a file only if it is unchanged, so look at what has been moved.
	if same, err := f.holds(target, taken); same || err != nil {
		return err
	}
	again := filepath.Join(againDir, taken.Run)
	if err := errors.Join(f.makeDir(againDir), f.makeDir(again)); err != nil {
		return err
	}
	return f.root.Rename(target, filepath.Join(again, filepath.Base(taken.Path)))
}

func (f *Folder) move(from, to string) error {
	err := f.root.Rename(from, to)
	if dir := filepath.Dir(from); err == nil && dir != "." {
		_ = f.root.Remove(dir) // an empty folder that stays does no harm
	}
	return err
}

func looksLike(info fs.FileInfo, taken store.TakenFile) bool {
	return info.Mode().IsRegular() && info.Size() == taken.Size && info.ModTime().UnixNano() == taken.Modified
}

// holds goes by content alone, since a move changes the time on some file systems.
func (f *Folder) holds(path string, taken store.TakenFile) (bool, error) {
	if info, err := f.root.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	file, err := f.open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, io.LimitReader(file, taken.Size+1))
	return bytes.Equal(sum.Sum(nil), taken.Digest), err
}

// open does not block on a FIFO that has been put in a file's place.
func (f *Folder) open(path string) (*os.File, error) {
	return f.root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// SetAside moves a file to failed, next to a note of the reason, and returns its new path.
func (f *Folder) SetAside(file File, reason error) (string, error) {
	if err := f.makeDir(failedDir); err != nil {
		return "", err
	}
	if info, err := f.root.Lstat(file.Path); err != nil || !file.is(info) {
		return "", errors.New("it has changed since")
	}
	target := filepath.Join(failedDir, prefixed(time.Now().UTC().Format("20060102T150405Z-")+rand.Text()[:8], file.Path))
	note := target + ".reason.txt"
	err := f.root.WriteFile(note, []byte(reason.Error()+"\n"), 0o666)
	if err == nil {
		err = f.move(file.Path, target)
	}
	if err != nil {
		_ = f.root.Remove(note) // the next poll writes another
	}
	return target, err
}

// Sync puts the moves on disk. If a power cut undid one after its record had gone, the file would run twice.
func (f *Folder) Sync() error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	for _, name := range []string{doneDir, "."} {
		dir, err := f.open(name)
		if err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
		// Some network file systems cannot either, and have made the move durable already.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}
