package directory

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/vault"
)

const adminToken = "the-instance-admin-token"

// A site is a directory on a real database.
type site struct {
	*Directory
	t      testing.TB
	folder string
	admin  Caller
}

func keyed(b byte) *vault.Vault { return must(vault.New(bytes.Repeat([]byte{b}, vault.KeySize))) }

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func second[T any](_ T, err error) error { return err }

func newSite(t testing.TB) *site {
	s := &site{t: t, folder: t.TempDir()}
	s.open()
	t.Cleanup(func() { s.store.Close() })
	return s
}

func (s *site) open() {
	s.Directory = must(open(must(sqlite.Open(s.t.Context(), filepath.Join(s.folder, "weir.db"))), 1, adminToken))
	s.admin = must(s.Authenticate(adminToken, ""))
}

func (s *site) reopen() {
	check(s.store.Close())
	s.open()
}

func (s *site) plan(name, text string) client.Plan {
	return must(s.PutPlan(s.admin, name, []byte(text)))
}
func (s *site) org(name, text string) client.Org { return must(s.PutOrg(s.admin, name, []byte(text))) }

// member makes a token, and returns its bearer and its text.
func (s *site) member(org, name string, role Role) (Caller, string) {
	text := must(s.CreateToken(s.admin, client.TokenSpec{Org: org, Name: name, Role: string(role)})).Token
	return must(s.Authenticate(text, "")), text
}

// history spells the log that a caller sees, oldest first.
func (s *site) history(caller Caller) (lines []string) {
	for _, c := range slices.Backward(must(s.Changes(caller, true, 1000, "")).Items) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %s %s %s", c.Actor, c.Org, c.Action, c.Subject, c.Detail, c.Before, c.After)), " "))
	}
	return lines
}

func (s *site) refused(err error, status int, words string) {
	s.t.Helper()
	if p, ok := errors.AsType[*client.Problem](err); !ok || p.Status != status || !strings.Contains(p.Detail, words) {
		s.t.Errorf("got %#v; want %d with %q", err, status, words)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestANewStoreHasTheDefaultOrg(t *testing.T) {
	s := newSite(t)
	equal(t, s.Orgs(), []*Org{{ID: 1, Name: "default", Plan: plan.Standard, Weight: 1}})
	equal(t, s.admin, Caller{Name: "admin", Role: Admin, Org: s.OrgByID(1), Instance: true})
	equal(t, s.history(s.admin), nil)
}

func TestTheWrongKeyIsRefused(t *testing.T) {
	_, err := open(newSite(t).store, 2, adminToken)
	if !errors.Is(err, vault.ErrWrongKey) || !strings.Contains(err.Error(), "WEIR_SECRETS_KEY") || !strings.Contains(err.Error(), "secrets.key") {
		t.Errorf("got %v", err)
	}
}

func TestEverythingSurvivesReopeningAndNothingLeaks(t *testing.T) {
	s := newSite(t)
	s.plan("team", "extends: trial\nruns: null")
	s.plan("big", "extends: team\nsteps: 150")
	s.org("acme", "{plan: big, weight: 3, egress: [10.0.0.0/8], shell: true}")
	ann, annText := s.member("acme", "ann", Admin)
	_, bobText := s.member("acme", "bob", Viewer)
	check(s.RevokeToken(ann, "bob"))
	must(s.PutSecret(ann, "bearer", []byte(`"first-classified"`)))
	must(s.PutSecret(ann, "bearer", []byte(`"second-classified"`)))
	must(s.PutSecret(ann, "login", []byte(`{"password": "third-classified", "pin": 12345678901234567890}`)))
	must(s.PutSink(ann, client.Sink{URL: "https://example.com/classified?key=classified", Secret: "bearer", Tasks: true}))
	failures := errors.Join(
		second(s.Authenticate(bobText, "")),
		s.RevokeToken(ann, annText),
		second(s.PutSecret(ann, "broken", []byte(`{"classified": classified}`))),
		second(s.PutSecret(ann, "bearer", []byte(`["classified"]`))),
		second(s.PutSink(ann, client.Sink{URL: "https://ann:classified@example.com"})),
		second(s.PutSink(ann, client.Sink{URL: "https://example.com:classified"})),
		second(s.PutSink(ann, client.Sink{URL: "https://example.com", Secret: "classified"})))
	equal(t, strings.Count(failures.Error(), "\n")+1, 7)

	state := func() []any {
		login, _ := s.Secret(ann.Org.ID, "login")
		return []any{s.Orgs(), s.Plans(s.admin), s.Tokens(ann), s.Secrets(ann), login, s.history(s.admin)}
	}
	before := state()
	shown := map[string][]byte{"errors": []byte(failures.Error()), "listings": encode([]any{s.Tokens(ann), s.Secrets(ann), s.history(s.admin)})}
	for _, path := range must(filepath.Glob(filepath.Join(s.folder, "*"))) {
		shown[filepath.Base(path)] = must(os.ReadFile(path))
	}
	if !bytes.Contains(shown["weir.db-wal"], []byte("bearer")) {
		t.Error("the files that were searched do not hold the records")
	}
	for where, text := range shown {
		for _, hidden := range []string{"classified", annText, bobText, adminToken} {
			if bytes.Contains(text, []byte(hidden)) {
				t.Errorf("%s holds %s", where, hidden)
			}
		}
	}

	s.reopen()
	equal(t, state(), before)
	equal(t, must(s.Authenticate(annText, "")).Name, "ann")
	s.refused(second(s.Authenticate(bobText, "")), 401, "revoked")
}

func TestOnlyChangesAreLogged(t *testing.T) {
	s := newSite(t)
	var outcomes []client.Outcome
	for _, texts := range [][3]string{
		{"outputSize: 1MB", "egress: [10.0.0.1, 10.0.0.2]", `{"a": 1, "b": 2}`},
		{`{"extends": "standard", "outputSize": "1024KiB"}`, "{weight: 1, egress: [10.0.0.2/32, 10.0.0.1]}", `{"b":2,"a":1}`},
		{"runs: null", "plan: p", `"other"`},
	} {
		outcomes = append(outcomes, s.plan("p", texts[0]).Outcome, s.org("o", texts[1]).Outcome,
			must(s.PutSecret(s.admin, "s", []byte(texts[2]))).Outcome, must(s.PutSink(s.admin, client.Sink{URL: "http://example.com/in"})).Outcome)
		s.reopen()
	}
	equal(t, fmt.Sprint(outcomes), "[created created created created unchanged unchanged unchanged unchanged changed changed changed unchanged]")
	ann, _ := s.member("o", "ann", Admin)
	check(s.Audit(ann, "trigger.disable", "nightly", "by hand"))
	const org = `{"plan":"standard","weight":1,"egress":["10.0.0.1/32","10.0.0.2/32"]}`
	want := []string{
		`admin plan.create p {"extends":"standard","outputSize":"1MiB"}`,
		`admin o org.create o ` + org,
		`admin default secret.create s`,
		`admin default sink.create default {"url":"http://example.com","tasks":false}`,
		`admin plan.change p {"extends":"standard","outputSize":"1MiB"} {"extends":"standard","runs":null}`,
		`admin o org.change o ` + org + ` {"plan":"p","weight":1}`,
		`admin default secret.change s`,
		`admin o token.create ann {"role":"admin"}`,
		`ann o trigger.disable nightly by hand`,
	}
	equal(t, s.history(s.admin), want)
	equal(t, s.history(ann), []string{want[1], want[5], want[7], want[8]})

	var sizes []int
	for cursor := new(""); cursor != nil; {
		page := must(s.Changes(s.admin, true, 3, *cursor))
		sizes, cursor = append(sizes, len(page.Items)), page.Next
	}
	equal(t, sizes, []int{3, 3, 3})
	s.refused(second(s.Changes(s.admin, true, 3, "soon")), 422, "cursor")
}

func TestWatchersFollowPlansThroughExtends(t *testing.T) {
	s := newSite(t)
	s.plan("base", "buffer: 1")
	s.plan("heir", "extends: base")
	s.plan("own", "{extends: base, buffer: 7}")
	var seen []string
	s.Watch(func(org *Org) {
		equal(t, s.OrgByID(org.ID), org)
		seen = append(seen, fmt.Sprint(org.Name, " ", org.Plan.Buffer, " ", org.Sink != nil))
	})
	s.org("a", "plan: base")
	s.org("b", "plan: heir")
	s.org("c", "plan: own")
	old := must(s.Org("b"))
	must(s.PutSink(must(s.Authenticate(adminToken, "b")), client.Sink{URL: "http://example.com"}))
	s.plan("base", "buffer: 2")
	s.org("b", "plan: own")
	s.org("b", "plan: own")
	equal(t, seen, []string{"a 1 false", "b 1 false", "c 7 false", "b 1 true", "a 2 false", "b 2 true", "b 7 true"})
	equal(t, old.Plan.Buffer, 1)
}

func TestWatchersSeeConcurrentChangesInOrder(t *testing.T) {
	s := newSite(t)
	_, text := s.member("default", "ann", Viewer)
	var seen []string
	s.Watch(func(org *Org) { seen = append(seen, string(encode(org.spec()))) })
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() { s.org("default", fmt.Sprint("weight: ", i+2)) })
		group.Go(func() { s.Plans(must(s.Authenticate(text, ""))) })
	}
	group.Wait()
	equal(t, len(seen), 20)
	if !slices.EqualFunc(s.history(s.admin)[1:], seen, strings.HasSuffix) {
		t.Errorf("watched %v, but logged %v", seen, s.history(s.admin))
	}
}

func TestPlansStayWhole(t *testing.T) {
	s := newSite(t)
	s.plan("a", "")
	s.plan("b", "extends: a")
	s.org("acme", "plan: b")
	before := s.history(s.admin)
	put := func(name, text string) error { return second(s.PutPlan(s.admin, name, []byte(text))) }
	s.refused(put("a", "extends: b"), 422, "a extends b extends a")
	s.refused(put("c", "extends: c"), 422, "circle")
	s.refused(put("c", "extends: piad"), 422, `did you mean "paid"?`)
	s.refused(put("c", "rnus: 1/1s"), 422, `did you mean "runs"?`)
	s.refused(put("paid", "runs: null"), 422, "built in")
	s.refused(second(s.PutOrg(s.admin, "acme", []byte("plan: c"))), 422, `no plan "c"`)
	s.refused(second(s.PutOrg(s.admin, "a b", nil)), 422, "cannot name an org")
	s.refused(s.DeletePlan(s.admin, "a"), 409, "the plan b extends a")
	s.refused(s.DeletePlan(s.admin, "b"), 409, "the org acme")
	s.refused(s.DeletePlan(s.admin, "trial"), 409, "built in")
	s.refused(s.DeletePlan(s.admin, "c"), 404, "no plan")
	equal(t, s.history(s.admin), before)

	s.org("acme", "")
	check(s.DeletePlan(s.admin, "b"))
	s.refused(second(s.Plan(s.admin, "b")), 404, "no plan")
	s.reopen()
	s.refused(second(s.Plan(s.admin, "b")), 404, "no plan")
}

func TestADeletedOrgLeavesNothingToItsNamesake(t *testing.T) {
	s := newSite(t)
	s.plan("p", "")
	s.org("acme", "plan: p")
	ann, text := s.member("acme", "ann", Admin)
	must(s.PutSecret(ann, "key", []byte(`"value"`)))
	check(s.DeleteOrg(s.admin, "acme"))
	check(s.DeletePlan(s.admin, "p"))
	s.org("acme", "")
	for range 2 {
		heir := must(s.Authenticate(adminToken, "acme"))
		_, kept := s.Secret(ann.Org.ID, "key")
		equal(t, []any{heir.Org.ID, kept, len(s.Secrets(heir)), len(s.Tokens(heir)), len(s.Orgs())}, []any{ann.Org.ID + 1, false, 0, 0, 2})
		s.refused(second(s.Authenticate(text, "")), 401, "revoked")
		s.refused(second(s.PutSecret(ann, "late", []byte("1"))), 404, "no org")
		s.reopen()
	}

	var ops store.Ops
	ops.InsertWorkflow(&store.Workflow{ID: 1, Org: must(s.Org("acme")).ID, Source: []byte("{}")})
	check(s.store.Commit(&ops))
	s.refused(s.DeleteOrg(s.admin, "acme"), 409, "has workflows")
	s.refused(s.DeleteOrg(s.admin, "default"), 409, "cannot be deleted")
	s.refused(s.DeleteOrg(s.admin, "none"), 404, "no org")
}

func TestAFailedCommitChangesNothing(t *testing.T) {
	s := newSite(t)
	s.Watch(func(org *Org) { t.Errorf("%s was announced", org.Name) })
	check(s.store.Close())
	if second(s.PutOrg(s.admin, "acme", nil)) == nil || second(s.PutPlan(s.admin, "p", nil)) == nil || second(s.PutSecret(s.admin, "s", []byte("1"))) == nil {
		t.Error("a change was acknowledged")
	}
	equal(t, []int{len(s.Orgs()), len(s.Plans(s.admin)), len(s.Secrets(s.admin))}, []int{1, 3, 0})
}

func open(st *store.Store, key byte, token string) (*Directory, error) {
	return Open(st, must(cluster.Join(st, cluster.Options{})), keyed(key), token)
}
