package job

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
)

// Open finds the state that an interrupted command with the same definitions
// and inputs left, or makes new state. Each job has a store of its own, so what
// other files or inputs left is never run or reused.
func Open(ctx context.Context, spec Spec) (_ *Job, err error) {
	// A job's own inputs are its only load, and it has no operator to restart pickups.
	spec.Settings.Throttle.MaxTaskQueue, spec.Settings.Throttle.PausePickups = math.MaxInt, false
	j, home := &Job{spec: spec}, spec.Data
	if home == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; say where to keep the state with --data", err)
		}
		home = filepath.Join(cache, "weir", "runs")
	} else if j.Folder, err = node.Lock(home); err != nil {
		return nil, err
	}
	prefix := fmt.Sprintf("run-%x-", fingerprint(spec))
	earlier, _ := os.ReadDir(home) // there may be no cache yet
	for _, entry := range earlier {
		if strings.HasPrefix(entry.Name(), prefix) && !j.Resumed {
			// One that is in use belongs to the same command, running beside this one.
			if j.Resumed, err = j.enter(ctx, filepath.Join(home, entry.Name())); err != nil && !errors.Is(err, node.ErrInUse) {
				return nil, err
			}
		}
	}
	if !j.Resumed {
		if _, err := j.enter(ctx, filepath.Join(home, prefix+strings.ToLower(rand.Text()[:6]))); err != nil {
			return nil, err
		}
	}
	if err := j.prepare(); err != nil {
		return nil, errors.Join(err, j.Node.Close(ctx), j.Leave(!j.Resumed))
	}
	return j, nil
}

func fingerprint(spec Spec) []byte {
	sum := sha256.New()
	for _, source := range spec.Sources {
		fmt.Fprintf(sum, "%d\n%s", len(source), source)
	}
	sum.Write(spec.Inputs.identity)
	return sum.Sum(nil)[:12]
}

// enter opens a state folder, and stays in it if its inputs begin this job's.
func (j *Job) enter(ctx context.Context, path string) (stay bool, err error) {
	if j.state, err = node.Lock(path); err != nil {
		return false, err
	}
	if j.spec.Data == "" {
		j.Folder = j.state
	}
	if j.Node, err = node.Open(j.spec.Settings, j.spec.Log, node.Options{Folder: j.Folder, StoreDir: path, Unscheduled: true}); err != nil {
		j.state.Unlock()
		return false, err
	}
	if stay, err = j.skipAccepted(); !stay || err != nil {
		defer j.state.Unlock()
		return false, errors.Join(err, j.Node.Close(ctx))
	}
	return true, nil
}

// skipAccepted reads past the inputs that already have runs. Only now can it be
// seen whether a pipe brings the same ones, so what it reads is kept meanwhile.
func (j *Job) skipAccepted() (same bool, err error) {
	j.accepted, j.sum = 0, sha256.New()
	fact, err := j.Node.Store.Fact(acceptedFact)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	in := j.spec.Inputs
	spool, err := os.CreateTemp(j.state.Path, "spool")
	if err != nil {
		return false, err
	}
	in.files = append(in.files, spool)
	defer os.Remove(spool.Name())
	buffer := bufio.NewWriter(spool)
	if j.accepted, err = in.skip(int64(binary.BigEndian.Uint64(fact)), j.sum, buffer); err != nil {
		return false, err
	}
	if bytes.Equal(j.sum.Sum(nil), fact[8:]) {
		return true, nil
	}
	if err = buffer.Flush(); err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	in.prepend(inputs.NewReader(spool, "spool.jsonl").Next)
	return false, err
}

func (j *Job) prepare() (err error) {
	j.Node.Directory.LendSecrets(j.spec.Secrets)
	if j.org, err = j.Node.Directory.Org(directory.DefaultOrg); err != nil {
		return err
	}
	for name, limit := range j.spec.Limits {
		text, _ := json.Marshal(plan.LimitSpec(limit))
		if _, err := j.Node.Directory.PutLimit(directory.Caller{Name: "weir run", Org: j.org}, name, text); err != nil {
			return err
		}
	}
	j.org = j.Node.Directory.OrgByID(j.org.ID)
	for i, source := range j.spec.Sources {
		w, _, err := j.Node.Catalog.Apply(j.org, source)
		if err != nil {
			return err
		}
		if i == 0 {
			j.workflow = w
		}
	}
	j.AcceptedBefore, j.EndedBefore, err = j.Node.Store.CountTopLevel(j.org.ID)
	return err
}

// Leave lets go of the state once the node is closed. That of a finished job is
// deleted from the cache, or set aside in the data folder, so that the same
// command given again runs again.
func (j *Job) Leave(finished bool) (err error) {
	j.state.Unlock()
	if finished {
		// Renaming first means that a crash cannot leave half a store to be resumed.
		done := filepath.Join(filepath.Dir(j.state.Path), "finished-"+filepath.Base(j.state.Path))
		if err = os.Rename(j.state.Path, done); err == nil && j.spec.Data == "" {
			err = os.RemoveAll(done)
		}
	}
	if j.Folder != j.state {
		j.Folder.Unlock()
	}
	return err
}
