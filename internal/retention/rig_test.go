package retention_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/store/storetest"
	"github.com/weir/weir/internal/value"
)

const day = 24 * time.Hour

var ctx = context.Background()

// A rig is a real node in virtual time.
type rig struct {
	*node.Node
	t       *testing.T
	db      *storetest.Database
	options node.Options
	org     *directory.Org
}

func inRig(t *testing.T, test func(*rig)) {
	storetest.Each(t, func(t *testing.T, db *storetest.Database) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{t: t, db: db, options: node.Options{Folder: must(node.Lock(db.Folder)), StoreDir: db.Folder, Database: db.URL, Quiet: true}}
			defer r.options.Folder.Unlock()
			r.boot()
			defer r.stop()
			test(r)
		})
	})
}

func (r *rig) boot() {
	environment := []string{"WEIR_SECRETS_KEY=" + strings.Repeat("A", 43) + "="}
	r.Node = must(node.Open(must(config.Load(nil, environment, nil)), slog.New(slog.DiscardHandler), r.options))
	check(r.Serve())
	r.org = must(r.Directory.Org(directory.DefaultOrg))
}

func (r *rig) stop() {
	check(r.Close(ctx))
	time.Sleep(2 * time.Second)
}

// after lets a long time pass with the node down, and then gives retention its rounds.
func (r *rig) after(length time.Duration) {
	r.stop()
	time.Sleep(length)
	r.boot()
	time.Sleep(80 * time.Second)
}

func (r *rig) admin() directory.Caller { return directory.Caller{Org: r.org, Instance: true} }

func (r *rig) setOrg(name, settings string) *directory.Org {
	must(r.Directory.PutOrg(r.admin(), name, []byte(settings)))
	return must(r.Directory.Org(name))
}

func (r *rig) define(name, body string) {
	_, _, err := r.Catalog.Apply(r.org, fmt.Appendf(nil, "document: {dsl: 1.0.3, namespace: test, name: %s, version: 1.0.0}\n%s", name, body))
	check(err)
}

// start returns the run once it has ended or had a second.
func (r *rig) start(name, key string) (*client.Run, error) {
	return r.Start(ctx, r.org, engine.Start{Workflow: must(r.Catalog.Find(r.org.ID, "test/"+name, "")), Input: value.Of(map[string]any{})}, key, time.Second)
}

func (r *rig) run(name string) string { return must(r.start(name, "")).ID }

func (r *rig) publish(eventType, id string) client.Acknowledgement {
	return must(r.Triggers.Publish(ctx, r.org, []map[string]any{{"specversion": "1.0", "source": "/test", "type": eventType, "id": id, "data": id}}, effect.Trace{})).Events[0]
}

func (r *rig) expectKept(what string, want bool, ids ...string) {
	r.t.Helper()
	for i, id := range ids {
		if _, err := r.Run(ctx, r.org, id, 0); (err == nil) != want {
			r.t.Errorf("%s: run %d of %d is kept: %t (%v)", what, i+1, len(ids), err == nil, err)
		}
	}
}

func (r *rig) expectRows(want int, tables ...string) {
	r.t.Helper()
	for _, table := range tables {
		if got := r.db.Number("SELECT count(*) FROM " + table); got != want {
			r.t.Errorf("%s has %d rows, want %d", table, got, want)
		}
	}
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
