package trigger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/trigger/folder"
	"github.com/weir/weir/internal/value"
)

// One commit takes at most so many files, or just over so many bytes.
const (
	batchFiles = 256
	batchBytes = 4 << 20
)

// A poll is one look at a pickup's folder.
//
// A file is read where it lies. The commit that starts its run also records it
// as taken; only then is it moved away, and only once that move is on disk is
// the record deleted. Each poll begins by finishing what such records describe,
// which is all the recovery that there is.
type poll struct {
	*Triggers
	trigger *trigger
	folder  *folder.Folder
	fence   *store.Ops
}

func (ts *Triggers) watch(t *trigger) {
	arrivals := &folder.Arrivals{Pattern: t.pickup.Pattern, Settle: duration(t.pickup.Settle)}
	for t.life.Err() == nil {
		interval := duration(t.pickup.Interval)
		err := ts.engine.Throttles(ts.engine.Directory.OrgByID(t.row.Org))
		if err == nil {
			err = ts.look(t, arrivals)
		} else {
			interval = min(interval, retryAfter) // the look that was missed comes soon after the release
		}
		if t.life.Err() == nil {
			ts.hold(t, err)
		}
		t.mu.Lock()
		t.row.NextAt = time.Now().Add(interval).UnixMicro()
		t.mu.Unlock()
		t.pause(interval)
	}
}

func (ts *Triggers) look(t *trigger, arrivals *folder.Arrivals) error {
	f, err := folder.Open(t.pickup.Folder, ts.options.Private)
	if err != nil {
		return err
	}
	defer f.Close()
	if ts.shared() && ts.idle(f, arrivals) {
		return nil
	}
	// Nodes and pickups that share a folder, and a retired one and its successor, take turns.
	return ts.engine.Cluster.Exclusive(fmt.Sprintf("folder %x", digestOf(f.Path)), func(fence *store.Ops) error {
		return poll{ts, t, f, fence}.run(arrivals)
	})
}

// idle saves asking for a turn at a folder in which there is nothing to do.
func (ts *Triggers) idle(f *folder.Folder, arrivals *folder.Arrivals) bool {
	if files, err := arrivals.Complete(f, time.Now()); err != nil || len(files) > 0 {
		return false
	}
	taken, err := ts.engine.Store.TakenFiles(f.Path)
	return err == nil && len(taken) == 0
}

// run lists the folder during its turn, which also makes a network file system show what other nodes have moved.
func (p poll) run(arrivals *folder.Arrivals) error {
	taken, err := p.engine.Store.TakenFiles(p.folder.Path)
	if err != nil {
		return err
	}
	stuck, err := p.clear(taken)
	if err != nil {
		return err
	}
	files, err := arrivals.Complete(p.folder, time.Now())
	if err != nil {
		return err
	}
	return p.takeAll(slices.DeleteFunc(files, func(file folder.File) bool { return stuck[file.Path] }))
}

// takeAll starts with one file and doubles, so that a full buffer costs one
// read for each poll, and ten thousand files a few dozen commits.
func (p poll) takeAll(files []folder.File) error {
	for size := 1; len(files) > 0 && p.trigger.life.Err() == nil; {
		done, err := p.take(files[:min(size, len(files))])
		switch {
		case err == nil:
			size = min(2*size, batchFiles)
		case size > 1 && turnedAway(err):
			size = 1
		default:
			return err
		}
		files = files[done:]
	}
	return nil
}

// take deals with the first of some files, and says with how many.
func (p poll) take(files []folder.File) (done int, err error) {
	t := p.trigger
	w, err := p.engine.Catalog.Find(t.row.Org, t.pickup.Workflow, "")
	if err == nil {
		err = p.folder.Prepare()
	}
	if err != nil {
		return 0, err
	}
	var starts []engine.Start
	var taken []store.TakenFile
	for size := 0; done < len(files) && size < batchBytes; done++ {
		input, record, err := p.folder.Read(files[done], checkHeader(w))
		if err == nil {
			starts, taken = append(starts, engine.Start{Workflow: w, Input: input, Source: t.row.ID}), append(taken, record)
			size += input.Size()
		} else if !errors.Is(err, folder.ErrIncomplete) {
			p.setAside(files[done], err)
		}
	}
	if starts == nil {
		return done, nil
	}
	if _, err = p.fire(t, starts, 0, func(r engine.Receipt, ops *store.Ops) {
		ops.Append(p.fence)
		for i := range taken {
			taken[i].Run = p.engine.Name(r.Runs[i])
			ops.PutTakenFile(taken[i])
		}
	}); err != nil {
		return 0, err
	}
	_, err = p.clear(taken)
	return done, err
}

func (p poll) setAside(file folder.File, cause error) {
	if _, unfit := errors.AsType[folder.Unfit](cause); !unfit {
		p.fail(p.trigger, fmt.Errorf("%q is left for the next look: %w", file.Path, cause))
	} else if path, err := p.folder.SetAside(file, cause); err != nil {
		p.fail(p.trigger, fmt.Errorf("%q starts no run (%w), and cannot be set aside: %w", file.Path, cause, err))
	} else {
		p.fail(p.trigger, fmt.Errorf("set aside as %q: %w", path, cause))
		p.engine.Log.Warn("A file was set aside", "trigger", p.trigger.row.ID, "folder", p.folder.Path, "file", path)
	}
}

// clear moves away files that have their runs, and returns the paths of those that would not go.
func (p poll) clear(taken []store.TakenFile) (stuck map[string]bool, err error) {
	var ops store.Ops
	stuck = map[string]bool{}
	for _, file := range taken {
		if err := p.folder.Archive(file); err != nil {
			stuck[file.Path] = true
			p.fail(p.trigger, fmt.Errorf("%q has its run %s, and cannot be moved away: %w", file.Path, file.Run, err))
		} else {
			ops.DeleteTakenFile(file.Run)
		}
	}
	if ops.Len() == 0 {
		return stuck, nil
	}
	if err := p.folder.Sync(); err != nil {
		return nil, err
	}
	return stuck, p.engine.Store.Commit(&ops)
}

// checkHeader refuses a table in which a workflow would read nulls, and not fail.
func checkHeader(w *catalog.Workflow) func(firstRow *value.Doc) error {
	return func(firstRow *value.Doc) error {
		if given, read, found := w.Def.MiscasedRow(firstRow.Value()); found {
			return fmt.Errorf("it has the column %q, but %s reads %q, and letter case and separators matter; rename one of them", given, w.Name, read)
		}
		return nil
	}
}
