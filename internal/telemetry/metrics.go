package telemetry

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
)

// maxOrgs is how many orgs get a label of their own.
const maxOrgs = 50

// Metrics answers Prometheus. It reads the engine's own figures when it is asked, and costs nothing in between.
type Metrics struct {
	engine *engine.Engine
	tracer *Tracer
	orgs   *roster
	rules  sync.Map // a *roster for each ruleKind
}

// NewMetrics returns the metrics of a node. The tracer may be nil.
func NewMetrics(e *engine.Engine, tracer *Tracer) *Metrics {
	m := &Metrics{engine: e, tracer: tracer, orgs: newRoster(maxOrgs)}
	m.orgs.admits(directory.DefaultOrg, true)
	return m
}

// Serve answers with one org's metrics or, for nil, with those of all and of the process.
func (m *Metrics) Serve(w http.ResponseWriter, r *http.Request, only *directory.Org) {
	top, registry := row{sheet: new(sheet)}, prometheus.NewRegistry()
	groups, node := m.read(only)
	for name, g := range groups {
		row := top.by("org", name)
		if writeOrg(row, &g.OrgFigures); g.org != nil {
			writePlan(row, g.org.Plan)
			m.writeLimits(row, g.org)
			m.writeConcurrency(row, g.org)
			m.writeSink(row, g.org)
		}
	}
	writeControls(top, &node)
	if only == nil {
		writeNode(top, &node)
		writeSpans(top, m.tracer)
		prometheus.WrapRegistererWithPrefix(prefix, registry).MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	registry.MustRegister(top.sheet)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

// writeSink leaves the series out if the store fails, which other series report.
func (m *Metrics) writeSink(r row, org *directory.Org) {
	if org.Sink == nil {
		return
	}
	if backlog, err := m.engine.Store.CountOutgoing(org.ID); err == nil {
		r.gauge("sink_backlog_events", "Lifecycle events that the org's sink has yet to take.", backlog)
	}
}

// A group is the orgs under one label. The others have no org.
type group struct {
	org *directory.Org
	engine.OrgFigures
}

func (m *Metrics) read(only *directory.Org) (map[string]*group, engine.NodeFigures) {
	groups := map[string]*group{}
	_, node := m.engine.ReadFigures(only, func(org *directory.Org, f *engine.OrgFigures) {
		name := org.Name
		if active := isActive(f); only == nil && !m.orgs.admits(name, active) {
			if !active {
				return
			}
			name, org = others, nil
		}
		g := groups[name]
		if g == nil {
			g = &group{org: org}
			groups[name] = g
		} else if org != nil && org.ID > g.org.ID { // the name was that of a deleted org
			g.org = org
		}
		g.Add(f)
	})
	return groups, node
}

func isActive(f *engine.OrgFigures) bool {
	done := f.Accepted + f.Started + f.Completed + f.Faulted + f.Cancelled + f.TaskStarts + f.Delivery.Inline.EventsLoaded + f.Delivery.Deferred.EventsLoaded
	return done+f.Backlog+f.Deferred+f.LiveRuns > 0 || f.Refused != nil
}
