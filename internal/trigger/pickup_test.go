package trigger_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// settled is longer than a new file needs by default.
const settled = 7500 * time.Millisecond

type inbox string

func (r *rig) inbox() inbox {
	r.apply("w", 1, "do: [{s: {set: {ok: true}}}]")
	return inbox(must(r.PutPickup(ctx, "p", client.PickupSpec{Folder: r.t.TempDir(), Workflow: "w"})).Folder)
}

func (in inbox) path(name string) string { return filepath.Join(string(in), name) }

func (in inbox) put(name, content string) { check(os.WriteFile(in.path(name), []byte(content), 0o600)) }

// putAt gives the file a time, as copying tools do.
func (in inbox) putAt(name, content string, unix int64) {
	in.put(name, content)
	check(os.Chtimes(in.path(name), time.Time{}, time.Unix(unix, 0)))
}

func (in inbox) glob(pattern string) []string { return must(filepath.Glob(in.path(pattern))) }

// files lists the name, format and content that each run got.
func (r *rig) files() []string {
	return each(r.runs("w"), func(run client.Run) string {
		var file struct {
			Name, Format string
			Content      json.RawMessage
		}
		check(json.Unmarshal(run.Input, &file))
		return fmt.Sprintf("%s %s %s", file.Name, file.Format, file.Content)
	})
}

func TestFilesBecomeInputsOldestFirst(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		in.putAt("z.json", "\ufeff{\"id\": 18446744073709551615}\r\n", 1)
		in.putAt("y.CSV", "sku;qty\r\n007;2\r\n", 2)
		in.putAt("x.jsonl", "1\n\n{}\n", 3)
		in.putAt("w.txt", "\xff\xfeh\x00i\x00", 4)
		in.putAt("v.pdf", "\x00\xff", 5)
		in.putAt("u.csv", "sku,qty\n", 6)
		long := strings.Repeat("é", 127)
		in.putAt(long, "", 7)
		for _, name := range []string{".hidden", "a.csv.part", "a.TMP", "a.txt~", "~$a.xlsx"} {
			in.put(name, "x")
		}
		check(os.Mkdir(in.path("sub"), 0o700))
		pass(settled)
		r.equal(r.files(), []string{
			`z.json json {"id":18446744073709551615}`, `y.CSV rows [{"sku":"007","qty":"2"}]`, `x.jsonl rows [1,{}]`,
			`w.txt text "hi"`, `v.pdf base64 "AP8="`, `u.csv rows []`, long + ` text ""`,
		})
		first := r.runs("w")[0]
		r.contains(string(first.Input), `"size":33`)
		r.equal([]any{first.Source, len(in.glob("done/*")), len(in.glob("done/" + first.ID + "-z.json")), len(in.glob("*"))}, []any{"pickup:p", 7, 1, 7})
	})
}

func TestGrowingFileWaits(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		for n := range 6 {
			in.putAt("a", strings.Repeat("x", n), 1)
			pass(3 * time.Second)
		}
		r.equal(r.files(), []string{})
		pass(settled)
		r.equal(r.files(), []string{`a text "xxxxx"`})
	})
}

func TestSameFileDeliveredAgainRunsAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		must(r.PutPickup(ctx, "twin", client.PickupSpec{Folder: string(in), Workflow: "w"}))
		for range 3 {
			in.putAt("a", "x", 1)
			pass(settled)
		}
		r.equal([]int{len(r.runs("w")), len(in.glob("done/*"))}, []int{3, 3})
	})
}

func TestCrashAtEachPointOfAPickup(t *testing.T) {
	const old, fresh = `a text "old"`, `a text "new"`
	back := func(in inbox) { check(os.Rename(in.glob("done/*")[0], in.path("a"))) }
	moved := func(in inbox) string { return "done/" + filepath.Base(in.glob("done/*")[0]) }
	for name, c := range map[string]struct {
		// failing is the write that the node does not live to make. Then disk puts the folder as it was at the crash.
		failing string
		disk    func(inbox)
		want    []string
	}{
		"before the run is stored":            {"INSERT", func(inbox) {}, []string{old}},
		"before the move":                     {"DELETE", back, []string{old}},
		"after the move":                      {"DELETE", func(inbox) {}, []string{old}},
		"before the move, and removed":        {"DELETE", func(in inbox) { check(os.Remove(in.glob("done/*")[0])) }, []string{old}},
		"before the move, and replaced":       {"DELETE", func(in inbox) { back(in); in.putAt("a", "new", 2) }, []string{old, fresh}},
		"replaced with that size and time":    {"DELETE", func(in inbox) { back(in); in.putAt("a", "new", 1) }, []string{old, fresh}},
		"after the move, and delivered again": {"DELETE", func(in inbox) { in.putAt("a", "old", 1) }, []string{old, old}},
		"replaced as it was moved, and again": {"DELETE", func(in inbox) { in.putAt(moved(in), "new", 2); in.putAt("a", "old", 3) }, []string{old, fresh, old}},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				in := r.inbox()
				mend := r.db.Refuse(c.failing, "taken_files", "true")
				in.putAt("a", "old", 1)
				pass(settled)
				r.stop()
				c.disk(in)
				r.boot() // its recovery is cut short in the same way
				pass(500 * time.Millisecond)
				r.stop()
				mend()
				r.boot()
				pass(3 * settled)
				r.equal(r.files(), c.want)
				r.equal(len(in.glob("a"))+len(in.glob(".again/*")), 0)
			})
		})
	}
}

func TestFullBufferLeavesTheFile(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		r.limit(true)
		for n := range 5 {
			in.putAt(fmt.Sprint("f", n), "", int64(n+1))
		}
		pass(2 * settled)
		r.equal(in.glob("f*"), []string{in.path("f2"), in.path("f3"), in.path("f4")})
		r.contains(must(r.Trigger(ctx, "pickup:p")).HeldBy, "buffer")
		r.limit(false)
		must(r.DisableTrigger(ctx, "pickup:p"))
		pass(settled)
		r.equal(len(r.runs("w")), 2)
		must(r.EnableTrigger(ctx, "pickup:p"))
		pass(settled)
		r.equal(r.files(), []string{`f0 text ""`, `f1 text ""`, `f2 text ""`, `f3 text ""`, `f4 text ""`})
	})
}

func TestFolderMayGoAndComeBack(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		check(os.Remove(string(in)))
		pass(settled)
		r.contains(must(r.Trigger(ctx, "pickup:p")).HeldBy, "does not exist")
		check(os.Mkdir(string(in), 0o700))
		must(r.PutPickup(ctx, "p", client.PickupSpec{Folder: string(in), Workflow: "w", Pattern: "*.txt"}))
		in.put("a.TXT", "")
		in.put("b.dat", "")
		pass(settled)
		r.equal([]any{r.files(), must(r.Trigger(ctx, "pickup:p")).HeldBy}, []any{[]string{`a.TXT text ""`}, ""})
	})
}

func BenchmarkTenThousandFiles(b *testing.B) {
	r := newRig(b)
	defer r.stop()
	in := r.inbox()
	for b.Loop() {
		b.StopTimer()
		check(r.DeletePickup(ctx, "p"))
		for n := range 10_000 {
			in.put(fmt.Sprintf("f%d.json", n), `{"n": 1}`)
		}
		b.StartTimer()
		must(r.PutPickup(ctx, "p", client.PickupSpec{Folder: string(in), Workflow: "w", Settle: "0s"}))
		for len(in.glob("*.json")) > 0 {
			time.Sleep(100 * time.Millisecond)
		}
	}
	r.equal(len(r.runs("w")), 10_000*b.N)
}
