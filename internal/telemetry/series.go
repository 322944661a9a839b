package telemetry

import (
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/version"
)

// writeOrg follows the way of a run through the gates.
func writeOrg(r row, f *engine.OrgFigures) {
	for _, refusal := range engine.Refusals() {
		r.by("gate", refusal.Gate).by("reason", refusal.Reason).counter("refusals_total", "Requests that a gate turned away.", f.Refused[refusal])
	}
	for path, counts := range map[string]client.PathCounts{client.Inline: f.Delivery.Inline, client.Deferred: f.Delivery.Deferred} {
		r.by("path", path).counter("events_delivered_total", "Events, hook deliveries and answers that have reached their runs.", counts.EventsCompleted)
	}
	r.gauge("deferred_events", "Events that wait for the deliverer.", f.Deferred)
	r.measure("deferred_oldest_wait_seconds", "How long the oldest of those events has waited.", f.DeferredWait.Seconds())

	r.counter("runs_accepted_total", "Runs that were stored, children included.", f.Accepted)
	r.gauge("backlog_runs", "Runs that are accepted and have not started.", f.Backlog)
	r.measure("backlog_oldest_wait_seconds", "How long the oldest of those runs has waited.", f.BacklogWait.Seconds())
	for i, reason := range engine.Dismissals {
		r.by("reason", reason).counter("runs_dismissed_total", "Runs that a key or an expiry cancelled.", f.Dismissed[i])
	}
	r.counter("runs_started_total", "Runs that left the backlog and started.", f.Started)
	r.histogram("run_wait_seconds", "Time from a run's acceptance to its start.", &f.StartWait)

	r.by("waits_for", "task_worker").gauge("ready_tasks", "Tasks that could start, and wait for the node.", f.Ready)
	r.by("waits_for", "call_slot").gauge("ready_tasks", "Tasks that could start, and wait for the node.", f.AwaitingSlot)
	r.measure("ready_oldest_wait_seconds", "How long the oldest of those tasks has waited.", f.ReadyWait.Seconds())
	r.counter("task_starts_total", "Starts of the tasks that the task rate limit counts.", f.TaskStarts)
	for status, n := range f.Attempts {
		r.by("status", interp.Status(status).String()).counter("task_attempts_total", "Attempts that have ended, those of tasks that hold others included.", n)
	}
	r.gauge("calls_in_flight", "Calls, scripts and commands under way.", f.CallsInFlight)
	r.histogram("call_duration_seconds", "Time that a call, script or command took.", &f.CallTime)
	r.counter("calls_failed_total", "Calls, scripts and commands that ended in an error.", f.CallsFailed)

	for status, n := range map[string]int64{client.Completed: f.Completed, client.Faulted: f.Faulted, client.Cancelled: f.Cancelled} {
		r.by("status", status).counter("runs_ended_total", "Runs that have ended.", n)
	}
	r.histogram("run_duration_seconds", "Time from a run's start to its end.", &f.RunTime)
	r.gauge("live_runs", "Runs in memory.", f.LiveRuns)
	r.gauge("live_run_bytes", "Estimated memory of those runs.", f.LiveBytes)
}

// writePlan leaves out a limit that is off, so that a ratio to it is absent rather than infinite.
func writePlan(r row, p *plan.Plan) {
	if p.Buffer != plan.None {
		r.gauge("backlog_limit_runs", "The buffer limit of the org's plan.", int64(p.Buffer))
	}
	writeRate(r, "runs_limit_per_second", "The runs limit of the org's plan.", p.Runs)
}

func writeRate(r row, name, help string, rate flow.Rate) {
	if rate.Limit > 0 {
		r.measure(name, help, float64(rate.Limit)/rate.Period.Seconds())
	}
}

// writeControls writes what the node's status tells any org.
func writeControls(r row, n *engine.NodeFigures) {
	r.by("version", version.String()).gauge("build_info", "Always 1.", 1)
	for reason := range flow.Manual + 1 {
		r.by("reason", reason.String()).flag("throttle_engaged", "Whether the system throttle refuses new work for a reason.", slices.Contains(n.Throttle, reason))
	}
	for worker, active := range map[string]bool{"task": n.TaskWorker, "job": n.JobWorker} {
		r.by("worker", worker).flag("worker_active", "Whether the node starts tasks, and accepts runs.", active)
	}
	writeRate(r, "task_starts_limit_per_second", "The task rate limit.", n.TaskRate)
	r.gauge("task_threads", "Threads that start tasks.", int64(n.Threads))
	r.gauge("inline_deliveries", "Events that are being handled inside requests.", n.InlineInProgress)
	r.gauge("inline_deliveries_limit", "The delivery throttle.", n.DeliveryThrottle)
}

func writeNode(r row, n *engine.NodeFigures) {
	r.gauge("calls_in_flight_limit", "The setting max_calls_in_flight.", int64(n.MaxCalls))
	r.gauge("live_run_limit_bytes", "The setting max_live_run_memory.", n.MaxLiveBytes)
	r.gauge("load_tasks", "Work that only the node's own capacity holds up.", n.Vitals.Ready)
	r.gauge("load_limit_tasks", "The load above which the system throttle engages, once it has waited.", n.Thresholds.Queue)
	r.measure("load_oldest_wait_seconds", "How long the oldest of that work has waited.", n.Vitals.OldestWait.Seconds())
	r.gauge("memory_bytes", "Memory in use, as the system throttle reads it.", n.Vitals.Memory)
	r.gauge("memory_limit_bytes", "The memory above which the system throttle engages.", n.Thresholds.Memory)
	r.gauge("disk_free_bytes", "Free space for the data folder.", n.Vitals.FreeDisk)
	r.gauge("disk_free_minimum_bytes", "The free space below which the system throttle engages.", n.Thresholds.FreeDisk)
	r.histogram("commit_duration_seconds", "Time that a commit took, fsync included.", &n.Commits.Time)
	r.counter("commit_changes_total", "Changes that commits stored; a run's turn makes one.", n.Commits.Changes)
	r.counter("commit_writes_total", "Writes in those changes.", n.Commits.Writes)
	r.counter("commit_failed_changes_total", "Changes that the store refused.", n.Commits.Failed)
}

func writeSpans(r row, t *Tracer) {
	if t == nil {
		return
	}
	for outcome, n := range map[string]int64{"sent": t.sent.Load(), "failed": t.failed.Load(), "dropped": t.dropped.Load()} {
		r.by("outcome", outcome).counter("spans_total", "Spans that the collector took, did not take, or was too slow to be offered.", n)
	}
}
