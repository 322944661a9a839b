package catalog_test

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store/storetest"
	"github.com/weir/weir/internal/vault"
)

type node struct {
	*catalog.Catalog
	directory *directory.Directory
	admin     directory.Caller
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func join(t *testing.T, db *storetest.Database) node {
	st := db.Open()
	member := must(cluster.Join(st, cluster.Options{Quiet: true}))
	t.Cleanup(func() { must(0, errors.Join(member.Leave(), st.Close())) })
	d := must(directory.Open(st, member, must(vault.New(make([]byte, vault.KeySize))), "admin"))
	return node{must(catalog.Open(st, member, d)), d, must(d.Authenticate("admin", ""))}
}

func (n node) apply(org *directory.Org, version int, value string) (*catalog.Workflow, bool, error) {
	return n.Apply(org, fmt.Appendf(nil, "document: {dsl: 1.0.0, namespace: t, name: w, version: %d.0.0}\ndo: [{s: {set: {v: %s}}}]", version, value))
}

func status(err error) int {
	if p, ok := errors.AsType[*client.Problem](err); ok {
		return p.Status
	}
	return must(0, err)
}

func TestConflictsAndTheCreatesLimitAreExactAcrossNodes(t *testing.T) {
	db := storetest.Postgres(t)
	a, b := join(t, db), join(t, db)
	must(a.directory.PutPlan(a.admin, "few", []byte(`{"creates": "6/1h"}`)))
	must(a.directory.PutOrg(a.admin, "default", []byte(`{"plan": "few"}`)))
	var mu sync.Mutex
	var applies sync.WaitGroup
	answers := map[int]int{}
	for version := range 10 {
		for i, n := range []node{a, b} {
			applies.Go(func() {
				_, _, err := n.apply(n.admin.Org, version, fmt.Sprint(i))
				mu.Lock()
				defer mu.Unlock()
				answers[status(err)]++
			})
		}
	}
	applies.Wait()
	if want := map[int]int{0: 6, 409: 6, 429: 8}; !reflect.DeepEqual(answers, want) {
		t.Errorf("got %v, want %v", answers, want)
	}
	for _, n := range []node{a, b, join(t, db)} {
		must(0, n.Refresh())
		if used, versions := n.Creates(n.directory.OrgByID(1)), n.Versions(1, "t/w"); used != 6 || len(versions) != 6 {
			t.Errorf("%d creates are used, for %d versions", used, len(versions))
		}
	}
}

func TestAVersionIsFoundOnAnotherNodeAtOnceAndAnnouncedOnce(t *testing.T) {
	db := storetest.Postgres(t)
	a, b := join(t, db), join(t, db)
	var announced []string
	b.Watch(func(w *catalog.Workflow) { announced = append(announced, b.directory.OrgByID(w.Org).Name) })
	for i, find := range []func(*catalog.Workflow) *catalog.Workflow{
		func(w *catalog.Workflow) *catalog.Workflow { return b.ByID(w.ID) },
		func(w *catalog.Workflow) *catalog.Workflow { return must(b.Find(w.Org, w.Name, w.Version)) },
		func(w *catalog.Workflow) *catalog.Workflow { return must(b.Named(w.Org, "w")) },
	} {
		name := fmt.Sprint("org", i)
		must(a.directory.PutOrg(a.admin, name, []byte("{}")))
		w, _, err := a.apply(must(a.directory.Org(name)), 1, "1")
		if found := find(must(w, err)); !reflect.DeepEqual(found.Workflow, w.Workflow) {
			t.Errorf("found %+v, want %+v", found.Workflow, w.Workflow)
		}
	}
	must(0, b.Refresh())
	if want := []string{"org0", "org1", "org2"}; !reflect.DeepEqual(announced, want) {
		t.Errorf("announced %v, want %v", announced, want)
	}
}
