package engine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
)

// The steward starts no tasks here, so the grant is used on another node.
func TestACallWhoseRecordWasLostStillCountsAfterTheStewardChanges(t *testing.T) {
	for name, lose := range map[string]func(worker *rig){
		"its commit failed": func(*rig) {},
		"its node died":     func(worker *rig) { worker.die() },
		"its node gave up its lease at once": func(worker *rig) {
			worker.Cluster.Lose(errors.New("cut off"))
			ended, cancel := context.WithCancel(context.Background())
			cancel()
			_ = worker.Close(ended) // it can store nothing
			must(0, errors.Join(worker.Cluster.Leave(), worker.Store.Close()))
			worker.boot()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, threeNodes, func(nodes []*rig) {
				nodes[0].SetTaskWorker(false)
				nodes[2].SetTaskWorker(false)
				home := nodes[2].home()
				home.limit("api", `{"rate": "1/1h"}`)
				home.define("call", "do: [{call: "+limited("api", get("/"))+"}]")
				synctest.Wait()
				mend := home.db.Refuse("INSERT", "grants", "NEW.quota = 'limits'")
				id := home.start("call", "")
				if calls := len(home.seen()); calls != 1 {
					t.Fatalf("%d calls were sent before their commit", calls)
				}
				time.Sleep(150 * time.Millisecond)
				synctest.Wait()
				mend()
				lose(nodes[1])
				time.Sleep(10 * time.Second)
				for _, r := range nodes {
					r.die()
				}
				time.Sleep(time.Hour)
				home.expect(id, client.Completed)
				if calls := home.callsTo("/"); len(calls) != 2 || busiest(calls, time.Hour) != 1 {
					t.Errorf("called at %v", calls)
				}
			})
		})
	}
}
