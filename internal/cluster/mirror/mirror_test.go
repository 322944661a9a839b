package mirror

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/store/storetest"
)

func TestAFloodOfMissesSharesFewReloads(t *testing.T) {
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) {
		st := db.Open()
		defer st.Close()
		member, err := cluster.Join(st, cluster.Options{Quiet: true})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = member.Leave() }() // the database goes anyway
		m, err := New(st, member, "things", nil)
		if err != nil {
			t.Fatal(err)
		}
		var flood sync.WaitGroup
		missing, end := errors.New("missing"), time.Now().Add(10*pace)
		for range 50 {
			flood.Go(func() {
				for time.Now().Before(end) {
					if _, err := Find(m, func() (int, error) { return 0, missing }); !errors.Is(err, missing) {
						t.Error(err)
					}
				}
			})
		}
		if flood.Wait(); m.begun.Load() < 10 || m.begun.Load() > 11 {
			t.Errorf("there were %d reloads in ten paces", m.begun.Load())
		}
	})
}
