package trigger_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/client"
)

func TestStalledWriterIsWaitedFor(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		file := must(os.Create(in.path("a.csv")))
		must(file.WriteString("n,m\n1,2\n"))
		pass(10 * settled)
		must(file.WriteString("3,4\n"))
		check(file.Close())
		pass(settled)
		r.equal(r.files(), []string{`a.csv rows [{"n":"1","m":"2"},{"n":"3","m":"4"}]`})
	})
}

func TestUnfitFilesAreSetAsideWithTheReason(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		reasons := map[string]string{
			"link": "symbolic link", "pipe": "regular file", "big": "over the limit of 15MiB", "bad.json": "bad.json:2", "two.json": ".jsonl",
			"bad.csv": "bad.csv:3", "deep.json": "deep", "name_": "not UTF-8", "empty.csv": "it is empty",
		}
		check(os.Symlink(filepath.Join(r.db.Folder, "secrets.key"), in.path("link")))
		check(syscall.Mkfifo(in.path("pipe"), 0o600))
		in.put("empty.csv", "")
		in.put("big", "")
		check(os.Truncate(in.path("big"), 1<<30))
		in.put("bad.json", "{\n\"a\": }")
		in.put("two.json", "{}\n{}\n")
		in.put("bad.csv", "a,b\n1,2\n1,2,3\n")
		in.put("deep.json", strings.Repeat("[", 1000)+strings.Repeat("]", 1000))
		in.put("name\xff", "")
		if os.Geteuid() != 0 {
			reasons["closed"] = "may not read"
			check(os.WriteFile(in.path("closed"), nil, 0))
		}
		in.put("good", "")
		pass(settled)
		r.equal(r.files(), []string{`good text ""`})
		r.equal([]int{len(in.glob("*")), len(in.glob("failed/*"))}, []int{2, 2 * len(reasons)})
		for name, reason := range reasons {
			r.contains(string(must(os.ReadFile(in.glob("failed/*-" + name + ".reason.txt")[0]))), reason)
		}
		r.contains(must(r.Trigger(ctx, "pickup:p")).LastError.Message, "set aside")
	})
}

func TestPickupStaysInItsFolder(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		link := filepath.Join(r.t.TempDir(), "link")
		check(os.Symlink(r.db.Folder, link))
		for _, folder := range []string{r.db.Folder, link, filepath.Dir(r.db.Folder)} {
			r.refused(second(r.PutPickup(ctx, "q", client.PickupSpec{Folder: folder, Workflow: "w"})), 422, "data folder")
		}
		check(os.Symlink(".", in.path("done")))
		in.putAt("a", "", 1)
		pass(settled)
		r.contains(must(r.Trigger(ctx, "pickup:p")).HeldBy, "is not a folder")
		check(os.RemoveAll(string(in)))
		check(os.Symlink(r.db.Folder, string(in)))
		pass(settled)
		r.contains(must(r.Trigger(ctx, "pickup:p")).HeldBy, "data folder")
		r.equal(r.files(), []string{})
	})
}
