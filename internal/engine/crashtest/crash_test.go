// Package crashtest crashes the engine before and after every commit of a mixed
// workload, on SQLite and in virtual time.
//
// The workload runs once undisturbed, and at each commit the files and the
// outside world are saved. Every such crash is then booted and run to its end.
package crashtest

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the crash test")
	seeds     = flag.Uint64("seeds", 2, "how many seeds the crash test tries")
)

// A crash is all that outlives a process.
type crash struct {
	name  string
	disk  disk
	world memory
}

func TestACrashAtAnyCommitChangesNoOutcome(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			load := newWorkload(seed)
			want, crashes := undisturbed(t, load)
			if t.Logf("%d runs, %d crashes", len(want), len(crashes)); t.Failed() {
				return
			}
			for i, c := range crashes {
				t.Run(c.name, func(t *testing.T) {
					t.Parallel()
					synctest.Test(t, func(t *testing.T) {
						time.Sleep(time.Until(c.world.now) + time.Duration(i%3)*beat/2)
						if i%2 == 0 {
							c = c.relapse(t, load)
						}
						n, end := c.boot(t, load)
						defer end()
						compare(t, n.finish(), want)
					})
				})
			}
		})
	}
}

func undisturbed(t *testing.T, load workload) (want outcomes, crashes []crash) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(load.seed, memory{})
		n := open(t, t.TempDir(), load, w)
		defer n.close()
		load.install(n)
		var last crash
		commits := 0
		// A commit is not in the files while its hook runs, and is in them by the next one.
		save := func() {
			c := crash{fmt.Sprint("before commit ", commits+1), readDisk(n.folder, last.disk), w.snapshot()}
			if commits > 0 {
				crashes = append(crashes, crash{fmt.Sprint("after commit ", commits), c.disk, last.world})
			}
			crashes, last = append(crashes, c), c
			commits++
		}
		n.beforeCommit.Store(&save)
		n.serve()
		want = n.finish()
		n.beforeCommit.Store(nil)
		save()
		load.checkEndings(t, want)
		last.disk.checkHides(t, secret)
	})
	return want, crashes
}

// boot starts the next life, whose end checks that it repeated no recorded call.
func (c crash) boot(t *testing.T, load workload) (n *node, end func()) {
	n = open(t, c.disk.write(t), load, newWorld(load.seed, c.world))
	recorded := n.recordedCalls()
	n.serve()
	return n, func() {
		for _, again := range n.world.snapshot().calls[len(c.world.calls):] {
			if recorded[again.path] {
				t.Errorf("%s was called again, though its result was on disk", again.path)
			}
		}
		n.close()
	}
}

// relapse crashes again just after the recovery, which loses what that kept only in memory.
func (c crash) relapse(t *testing.T, load workload) crash {
	n, end := c.boot(t, load)
	defer end()
	time.Sleep(20 * commitTime)
	synctest.Wait()
	return crash{c.name, readDisk(n.folder, disk{}), n.world.snapshot()}
}

func compare(t *testing.T, got, want outcomes) {
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, run := range slices.Sorted(maps.Keys(all)) {
		if got[run] != want[run] {
			t.Errorf("%.100s\n got %.600v\nwant %.600v", run, got[run], want[run])
		}
	}
}
