package engine_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store/storetest"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/vault"
)

// A rig is the real engine on a real database, in virtual time. Only the
// outside world is pretended.
type rig struct {
	*engine.Engine
	t        *testing.T
	db       *storetest.Database
	settings *config.Settings
	admin    directory.Caller
	began    time.Time
	log      bytes.Buffer

	memory, diskUsed atomic.Int64

	role cluster.Role
	*world
}

// A world is what the nodes of a test call.
type world struct {
	mu    sync.Mutex
	calls []seen
	// answer decides how long a call takes and whether it fails. It may be nil.
	answer func(seen) (time.Duration, *fault.Fault)
}

// A seen is a call as the outside world saw it.
type seen struct {
	path, key string
	org, node int64
	at        time.Time
}

// inRig runs a test with settings given as in the environment, without WEIR_.
func inRig(t *testing.T, test func(*rig), settings ...string) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, db *storetest.Database) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, db, settings...)
			defer func() {
				r.stop(0)
				time.Sleep(2 * time.Second) // lets the pause after a failure run out
			}()
			test(r)
		})
	})
}

// inRealTime is inRig for a test in which the virtual clock could not move.
func inRealTime(t *testing.T, test func(*rig), settings ...string) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, db *storetest.Database) {
		r := newRig(t, db, settings...)
		defer r.stop(0)
		test(r)
	})
}

func newRig(t *testing.T, db *storetest.Database, settings ...string) *rig {
	r := &rig{t: t, db: db, settings: loadSettings(settings), began: time.Now(), world: new(world)}
	r.boot()
	return r
}

func loadSettings(settings []string) *config.Settings {
	environ := []string{"WEIR_SYSTEM_THROTTLE_MAXIMUM_MEMORY=1000MiB"}
	for _, setting := range settings {
		environ = append(environ, "WEIR_"+setting)
	}
	return must(config.Load(nil, environ, nil))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) boot() {
	parts := engine.Parts{Settings: r.settings, Log: slog.New(slog.NewTextHandler(&r.log, nil)), Act: r.act}
	parts.Crowded = func() bool { return false }
	parts.Gauge = func() (int64, int64, error) { return r.memory.Load(), 1<<40 - r.diskUsed.Load(), nil }
	parts.Store = r.db.Open()
	parts.Cluster = must(cluster.Join(parts.Store, cluster.Options{Role: r.role, Quiet: true}))
	parts.Vault = must(vault.New(make([]byte, vault.KeySize)))
	parts.Directory = must(directory.Open(parts.Store, parts.Cluster, parts.Vault, "the-admin-token"))
	parts.Catalog = must(catalog.Open(parts.Store, parts.Cluster, parts.Directory))
	r.admin = must(parts.Directory.Authenticate("the-admin-token", ""))
	e := must(engine.Open(parts))
	r.Engine = e
	e.Serve(engine.Hooks{Outbox: func(int64) {}, Emit: func(_ context.Context, org *directory.Org, emission engine.Emission) error {
		_, err := e.Submit(org, engine.Intake{Events: []engine.Event{{Envelope: emission.Event, Taint: emission.Taint}}})
		return err
	}})
}

func (r *rig) stop(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if err := errors.Join(r.Close(ctx), r.Cluster.Leave(), r.Store.Close()); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) restart() {
	r.stop(time.Minute)
	r.boot()
}

// crash boots from the database as it is, which is all that kill -9 leaves.
func (r *rig) crash() {
	synctest.Wait()
	r.db.Crash(func() { r.stop(0) })
	r.boot()
}

func (r *rig) act(ctx context.Context, call effect.Call) effect.Result {
	s := seen{key: call.Key, org: call.Party.ID, node: r.Cluster.ID(), at: time.Now()}
	if request, ok := call.Request.(*effect.HTTP); ok {
		s.path = request.URL.Path
	}
	r.mu.Lock()
	r.calls = append(r.calls, s)
	var delay time.Duration
	var failure *fault.Fault
	if r.answer != nil {
		delay, failure = r.answer(s)
	}
	r.mu.Unlock()
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			failure = fault.Communication.New("cut off")
		}
	}
	if failure != nil {
		return effect.Result{Fault: failure}
	}
	return effect.Result{Output: value.Of(map[string]any{"path": s.path})}
}

func (r *rig) answerWith(answer func(seen) (time.Duration, *fault.Fault)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *rig) callsTake(d time.Duration) {
	r.answerWith(func(seen) (time.Duration, *fault.Fault) { return d, nil })
}

func (r *rig) seen() []seen {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

func (r *rig) paths() (paths []string) {
	for _, s := range r.seen() {
		paths = append(paths, s.path)
	}
	return paths
}

// sql runs a statement beside the engine, and returns the number that it selects, if any.
func (r *rig) sql(query string) int {
	r.t.Helper()
	synctest.Wait()
	return r.db.Number(query)
}

// A team is one org of a rig.
type team struct {
	*rig
	name string
}

// team makes an org. Its plan is a name, or the JSON of a custom one.
func (r *rig) team(name, plan string, weight int) team {
	if plan[0] == '{' {
		must(r.Directory.PutPlan(r.admin, name+"-plan", []byte(plan)))
		plan = name + "-plan"
	}
	must(r.Directory.PutOrg(r.admin, name, fmt.Appendf(nil, `{"plan": %q, "weight": %d}`, plan, weight)))
	return team{r, name}
}

func (r *rig) home() team { return team{r, directory.DefaultOrg} }

func (t team) org() *directory.Org { return must(t.Directory.Org(t.name)) }

func document(name, body string) []byte {
	return fmt.Appendf(nil, "document: {dsl: 1.0.3, namespace: test, name: %s, version: 1.0.0}\n%s", name, body)
}

func (t team) define(name, body string) {
	t.t.Helper()
	if _, _, err := t.Catalog.Apply(t.org(), document(name, body)); err != nil {
		t.t.Fatal(err)
	}
}

func get(path string) string {
	return fmt.Sprintf(`{call: http, with: {method: get, endpoint: "http://mock.test%s"}}`, path)
}

const oneSet = "do: [{only: {set: {done: true}}}]"

func (t team) request(name, input, source string) engine.Start {
	return engine.Start{Workflow: must(t.Catalog.Find(t.org().ID, "test/"+name, "")), Input: must(value.Parse([]byte(cmp.Or(input, "{}")))), Source: source}
}

func (t team) try(name, input, source string) (*client.Run, error) {
	return t.Start(context.Background(), t.org(), t.request(name, input, source), "", 0)
}

func (t team) start(name, input string) string {
	t.t.Helper()
	run, err := t.try(name, input, "")
	if err != nil {
		t.t.Fatal(err)
	}
	return run.ID
}

// batch starts n runs, whose inputs are {"n": 0} and so on.
func (t team) batch(name, source string, n int) ([]string, error) {
	starts := make([]engine.Start, n)
	for i := range starts {
		starts[i] = t.request(name, fmt.Sprintf(`{"n": %d}`, i), source)
	}
	return t.StartBatch(t.org(), starts, "")
}

func (t team) run(id string) *client.Run {
	synctest.Wait()
	return must(t.Run(context.Background(), t.org(), id, 0))
}

func (t team) await(id string) *client.Run {
	t.t.Helper()
	run := must(t.Run(context.Background(), t.org(), id, 1000*time.Hour))
	if !run.Ended() {
		t.t.Fatalf("the run is still %s, held by %+v", run.Status, run.HeldBy)
	}
	return run
}

func (t team) expect(id, status string) *client.Run {
	t.t.Helper()
	run := t.run(id)
	if run.Status != status {
		t.t.Fatalf("the run is %s (%+v), want %s", run.Status, run.Error, status)
	}
	return run
}

func (t team) complete(ids ...string) (runs []*client.Run) {
	t.t.Helper()
	for _, id := range ids {
		run := t.await(id)
		if runs = append(runs, run); run.Status != client.Completed {
			t.t.Fatalf("the run is %s: %+v", run.Status, run.Error)
		}
	}
	return runs
}

func (t team) tasks(id string) []client.Task {
	synctest.Wait()
	return must(t.Tasks(t.org(), id, "")).Items
}

func (t team) status() client.Status {
	synctest.Wait()
	return must(t.Status(t.org()))
}

// startsByMinute counts the runs by the minute of the test in which they started.
func (t team) startsByMinute(ids []string) map[int]int {
	t.t.Helper()
	counts := map[int]int{}
	for _, run := range t.complete(ids...) {
		counts[int(run.StartedAt.Sub(t.began)/time.Minute)]++
	}
	return counts
}

// busiest is the brute-force oracle: the most moments in any interval of a length.
func busiest(moments []time.Time, length time.Duration) (most int) {
	for _, from := range moments {
		n := 0
		for _, at := range moments {
			if !at.Before(from) && at.Sub(from) < length {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

func problemOf(t *testing.T, err error, status int) client.Problem {
	t.Helper()
	p, ok := errors.AsType[*client.Problem](err)
	if !ok || p.Status != status {
		t.Fatalf("got %v, want a problem with status %d", err, status)
	}
	return *p
}
