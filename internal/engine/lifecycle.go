package engine

import (
	"crypto/rand"
	"time"

	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/value"
)

// maxAnnounced is the longest output that a lifecycle event carries.
const maxAnnounced = 256 << 10

// announce queues one of the standard's workflow events for the org's sink, in
// the commit that makes it true.
func (r *run) announce(what string, at time.Time, outcome *interp.Outcome) {
	sink := r.tenant.org.Load().Sink
	if sink == nil || r.workflow == nil || r.row.Source == detachedSource && r.row.Parent != 0 {
		return
	}
	def := r.workflow.Def
	data := map[string]any{"name": r.qualifiedName()}
	switch what {
	case "started":
		data["definition"] = map[string]any{"namespace": def.Namespace, "name": def.Name, "version": def.Version}
	case "suspended", "resumed":
		r.announceOpenTasks(what, at)
	}
	r.publish("workflow", what, what, at, data, outcome)
}

func (r *run) announceOpenTasks(what string, at time.Time) {
	outline, _ := r.shelf.outline() // the run has been decoded from it
	for _, task := range outline.Open {
		r.publishTask(what, task.Path, at, nil)
	}
}

// announceTask does the same for an attempt that has started or ended.
func (r *run) announceTask(entry *interp.Entry) {
	if r.tenant.org.Load().Sink == nil {
		return
	}
	listens := r.workflow.Def.Tasks[entry.Path].Kind == "listen"
	switch entry.Status {
	case interp.Running:
		at, first := entry.StartedAt(), "created"
		if entry.Retried > 0 {
			first = "retried"
		}
		r.publishTask(first, entry.Path, at, nil)
		r.publishTask("started", entry.Path, at, nil)
		if listens {
			r.publish("workflow", "correlation-started", "started", at, map[string]any{"name": r.qualifiedName()}, nil)
		}
	case interp.Completed, interp.Faulted, interp.Cancelled:
		if listens && entry.Status == interp.Completed {
			r.publish("workflow", "correlation-completed", "completed", entry.EndedAt(), map[string]any{"name": r.qualifiedName()}, nil)
		}
		r.publishTask(entry.Status.String(), entry.Path, entry.EndedAt(), &interp.Outcome{Output: entry.Output, Fault: entry.Fault})
	}
}

func (r *run) publishTask(what, path string, at time.Time, outcome *interp.Outcome) {
	if sink := r.tenant.org.Load().Sink; sink != nil && sink.Tasks {
		r.publish("task", what, what, at, map[string]any{"workflow": r.qualifiedName(), "task": path}, outcome)
	}
}

func (r *run) qualifiedName() string {
	return r.workflow.Def.Name + "-" + r.ID() + "." + r.workflow.Def.Namespace
}

func (r *run) publish(subject, what, timeField string, at time.Time, data map[string]any, outcome *interp.Outcome) {
	stamp := at.UTC().Format("2006-01-02T15:04:05.000000Z")
	data[timeField+"At"] = stamp
	switch {
	case outcome == nil:
	case outcome.Fault != nil:
		data["error"] = outcome.Fault.Value()
	case outcome.Output != nil && outcome.Output.Length() <= maxAnnounced:
		data["output"] = outcome.Output.Value()
	}
	event := map[string]any{
		"specversion": "1.0", "id": rand.Text(), "time": stamp, "type": "io.serverlessworkflow." + subject + "." + what + ".v1",
		"source": "/" + r.workflow.Name + "/" + r.workflow.Version, "subject": r.ID(), "datacontenttype": "application/json", "data": data,
	}
	text, err := value.Of(event).JSON(value.MaxSize)
	if err != nil { // the output was at the limit of nesting before it was wrapped
		delete(data, "output")
		text = value.Of(event).Encoded()
	}
	c := r.change()
	c.ops.PostOutgoing(r.tenant.id, r.shelf.seal(r.shelf.mask().JSON(text)))
	c.outbox = true
}
