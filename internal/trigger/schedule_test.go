package trigger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

const (
	everyMinute = "schedule: {every: PT1M}\n" + echo
	cronMinute  = "schedule: {cron: '* * * * *'}\n" + echo
)

// ticks lists when a workflow's runs were made, each with its major version.
func (r *rig) ticks(name string) []string {
	return each(r.runs(name), func(run client.Run) string { return run.CreatedAt.UTC().Format("04:05") + " v" + run.Version[:1] })
}

func TestTicksMissedWhileDownFireOnce(t *testing.T) {
	for kind, body := range map[string]string{"every": everyMinute, "cron": cronMinute} {
		inRig(t, func(r *rig) {
			r.apply("w", 1, body)
			pass(time.Minute)
			r.crash(0)
			r.crash(10*time.Minute + 30*time.Second)
			r.crash(0)
			pass(time.Minute)
			r.equal(r.ticks("w"), []string{"01:00 v1", "11:30 v1", "12:00 v1"})
			trigger, last := must(r.Trigger(ctx, kind+":t:w")), r.runs("w")[2]
			r.equal([]string{trigger.NextAt.Format("04:05"), trigger.LastRun, trigger.ID}, []string{"13:00", last.ID, last.Source})
		})
	}
}

func TestDaylightSavingFiresOnce(t *testing.T) {
	for _, c := range []struct{ cron, day, fires, next string }{ // in UTC
		{"30 2 * * *", "2000-04-02", "07:00", "04-03 06:30"},
		{"30 1 * * *", "2000-10-29", "05:30", "10-30 06:30"},
	} {
		inRig(t, func(r *rig) {
			r.crash(time.Until(must(time.Parse(time.DateOnly, c.day))) + 5*time.Hour)
			_, _, err := r.node.Catalog.Apply(r.caller("").Org, fmt.Appendf(nil,
				"document: {dsl: 1.0.0, namespace: t, name: w, version: 1.0.0, metadata: {weir: {timezone: America/New_York}}}\nschedule: {cron: '%s'}\n%s", c.cron, echo))
			check(err)
			pass(70 * time.Minute)
			r.crash(0) // in autumn, between the two half past ones
			pass(90 * time.Minute)
			r.equal(each(r.runs("w"), func(run client.Run) string { return run.CreatedAt.UTC().Format("15:04") }), []string{c.fires})
			r.equal(must(r.Trigger(ctx, "cron:t:w")).NextAt.UTC().Format("01-02 15:04"), c.next)
		})
	}
}

// At an offset of 0 the edit and the tick really race.
func TestEditsAroundATickLeaveNoStrayRun(t *testing.T) {
	edits := map[string]func(*rig){
		"disable":    func(r *rig) { must(r.DisableTrigger(ctx, "cron:t:w")) },
		"delete":     func(r *rig) { check(r.DeleteTrigger(ctx, "cron:t:w")) },
		"unschedule": func(r *rig) { r.apply("w", 2, echo) },
		"reschedule": func(r *rig) { r.apply("w", 2, "schedule: {cron: '0 9 * * *'}\n"+echo) },
	}
	for _, offset := range []time.Duration{-time.Microsecond, 0, 0, 0, time.Microsecond} {
		for name, edit := range edits {
			inEmbeddedRig(t, func(r *rig) {
				r.apply("w", 1, cronMinute)
				time.Sleep(time.Minute + offset)
				edit(r)
				before := r.ticks("w")
				pass(2 * time.Minute)
				r.crash(2 * time.Minute)
				if r.equal(r.ticks("w"), before); len(before) > 1 || offset != 0 && (offset > 0) != (len(before) == 1) {
					r.t.Errorf("%s at %v: %v", name, offset, before)
				}
			})
		}
		for _, body := range []string{cronMinute, everyMinute} {
			inEmbeddedRig(t, func(r *rig) {
				r.apply("w", 1, body)
				time.Sleep(time.Minute + offset)
				r.apply("w", 2, body)
				pass(90 * time.Second)
				ticks := r.ticks("w")
				r.equal([]any{ticks[0][:5], ticks[1:]}, []any{"01:00", []string{"02:00 v2"}})
			})
		}
	}
}

func TestOnlyTheNewestVersionFires(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 3, "schedule: {every: PT2M}\n"+echo)
		r.apply("w", 2, cronMinute)
		pass(2 * time.Minute)
		r.crash(2 * time.Minute)
		r.equal(r.ticks("w"), []string{"02:00 v3", "04:00 v3"})
	})
}

func TestDisablingOutlastsAVersionAndDeletingDoesNot(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, everyMinute)
		must(r.DisableTrigger(ctx, "every:t:w"))
		r.apply("w", 2, everyMinute)
		pass(5*time.Minute + 10*time.Second)
		must(r.EnableTrigger(ctx, "every:t:w"))
		pass(time.Minute)
		check(r.DeleteTrigger(ctx, "every:t:w"))
		r.crash(5 * time.Minute)
		r.refused(second(r.EnableTrigger(ctx, "every:t:w")), 404, "no trigger")
		r.apply("w", 3, everyMinute)
		pass(time.Minute)
		r.equal(r.ticks("w"), []string{"06:10 v2", "12:10 v3"})
		changes := must(r.node.Directory.Changes(r.caller(""), false, 3, ""))
		r.equal(each(changes.Items, func(c client.Change) string { return c.Action }), []string{"trigger.delete", "trigger.enable", "trigger.disable"})
	})
}

func TestAfterCountsFromEachEnd(t *testing.T) {
	inRig(t, func(r *rig) {
		const body = "schedule: {after: PT1M}\ndo: [{w: {wait: PT30S}}]"
		r.apply("w", 1, body)
		pass(10 * time.Second)
		r.crash(0)
		r.apply("w", 2, body)
		pass(50 * time.Second)
		r.crash(0)
		pass(40 * time.Second)
		must(r.Cancel(ctx, r.runs("w")[1].ID))
		pass(70 * time.Second)
		r.equal(r.ticks("w"), []string{"00:00 v1", "01:30 v2", "02:40 v2"})
	})
}

func TestFullBufferHoldsTheTick(t *testing.T) {
	inRig(t, func(r *rig) {
		r.limit(true)
		r.apply("w", 1, everyMinute)
		pass(10*time.Minute + 10500*time.Millisecond)
		held := must(r.Trigger(ctx, "every:t:w"))
		r.contains(held.HeldBy, "buffer")
		r.equal(held.NextAt.Format("04:05"), "03:00")
		r.limit(false)
		pass(time.Minute)
		r.equal(r.ticks("w"), []string{"01:00 v1", "02:00 v1", "10:11 v1", "11:00 v1"})
		r.equal(must(r.Trigger(ctx, "every:t:w")).HeldBy, "")
	})
}

func TestTickAndNextTimeCommitTogether(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, everyMinute)
		mend := r.db.Refuse("UPDATE", "triggers", "true")
		pass(time.Minute + 5*time.Second)
		r.equal(r.ticks("w"), []string{})
		mend()
		pass(5 * time.Second)
		r.equal(len(r.runs("w")), 1)
	})
}

func TestBootHealsADefinitionStoredWithoutItsTrigger(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, cronMinute)
		mend := r.db.Refuse("INSERT", "triggers", "true")
		r.apply("w", 2, cronMinute)
		r.apply("new", 1, everyMinute)
		pass(90 * time.Second)
		r.stop()
		mend()
		r.boot()
		pass(0)
		r.equal([][]string{r.ticks("w"), r.ticks("new")}, [][]string{{"01:30 v2"}, {"01:30 v1"}})
	})
}

func TestUnscheduledNodeFiresOnlyOnEvents(t *testing.T) {
	inRig(t, func(r *rig) {
		r.unscheduled = true
		r.crash(0)
		r.apply("w", 1, "schedule: {every: PT1M, after: PT1M, cron: '* * * * *', on: {one: {with: {type: a}}}, read: data}\n"+echo)
		pass(time.Hour)
		r.send(event("1", "a", "1"))
		r.equal(r.inputs("w"), []string{"[1]"})
	})
}
