package folder

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A File is an entry of a folder, as it was when it was first seen that way.
type File struct {
	Path  string
	info  fs.FileInfo
	since time.Time
}

func (file File) is(info fs.FileInfo) bool {
	return os.SameFile(file.info, info) && file.info.Size() == info.Size() && file.info.ModTime().Equal(info.ModTime())
}

// Arrivals follows the files of a folder from poll to poll.
type Arrivals struct {
	// Pattern picks names, in any letter case. Empty picks all.
	Pattern string
	// Settle is how long a file must have been seen unchanged. Its own time
	// says nothing, since copying tools set it and clocks differ.
	Settle time.Duration

	seen map[string]File
}

// Complete returns the files that have stopped changing, oldest first.
func (a *Arrivals) Complete(f *Folder, now time.Time) (complete []File, err error) {
	paths, err := f.list()
	if err != nil {
		return nil, err
	}
	seen := make(map[string]File, len(a.seen))
	for _, path := range paths {
		if !a.wants(filepath.Base(path)) {
			continue
		}
		info, err := f.root.Lstat(path)
		if err != nil || info.IsDir() {
			continue
		}
		file, known := a.seen[path]
		if !known || !file.is(info) {
			file = File{path, info, now}
		}
		if seen[path] = file; now.Sub(file.since) >= a.Settle {
			complete = append(complete, file)
		}
	}
	a.seen = seen
	slices.SortFunc(complete, func(a, b File) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.Path, b.Path))
	})
	return complete, nil
}

func (f *Folder) list() ([]string, error) {
	paths, err := f.entries(".")
	if err != nil || !slices.Contains(paths, againDir) {
		return paths, err
	}
	dirs, _ := f.entries(againDir) // what is not Weir's own folder by that name holds nothing of Weir's
	for _, dir := range dirs {
		inside, _ := f.entries(dir)
		paths = append(paths, inside...)
	}
	return paths, nil
}

func (f *Folder) entries(name string) ([]string, error) {
	if info, err := f.root.Lstat(name); err != nil || !info.IsDir() {
		return nil, err
	}
	dir, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for i := range names {
		names[i] = filepath.Join(name, names[i])
	}
	return names, err
}

// unfinished are the endings that editors, browsers and transfer programs give a file until it is whole.
var unfinished = []string{"~", ".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".uploading", ".inprogress", ".swp", ".lock"}

func (a *Arrivals) wants(name string) bool {
	name = strings.ToLower(name)
	if name[0] == '.' || name[0] == '~' || name == "thumbs.db" || name == "desktop.ini" ||
		slices.ContainsFunc(unfinished, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
		return false
	}
	matched, _ := path.Match(cmp.Or(strings.ToLower(a.Pattern), "*"), name) // checked when it was set
	return matched
}
