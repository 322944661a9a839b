package main

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/value"
)

// The tests run in virtual time, which begins in 2000, so today's date plays no part.

func TestStoresOfEarlierVersionsOpenAndFinish(t *testing.T) {
	for name, downtime := range map[string]time.Duration{"a minute later": time.Minute, "ten years later": 10 * 365 * 24 * time.Hour} {
		forEachFixture(t, name, func(t *testing.T, folder string) { finish(t, folder, downtime, "") })
	}
}

func forEachFixture(t *testing.T, name string, test func(t *testing.T, folder string)) {
	archives := must(filepath.Glob("testdata/*.zip"))
	if len(archives) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive)+" "+name, func(t *testing.T) {
			files, folder := must(zip.OpenReader(archive)), t.TempDir()
			defer files.Close()
			files.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
			check(os.CopyFS(folder, files))
			test(t, folder)
		})
	}
}

// An heir is today's node on an old store.
type heir struct {
	*node.Node
	manifest
	t   *testing.T
	org *directory.Org
	// calls counts those of each path.
	mu    sync.Mutex
	calls map[string]int
}

func finish(t *testing.T, path string, downtime time.Duration, database string) {
	synctest.Test(t, func(t *testing.T) {
		h := &heir{t: t, calls: map[string]int{}}
		check(json.Unmarshal(must(os.ReadFile(filepath.Join(path, manifestFile))), &h.manifest))
		time.Sleep(time.Until(h.KilledAt) + downtime)

		folder := must(node.Lock(path))
		defer folder.Unlock()
		h.Node = must(node.Open(must(config.Load(nil, nil, nil)), slog.New(slog.DiscardHandler), node.Options{Folder: folder, StoreDir: path, Database: database, Quiet: true}))
		h.Act, h.org = h.answer, must(h.Directory.Org(directory.DefaultOrg))
		check(h.Serve())
		defer func() {
			check(h.Close(context.Background()))
			time.Sleep(time.Minute)
		}()

		h.doWhatRunsWaitFor()
		h.checkRuns()
		h.checkBatch()
		h.checkTriggers()
	})
}

func (h *heir) answer(_ context.Context, call effect.Call) effect.Result {
	path := call.Request.(*effect.HTTP).URL.Path
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls[path]++; h.calls[path] > 1 || strings.HasPrefix(path, "/once/") {
		h.t.Errorf("the call to %s was repeated", path)
	}
	return effect.Result{Output: value.Of(path)}
}

func (h *heir) doWhatRunsWaitFor() {
	ctx := h.t.Context()
	for _, org := range h.Directory.Orgs() {
		for _, run := range must(h.Runs(org, client.RunFilter{Status: client.Suspended})).Items {
			must(h.Resume(ctx, org, run.ID))
		}
		for _, run := range must(h.Runs(org, client.RunFilter{Status: client.Faulted})).Items {
			must(h.Retry(ctx, org, run.ID))
		}
		for _, approval := range must(h.Approvals(org, true, "")).Items {
			must(h.Answer(ctx, org, approval.ID, "admin", client.Vote{Choice: "approve"}))
		}
	}
	must(h.Triggers.Publish(ctx, h.org, []map[string]any{decode(event("fixture.go", "later")).(map[string]any)}, effect.Trace{}))

	double := must(h.Catalog.Find(h.org.ID, "fixture/double", ""))
	again := must(h.Start(ctx, h.org, engine.Start{Workflow: double, Input: value.Of(map[string]any{"n": 21})}, startKey, 0))
	if first := h.Expected[0]; again.ID != first.ID {
		h.t.Errorf("the idempotency key of %s started %s", first.ID, again.ID)
	}
}

func (h *heir) checkRuns() {
	for _, want := range h.Expected {
		org := must(h.Directory.Org(cmp.Or(want.Org, directory.DefaultOrg)))
		run := must(h.Run(h.t.Context(), org, want.ID, 3*time.Hour))
		switch {
		case run.Status != client.Completed:
			h.t.Errorf("%s is %s: %+v", want.Name, run.Status, run.Error)
		case !reflect.DeepEqual(decode(run.Output), decode(want.Output)):
			h.t.Errorf("%s gave %s, want %s", want.Name, run.Output, want.Output)
		case run.EndedAt.Before(want.NotBefore):
			h.t.Errorf("%s ended at %v, before %v", want.Name, run.EndedAt, want.NotBefore)
		}
		tasks := must(h.Tasks(org, want.ID, "")).Items
		if len(tasks) == 0 || want.Name == "blob" && len(tasks) != 43 {
			h.t.Errorf("%s has %d tasks in its history", want.Name, len(tasks))
		}
	}
}

func (h *heir) checkBatch() {
	left := h.Batch
	for cursor := new(""); cursor != nil; {
		page := must(h.Runs(h.org, client.RunFilter{Workflow: "fixture/bulk", Source: "bulk", Limit: 1000, Cursor: *cursor}))
		for _, run := range page.Items {
			left--
			if output := must(h.Run(h.t.Context(), h.org, run.ID, time.Minute)).Output; string(output) != strconv.Itoa(left) {
				h.t.Fatalf("the batch's run %d gave %s", left, output)
			}
		}
		cursor = page.Next
	}
	if left != 0 {
		h.t.Errorf("%d of the batch's runs are missing", left)
	}
}

func (h *heir) checkTriggers() {
	time.Sleep(time.Minute)
	if deferred := h.Delivery(nil).Deferred; deferred != 0 {
		h.t.Errorf("%d events are still deferred", deferred)
	}
	for _, name := range []string{"every", "cron"} {
		ticks := must(h.Runs(h.org, client.RunFilter{Workflow: "fixture/" + name, Status: client.Completed})).Items
		if len(ticks) == 0 || len(ticks) > 4 || ticks[0].CreatedAt.Before(h.KilledAt) {
			h.t.Errorf("the schedule %s has fired %d times", name, len(ticks))
		}
	}
}

func decode(text []byte) (v any) {
	check(json.Unmarshal(text, &v))
	return v
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
