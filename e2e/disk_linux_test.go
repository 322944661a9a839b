package e2e

import (
	"database/sql"
	"errors"
	"flag"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/shared"
)

const inNamespace = "E2E_IN_MOUNT_NAMESPACE"

// TestSmallDisk runs itself again in a mount namespace, which needs no
// privilege and leaves no mount behind however the test ends.
func TestSmallDisk(t *testing.T) {
	if os.Getenv(inNamespace) != "" {
		t.Run("low space engages the throttle", lowSpaceEngagesTheThrottle)
		t.Run("full loses nothing", func(t *testing.T) { fullDiskLosesNothing(t, false) })
		t.Run("full loses nothing across a kill", func(t *testing.T) { fullDiskLosesNothing(t, true) })
		t.Run("full does not resend a call for as long as it lasts", fullDiskDoesNotKeepResending)
		return
	}
	readSources()
	confined := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Env = append(os.Environ(), inNamespace+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	if out, err := confined("mount", "-t", "tmpfs", "tmpfs", t.TempDir()).CombinedOutput(); err != nil {
		shared.Unavailable(t, "cannot mount a tmpfs in a user namespace: "+err.Error()+" "+string(out))
	}
	out, err := confined(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$", "-test.timeout="+flag.Lookup("test.timeout").Value.String()).CombinedOutput()
	t.Logf("%s", out)
	check(t, err)
}

// onSmallDisk is a user whose data folder is a filesystem of 32 MiB.
func onSmallDisk(t *testing.T) *user {
	u := newUser(t)
	data := u.path("weir-data")
	check(t, os.Mkdir(data, 0o700))
	check(t, syscall.Mount("tmpfs", data, "tmpfs", 0, "size=32m,mode=0700"))
	t.Cleanup(func() { check(t, syscall.Unmount(data, syscall.MNT_DETACH)) })
	return u
}

// leaveFree grows or shrinks another program's file until the disk has so many bytes free.
func (u *user) leaveFree(bytes int64) {
	u.t.Helper()
	file := must(os.OpenFile(u.path("weir-data/filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))(u.t)
	defer file.Close()
	var disk syscall.Statfs_t
	check(u.t, syscall.Statfs(file.Name(), &disk))
	if excess := int64(disk.Bavail)*disk.Bsize - bytes; excess < 0 {
		check(u.t, file.Truncate(must(file.Stat())(u.t).Size()+excess))
	} else if _, err := file.Write(make([]byte, excess)); !errors.Is(err, syscall.ENOSPC) { // the server may take some meanwhile
		check(u.t, err)
	}
}

// emptyLog truncates SQLite's write-ahead log. While that has space to use
// again, commits go on succeeding on a full disk.
func (u *user) emptyLog() {
	u.t.Helper()
	db := must(sql.Open("sqlite", "file:"+u.path("weir-data/weir.db")+"?_pragma=busy_timeout(10000)"))(u.t)
	defer db.Close()
	waitFor(u.t, "the log to be truncated", func() bool {
		var busy, frames, moved int
		check(u.t, db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved))
		return busy == 0
	})
}

func lowSpaceEngagesTheThrottle(t *testing.T) {
	s := onSmallDisk(t).tuned("systemThrottle.minimumFreeDisk=8MiB")
	stillServed := s.bystanders()
	s.leaveFree(6 << 20)
	s.refuses("disk", "systemThrottle.minimumFreeDisk", "MiB free", "8.0 MiB", "Free some space")
	stillServed()

	s.leaveFree(9 << 20)
	waitFor(t, "a reading above the limit and within the headroom", func() bool {
		details := s.status().Throttle.Details
		if len(details) == 0 {
			t.Fatal("the throttle released with no headroom")
		}
		return details[0].Current >= "8"
	})
	s.leaveFree(12 << 20)
	s.accepts("disk")
}

// The disk fills at once, so commits fail before the throttle can spare them.
func fullDiskLosesNothing(t *testing.T, killed bool) {
	d, s := newDownstream(t), onSmallDisk(t).tuned("systemThrottle.minimumFreeDisk=1MiB")
	s.apply("chain", d.in(chain))
	s.api.Patience = 0
	l := &load{acknowledged: map[int]string{}}
	for range 2 {
		before := l.count()
		wait := l.offer(s.ctx, s.api, 2000)
		waitFor(t, "acknowledgements", func() bool { return l.count() > before+50 })
		s.emptyLog()
		s.leaveFree(0)
		wait()
		// The disk may have filled between two runs, with no commit yet to fail.
		for _, paused := range []bool{true, false} {
			_, _ = s.api.SetPaused(s.ctx, paused) // in force even though it cannot be stored
		}
		s.refuses("store", "systemThrottle.maximumCommitTime", "full")
		if killed {
			s.process.kill()
			d.settle()
			s.leaveFree(0)
			s.boot()
			s.api.Patience = 0
			s.process.says("Commands need WEIR_URL and WEIR_TOKEN")
			told := *s
			told.user = s.with("WEIR_URL="+s.url, "WEIR_TOKEN="+s.token)
			told.refuses("disk", "systemThrottle.minimumFreeDisk")
		}
		check(t, os.Remove(s.path("weir-data/filler")))
		waitFor(t, "commands to find the server", func() bool { return s.read("weir-data/server.url") != "" })
		s.accepts("disk")
	}

	outputs := map[int][]int{}
	for n, id := range l.acknowledged {
		outputs[n] = decode[[]int](t, s.output(id))
	}
	t.Logf("%d runs, %d redeliveries", len(outputs), checkDeliveries(t, d.byPath(), outputs))
	equal(t, "stored runs, of which none may be a refused one", len(s.allRuns("test/chain")), len(outputs))
}

// A call whose result could not be stored may be sent again. Sent again at every
// try of the store, one email would become thousands in a night.
func fullDiskDoesNotKeepResending(t *testing.T) {
	d, s := newDownstream(t), onSmallDisk(t).tuned("systemThrottle.minimumFreeDisk=1MiB")
	s.apply("held", d.in(heldThenAfter))
	ids := s.startNumbered("held", 20)
	d.await("/hold", len(ids))
	s.leaveFree(0)
	d.release()
	s.refuses("store", "systemThrottle.maximumCommitTime", "full")
	if s.status().Runs.Active == 0 {
		t.Error("no run counts as active, so a drain would end with work left")
	}
	time.Sleep(3 * time.Second) // the store is tried each second
	check(t, os.Remove(s.path("weir-data/filler")))
	for _, id := range ids {
		s.output(id)
	}
	for path, calls := range d.byPath() {
		if path != "/after" && len(calls) > 2 {
			t.Fatalf("%s was sent %d times", path, len(calls))
		}
	}
}
