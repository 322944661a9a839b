package directory

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/store/storetest"
)

// joinTwo opens two directories on an empty database at once. Quiet members hint, but never poll.
func joinTwo(t *testing.T, db *storetest.Database) (a, b *site) {
	a, b = &site{t: t}, &site{t: t}
	var boots sync.WaitGroup
	for _, s := range []*site{a, b} {
		st := db.Open()
		member := must(cluster.Join(st, cluster.Options{Quiet: true}))
		t.Cleanup(func() { check(errors.Join(member.Leave(), st.Close())) })
		boots.Go(func() {
			s.Directory = must(Open(st, member, keyed(1), adminToken))
			s.admin = must(s.Authenticate(adminToken, ""))
		})
	}
	boots.Wait()
	return a, b
}

func inPair(t *testing.T, test func(t *testing.T, db *storetest.Database, a, b *site)) {
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) {
		a, b := joinTwo(t, db)
		test(t, db, a, b)
	})
}

func TestAChangeReachesTheOtherNodeAndTouchesNothingElse(t *testing.T) {
	inPair(t, func(t *testing.T, _ *storetest.Database, a, b *site) {
		a.plan("gold", `{"buffer": 5}`)
		a.org("acme", `{"plan": "gold"}`)
		a.org("other", "{}")
		ann, token := a.member("acme", "ann", Admin)
		var seen []string
		synctest.Wait()
		b.Watch(func(org *Org) { seen = append(seen, org.Name) })
		step := func(want ...string) {
			t.Helper()
			synctest.Wait()
			equal(t, seen, want)
			seen = nil
		}
		acme := must(b.Org("acme"))

		must(a.PutSecret(ann, "key", []byte(`"text"`)))
		a.plan("silver", `{"buffer": 6}`)
		step()
		secret, _ := b.Secret(acme.ID, "key")
		equal(t, []any{secret, b.OrgByID(acme.ID) == acme}, []any{"text", true})

		must(a.PutLimit(ann, "crm", []byte(`{"concurrency": 2}`)))
		step("acme")
		must(a.PauseLimit(ann, "crm", new("k"), true))
		step("acme")
		equal(t, []any{b.OrgByID(acme.ID).Limits["crm"].PausedKeys, b.OrgByID(acme.ID).Plan == acme.Plan}, []any{[]string{"k"}, true})
		a.plan("gold", `{"buffer": 7}`)
		step("acme")
		equal(t, b.Orgs(), a.Orgs())

		check(a.RevokeToken(ann, "ann"))
		step()
		b.refused(second(b.Authenticate(token, "")), 401, "revoked")
		check(a.DeleteOrg(a.admin, "acme"))
		check(a.DeletePlan(a.admin, "gold"))
		a.org("acme", "{}")
		synctest.Wait()
		equal(t, []any{b.Orgs(), b.Plans(b.admin)}, []any{a.Orgs(), a.Plans(a.admin)})
		_, kept := b.Secret(acme.ID, "key")
		equal(t, kept, false)
	})
}

func TestWhatIsNotFoundIsLookedForInTheStore(t *testing.T) {
	inPair(t, func(t *testing.T, db *storetest.Database, a, b *site) {
		// Taking a change's revision away for a moment makes the other node miss its hint.
		unheard := func(change func()) {
			b.changing.Lock()
			change()
			db.Exec(`UPDATE revisions SET topic = 'hidden'`)
			b.changing.Unlock()
			synctest.Wait()
			db.Exec(`UPDATE revisions SET topic = 'directory'`)
		}
		unheard(func() { a.org("one", "{}") })
		equal(t, len(b.Orgs()), 1)
		equal(t, b.OrgByID(2).Name, "one")
		unheard(func() { a.org("two", "{}") })
		equal(t, must(b.Org("two")).ID, 3)
		var token string
		unheard(func() { _, token = a.member("two", "ann", Viewer) })
		equal(t, must(b.Authenticate(token, "")).Name, "ann")
		unheard(func() { a.org("three", "{}") })
		equal(t, b.org("three", "{}").Outcome, client.Unchanged)
	})
}

func TestChangesOnTwoNodesAtOnceAreExact(t *testing.T) {
	a, b := joinTwo(t, storetest.Postgres(t))
	const orgs = 15
	var changes sync.WaitGroup
	var created, tokens atomic.Int64
	for i := range orgs {
		for _, s := range []*site{a, b} {
			changes.Go(func() {
				if s.org(fmt.Sprint("org", i), "{}").Outcome == client.Created {
					created.Add(1)
				}
				if _, err := s.CreateToken(s.admin, client.TokenSpec{Name: fmt.Sprint("t", i), Role: "viewer"}); err == nil {
					tokens.Add(1)
				} else {
					s.refused(err, 409, "already has a token")
				}
			})
		}
	}
	changes.Wait()
	check(errors.Join(a.Refresh(), b.Refresh()))
	equal(t, []int64{created.Load(), tokens.Load(), b.Orgs()[orgs].ID}, []int64{orgs, orgs, orgs + 1})
	equal(t, []any{b.Orgs(), b.Tokens(b.admin)}, []any{a.Orgs(), a.Tokens(a.admin)})
}
