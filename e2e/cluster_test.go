package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store/storetest"
)

// A fleet is nodes on one PostgreSQL database. Each has a home folder of its
// own, as it would have a machine. The first to boot is the steward.
type fleet struct {
	t             *testing.T
	database, key string
	nodes         []*server
}

func newSecretsKey() string {
	return base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])
}

// fleets keeps the tests that share a server within its default number of connections.
var fleets = make(chan struct{}, 2)

func newFleet(t *testing.T, size int) *fleet {
	t.Helper()
	fleets <- struct{}{}
	t.Cleanup(func() { <-fleets })
	return fleetOn(t, storetest.Postgres(t).URL, size)
}

func fleetOn(t *testing.T, database string, size int) *fleet {
	t.Helper()
	f := &fleet{t: t, database: database, key: newSecretsKey()}
	for range size {
		f.add()
	}
	return f
}

func (f *fleet) machine() *user { return newUser(f.t).with("WEIR_SECRETS_KEY=" + f.key) }

// add boots a node, and waits until all that are running know of each other.
func (f *fleet) add(args ...string) *server {
	f.t.Helper()
	s := f.machine().serve(append(args, "--database", f.database)...)
	f.nodes = append(f.nodes, s)
	f.gathers()
	return s
}

func (f *fleet) running() []*server {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(s *server) bool { return s.process.ended() })
}

func (f *fleet) gathers() {
	f.t.Helper()
	running := f.running()
	f.onEach("all nodes to be listed", func(s *server) bool {
		status, err := s.api.Status(s.ctx)
		return err == nil && len(status.Nodes) == len(running)
	})
}

// onEach waits for something to hold on every running node.
func (f *fleet) onEach(what string, holds func(*server) bool) {
	f.t.Helper()
	for i, s := range f.running() {
		waitFor(f.t, fmt.Sprintf("%s on node %d", what, i), func() bool { return holds(s) })
	}
}

// at gives the nodes in turn.
func (f *fleet) at(turn int) *server { return f.nodes[turn%len(f.nodes)] }

// atOnce has each node sent requests from several goroutines, which must not stop the test.
func (f *fleet) atOnce(each int, send func(s *server, turn int)) {
	var group sync.WaitGroup
	for turn := range each * len(f.nodes) {
		group.Go(func() { send(f.at(turn), turn) })
	}
	group.Wait()
}

// count reads the database itself, for what the API cannot show.
func (f *fleet) count(rows string) (n int) {
	f.t.Helper()
	conn := must(pgx.Connect(f.t.Context(), f.database))(f.t)
	defer conn.Close(f.t.Context())
	check(f.t, conn.QueryRow(f.t.Context(), "SELECT count(*) FROM weir."+rows).Scan(&n))
	return n
}

// leavesNothing is for when every run has ended.
func (f *fleet) leavesNothing() {
	f.t.Helper()
	for _, rows := range []string{"slots", "waiters", "inbox", "notices", "listeners", "bursts", "staged", "deferrals",
		"runs WHERE owner IS NOT NULL OR lane IS NOT NULL OR wake_at IS NOT NULL OR ended_at = 0"} {
		waitFor(f.t, "there to be no "+rows, func() bool { return f.count(rows) == 0 })
	}
	f.onEach("the counts to be 0", func(s *server) bool {
		runs := s.status().Runs
		limits, rules := must(s.api.Limits(s.ctx))(f.t).Items, must(s.api.Concurrency(s.ctx))(f.t).Items
		return runs.Pending+runs.Active == 0 &&
			!slices.ContainsFunc(limits, func(l client.Limit) bool { return l.Holding+l.Waiting != 0 }) &&
			!slices.ContainsFunc(rules, func(c client.Concurrency) bool { return c.Holding+c.Waiting != 0 })
	})
}

// impatient is a client that returns refusals instead of waiting them out.
func (s *server) impatient() *client.Client {
	api := *s.api
	api.Patience = 0
	return &api
}

func (s *server) isSteward() bool {
	s.t.Helper()
	return slices.ContainsFunc(s.status().Nodes, func(n client.Node) bool { return n.Answering && n.Steward })
}

func (s *server) setTaskWorker(running bool) {
	s.t.Helper()
	must(s.api.SetTaskWorker(s.ctx, running))(s.t)
}

func TestClusterNodesThatBootTogetherMigrateOnceAndShareOneAdminToken(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 0)
	conn := must(pgx.Connect(t.Context(), f.database))(t)
	must(conn.Exec(t.Context(), "DROP SCHEMA IF EXISTS weir CASCADE"))(t) // a test's database comes migrated
	check(t, conn.Close(t.Context()))

	for range 4 {
		u := f.machine()
		f.nodes = append(f.nodes, &server{user: u, ctx: t.Context(), process: u.launch("serve", "--listen", "127.0.0.1:0", "--database", f.database)})
	}
	for _, s := range f.nodes {
		s.url = s.process.says("Listening on ")
	}
	token := strings.TrimSpace(f.nodes[0].read("weir-data/admin.token"))
	for _, s := range f.nodes {
		s.api = client.New(s.url, token)
	}
	f.gathers()
	f.nodes[0].apply("double", double)
	stewards := 0
	for _, s := range f.nodes {
		sameJSON(t, s.output(s.start("double", `{"n": 2}`)), `{"twice": 4}`)
		contains(t, s.weir("runs"), "test/double")
		hidden(t, token, "a node's log", s.log())
		if s.isSteward() {
			stewards++
		}
	}
	equal(t, "stewards", stewards, 1)
	equal(t, "orgs", len(must(f.nodes[0].api.Orgs(t.Context()))(t).Items), 1)
}

func TestClusterRefusesANodeWithAnotherSecretsKey(t *testing.T) {
	t.Parallel()
	f, other := newFleet(t, 1), newSecretsKey()
	for _, u := range []*user{newUser(t).with("WEIR_SECRETS_KEY=" + other), newUser(t)} {
		report := u.fails(2, f.nodes[0].args...)
		contains(t, report, "WEIR_SECRETS_KEY")
		hidden(t, other, "the error", report)
	}
	equal(t, "leases", f.count("nodes"), 1)
}
