package trigger_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/store/storetest"
)

const adminToken = "the-admin-token-of-the-test"

var ctx = context.Background()

// A rig is a real node on a real database, called through its API without a socket.
type rig struct {
	*client.Client
	t  testing.TB
	db *storetest.Database
	// live is for real time, in which a shared store has heartbeats and polls.
	live        bool
	role        string
	unscheduled bool
	node        *node.Node
	handler     http.Handler
	stop        func()
}

func newRig(t testing.TB) *rig { return (&rig{t: t, db: storetest.SQLite(t)}).open() }

func (r *rig) open() *rig {
	r.Client = r.as(adminToken)
	r.boot()
	return r
}

// inRig runs a test on each database, in virtual time, which starts at midnight UTC on 1 January 2000.
func inRig(t *testing.T, test func(*rig)) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, db *storetest.Database) { inRigOn(t, db, test) })
}

// inEmbeddedRig is for a test that meddles in SQLite's own dialect, or needs dozens of databases.
func inEmbeddedRig(t *testing.T, test func(*rig)) {
	t.Helper()
	inRigOn(t, storetest.SQLite(t), test)
}

func inRigOn(t *testing.T, db *storetest.Database, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := (&rig{t: t, db: db}).open()
		defer func() {
			r.stop()
			time.Sleep(2 * time.Second)
		}()
		test(r)
	})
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

func (r *rig) boot() {
	options := node.Options{StoreDir: r.db.Folder, Database: r.db.URL, Quiet: !r.live, Unscheduled: r.unscheduled}
	environment := []string{"WEIR_ADMIN_TOKEN=" + adminToken, "WEIR_ROLE=" + cmp.Or(r.role, "all")}
	if r.db.Shared() {
		environment = append(environment, "WEIR_SECRETS_KEY="+base64.StdEncoding.EncodeToString(make([]byte, 32)))
	}
	if r.live {
		options.StoreDir = r.t.TempDir()
	}
	options.Folder = must(node.Lock(options.StoreDir))
	n := must(node.Open(must(config.Load(nil, environment, nil)), slog.New(slog.DiscardHandler), options))
	check(n.Serve())
	server := api.NewServer(n)
	r.node, r.handler = n, server.Handler
	r.stop = func() {
		r.stop = func() {}
		check(errors.Join(server.Shutdown(ctx), n.Close(ctx)))
		options.Folder.Unlock()
	}
}

// crash goes on from what kill -9 would leave.
func (r *rig) crash(down time.Duration) {
	synctest.Wait()
	r.db.Crash(r.stop)
	time.Sleep(down)
	r.boot()
	synctest.Wait()
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func (r *rig) as(token string) *client.Client {
	c := client.New("http://weir.test", token)
	c.HTTP, c.Patience = &http.Client{Transport: r}, 0
	return c
}

func (r *rig) caller(org string) directory.Caller {
	return must(r.node.Directory.Authenticate(adminToken, org))
}

// member returns a client with a role in an org, which is made if need be.
func (r *rig) member(org, role string) *client.Client {
	if org != "default" {
		must(r.node.Directory.PutOrg(r.caller(""), org, []byte("{}")))
	}
	return r.as(must(r.CreateToken(ctx, client.TokenSpec{Org: org, Role: role})).Token)
}

// limit leaves the default org room for one start an hour and one waiting run, or lifts that.
func (r *rig) limit(on bool) {
	must(r.node.Directory.PutPlan(r.caller(""), "tight", []byte(`{"runs": "1/1h", "buffer": 1}`)))
	must(r.node.Directory.PutOrg(r.caller(""), "default", fmt.Appendf(nil, `{"plan": %q}`, map[bool]string{true: "tight", false: "standard"}[on])))
}

// post sends a request with headers given as names and values.
func (r *rig) post(path, body string, header ...string) (client.Delivery, *client.Problem) {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, request)
	var delivery client.Delivery
	var problem *client.Problem
	if recorder.Code < http.StatusMultipleChoices {
		check(json.Unmarshal(recorder.Body.Bytes(), &delivery))
	} else {
		check(json.Unmarshal(recorder.Body.Bytes(), &problem))
	}
	return delivery, problem
}

const echo = "do: [{echo: {set: '${ . }'}}]"

func definition(name string, version int, body string) []byte {
	return fmt.Appendf(nil, "document: {dsl: 1.0.0, namespace: t, name: %s, version: %d.0.0}\n%s", name, version, body)
}

func (r *rig) apply(name string, version int, body string) {
	_, _, err := r.node.Catalog.Apply(r.caller("").Org, definition(name, version, body))
	check(err)
}

// runs returns those of a workflow, oldest first.
func (r *rig) runs(name string) (runs []client.Run) {
	for cursor := new(""); cursor != nil; {
		page := must(r.Runs(ctx, client.RunFilter{Workflow: "t/" + name, Limit: 1000, Cursor: *cursor}))
		runs, cursor = append(runs, page.Items...), page.Next
	}
	slices.Reverse(runs)
	return runs
}

func each[T, U any](items []T, f func(T) U) []U {
	results := []U{}
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

func (r *rig) inputs(name string) []string {
	return each(r.runs(name), func(run client.Run) string { return string(run.Input) })
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) equal(got, want any) {
	if r.t.Helper(); !reflect.DeepEqual(got, want) {
		r.t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func (r *rig) contains(text, part string) {
	if r.t.Helper(); !strings.Contains(text, part) {
		r.t.Fatalf("%q lacks %q", text, part)
	}
}

func (r *rig) refused(err error, status int, part string) {
	r.t.Helper()
	p, _ := errors.AsType[*client.Problem](err)
	if p == nil || p.Status != status || !strings.Contains(p.Detail, part) {
		r.t.Fatalf("got %#v, want %d with %q", err, status, part)
	}
}

func second[T any](_ T, err error) error { return err }
