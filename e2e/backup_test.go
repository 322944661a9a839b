package e2e

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store/storetest"
)

const guarded = `
use: {secrets: [password]}
do:
  - read: {set: {before: '${ $secrets.password }'}, export: {as: .}}
  - ask: {call: approval, with: {title: 'Go on?'}}
  - compare: {set: '${ [$context.before == $secrets.password, ($context.before | length)] }'}`

func TestBackupWhileServingRestoresRunsInFlightAndSecrets(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	must(s.api.PutSecret(s.ctx, "password", "correct horse battery"))(t)
	s.apply("guarded", guarded)
	s.apply("double", double)
	id := s.start("guarded", `{}`)
	s.parked(id, "approval")
	accepted := s.startNumbered("double", 2000)
	var load sync.WaitGroup
	load.Go(func() { _, _ = s.api.StartBatch(s.ctx, "test/double", numbered(3000), client.StartOptions{}) })
	contains(t, s.weir("backup", "monday.backup"), "monday.backup.key")
	load.Wait()
	contains(t, s.weir("audit"), "backup.take", "backup.key")
	for _, name := range []string{"monday.backup", "monday.backup.key"} {
		equal(t, "the mode of "+name, must(os.Stat(s.path(name)))(t).Mode().Perm(), 0o600)
	}
	s.weir("backup", "monday.backup") // replaces it
	contains(t, s.fails(2, "backup", s.write("notes.txt", "mine")), "is not a backup")
	contains(t, s.fails(2, "backup", "tuesday.backup", "--key", "notes.txt"), "notes.txt exists")
	contains(t, s.fails(2, "restore", "monday.backup"), "in use")
	s.stop()
	contains(t, s.weir("store", "check"), "is sound")
	for range 2 { // the first must not make the folder
		contains(t, s.fails(2, "store", "check", "--data", "mistyped"), "point --data")
	}
	contains(t, s.fails(1, "restore", "monday.backup"), "has a store already")

	heir, backup := newUser(t), s.read("monday.backup")
	heir.write("monday.backup", backup)
	contains(t, heir.fails(2, "restore", "monday.backup"), "needs the key")
	contains(t, heir.fails(1, "restore", "monday.backup", "--key", heir.write("other.key", strings.Repeat("A", 43)+"=")), "is not the one")
	key := heir.write("the.key", "\ufeff"+strings.TrimSpace(s.read("monday.backup.key"))+"\r\n")
	contains(t, heir.fails(1, "restore", heir.write("half.backup", backup[:len(backup)/2]), "--key", key), "cut short")
	contains(t, heir.fails(1, "restore", key, "--key", key), "not a file that `weir backup` wrote")
	heir.weir("restore", "monday.backup", "--key", key)

	restored := heir.serve()
	restored.weir("approvals", "approve", restored.approval().ID)
	sameJSON(t, restored.output(id), `[true, 21]`)
	sameJSON(t, restored.output(accepted[1999]), `{"twice": 3998}`)
}

func TestBackupLeavesAKeyThatTheServerWasGivenAlone(t *testing.T) {
	t.Parallel()
	key := "WEIR_SECRETS_KEY=" + strings.Repeat("B", 42) + "A="
	s := newUser(t).with(key).serve()
	contains(t, s.weir("backup", "weir.backup"), "WEIR_SECRETS_KEY")
	s.weir("restore", "weir.backup", "--data", "again")
	for _, name := range []string{"weir.backup.key", "again/secrets.key", "weir-data/backup.tmp"} {
		if _, err := os.Stat(s.path(name)); err == nil {
			t.Errorf("%s exists", name)
		}
	}
}

func TestDamagedStoreStopsTheBoot(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("double", double)
	s.process.kill()
	check(t, os.Rename(s.path("weir-data/weir.db-wal"), s.path("log")))
	contains(t, s.fails(2, s.args...), "weir.db-wal, which is missing")
	check(t, os.Rename(s.path("log"), s.path("weir-data/weir.db-wal")))
	s.boot()
	sameJSON(t, s.output(s.start("double", `{"n": 2}`)), `{"twice": 4}`)
}

func TestRetentionIsStatedAtBootAndSetForEachOrg(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	contains(t, s.log(), "ended runs are kept for 30d and faulted ones for 90d")
	contains(t, s.fails(1, "orgs", "set", "default", "--retention", "30"), "such as 30d")
	s.weir("orgs", "set", "default", "--retention", "1s", "--faulted-retention", "forever")
	s.weir("orgs", "set", "default", "--weight", "2")
	contains(t, s.weir("orgs"), "1s", "forever")
	s.apply("double", double)
	start := func() response {
		return s.request("POST /v1/workflows/test/double/runs", `{"n": 1}`, "Idempotency-Key", "once")
	}
	id := decode[client.Run](t, start().body).ID
	waitFor(t, "the run to be removed", func() bool { return s.request("GET /v1/runs/"+id, "").status == 404 })
	again := start()
	equal(t, "a repeated start", again.status, 410)
	contains(t, again.body, id)
	equal(t, "runs", len(s.runs(client.RunFilter{})), 0)
}

func TestStoreMovesToPostgreSQLAndIsNotServedTwice(t *testing.T) {
	t.Parallel()
	database, s := storetest.Postgres(t).URL, newUser(t).serve()
	must(s.api.PutSecret(s.ctx, "password", "correct horse battery"))(t)
	s.apply("guarded", guarded)
	id := s.start("guarded", `{}`)
	s.parked(id, "approval")
	contains(t, s.fails(2, "store", "move", "--database", database), "in use")
	s.process.kill()

	contains(t, s.weir("store", "move", "--database", database), "runs: 1")
	contains(t, s.fails(2, s.args...), "has been moved")
	moved := s.serve("--database", database)
	contains(t, moved.fails(1, "backup", "weir.backup"), "pg_dump")
	moved.weir("approvals", "approve", moved.approval().ID)
	sameJSON(t, moved.output(id), `[true, 21]`)
}
