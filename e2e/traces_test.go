package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store/storetest"
)

const (
	callersTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	callersSpan  = "00f067aa0ba902b7"
	caller       = "00-" + callersTrace + "-" + callersSpan + "-01"
)

// A collector receives OTLP at /v1/traces, and stands in for a traced service at every other path.
type collector struct {
	*httptest.Server
	t *testing.T

	mu      sync.Mutex
	spans   []*otlp.Span
	raw     strings.Builder
	headers map[string]http.Header // of the last request to each path
}

func newCollector(t *testing.T) *collector {
	c := &collector{t: t, headers: map[string]http.Header{}}
	c.Server = httptest.NewServer(c)
	t.Cleanup(c.Close)
	return c
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.headers[r.URL.Path] = r.Header; {
	case err != nil: // the node was killed
	case r.URL.Path == "/openapi.json":
		fmt.Fprintf(w, `{"openapi": "3.0.0", "servers": [{"url": %q}], "paths": {"/operation": {"get": {"operationId": "op"}}}}`, c.URL)
	case r.URL.Path == "/v1/traces":
		var data otlp.TracesData // an export request has the same encoding
		if err := proto.Unmarshal(body, &data); err != nil {
			c.t.Error(err)
		}
		c.raw.Write(body)
		for _, resource := range data.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				c.spans = append(c.spans, scope.Spans...)
			}
		}
	}
}

func (c *collector) user() *user {
	return newUser(c.t).with("OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL, "OTEL_BSP_SCHEDULE_DELAY=10")
}

func (c *collector) in(definition string) string {
	return strings.ReplaceAll(definition, "SERVICE", c.URL)
}

func (c *collector) named(name string) (spans []*otlp.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range c.spans {
		if span.Name == name {
			spans = append(spans, span)
		}
	}
	return spans
}

func (c *collector) await(name string, count int) []*otlp.Span {
	c.t.Helper()
	waitFor(c.t, fmt.Sprintf("%d spans named %s", count, name), func() bool { return len(c.named(name)) >= count })
	return c.named(name)
}

func (c *collector) header(path, name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.headers[path].Get(name)
}

func (c *collector) everything() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.raw.String()
}

// ancestry names a span and those above it, up to the id of the first that the collector lacks.
func (c *collector) ancestry(span *otlp.Span) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	byID := map[string]*otlp.Span{}
	for _, s := range c.spans {
		if byID[traceparent(s.TraceId, s.SpanId)] != nil {
			c.t.Errorf("the span %s came twice", s.Name)
		}
		byID[traceparent(s.TraceId, s.SpanId)] = s
	}
	line := span.Name
	for len(span.ParentSpanId) > 0 {
		parent := traceparent(span.TraceId, span.ParentSpanId)
		if span = byID[parent]; span == nil {
			return line + " < " + parent
		}
		line += " < " + span.Name
	}
	return line
}

func traceparent(trace, span []byte) string {
	return "00-" + hex.EncodeToString(trace) + "-" + hex.EncodeToString(span) + "-01"
}

func TestOneTraceFromTheCallerThroughChildrenCallsAndACrash(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	s := c.user().serve()
	s.apply("child", c.in(`
do:
  - inner: {call: http, with: {method: get, endpoint: SERVICE/inner}}`))
	s.apply("parent", c.in(`
do:
  - group:
      do:
        - before: {call: http, with: {method: get, endpoint: SERVICE/before}}
        - ask: {call: approval, with: {title: go on}}
        - own: {call: http, with: {method: get, endpoint: SERVICE/own, headers: {TraceParent: mine}}}
        - operation: {call: openapi, with: {document: {endpoint: SERVICE/openapi.json}, operationId: op}}
        - nest: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}`))
	id := decode[client.Run](t, s.answers(http.StatusAccepted, "POST /v1/workflows/test/parent/runs", "{}", "traceparent", caller, "tracestate", "vendor=1")).ID
	s.parked(id, "approval")
	before := c.await("before", 1)[0]
	s.crash()
	s.weir("approvals", "approve", s.approval().ID)
	s.output(id)
	run := c.await("test/parent", 1)[0]

	above := " < group < test/parent < " + caller
	for name, want := range map[string]string{"before": "before", "ask": "ask", "inner": "inner < test/child < nest"} {
		equal(t, "the ancestry", c.ancestry(c.await(name, 1)[0]), want+above)
	}
	for _, name := range []string{"before", "operation", "inner"} {
		span := c.await(name, 1)[0]
		equal(t, name+"'s traceparent", c.header("/"+name, "traceparent"), traceparent(span.TraceId, span.SpanId))
		equal(t, name+"'s tracestate", c.header("/"+name, "tracestate"), "vendor=1")
		equal(t, name+"'s kind", span.Kind, otlp.Span_SPAN_KIND_CLIENT)
	}
	equal(t, "the workflow's own header", c.header("/own", "traceparent")+c.header("/own", "tracestate"), "mine")
	stored := s.run(id)
	equal(t, "the run's span", []int64{int64(run.StartTimeUnixNano), int64(run.EndTimeUnixNano)}, []int64{stored.CreatedAt.UnixNano(), stored.EndedAt.UnixNano()})
	equal(t, "the task's start", int64(before.StartTimeUnixNano), s.tasks(id)[1].StartedAt.UnixNano())
}

func TestEventsHooksAndEmitsContinueTraces(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	s := c.user().serve()
	s.apply("first", `
schedule: {on: {one: {with: {type: first}}}}
do:
  - tell: {emit: {event: {with: {type: second}}}}`)
	s.apply("second", `
schedule: {on: {one: {with: {type: second}}}}
do:
  - heard: {set: {done: true}}`)
	other := strings.Replace(caller, "4bf9", "1111", 1)
	key := strings.TrimSpace(s.weir("hooks", "set", "in", "--workflow", "test/first"))
	event := `{"specversion": "1.0", "id": "%d", "source": "test", "type": "first"%s}`
	for i, way := range []struct {
		pattern, body, want string
		headers             []string
	}{
		{"POST /v1/events", fmt.Sprintf(event, 1, ""), " < " + caller, []string{"traceparent", caller, "Content-Type", client.EventType}},
		{"POST /v1/events", fmt.Sprintf(event, 2, `, "traceparent": "`+other+`"`), " < " + other, []string{"traceparent", caller, "Content-Type", client.EventType}},
		{"POST /v1/hooks/default/in", "{}", " < " + caller, []string{"traceparent", caller, "Authorization", "Bearer " + key}},
		{"POST /v1/workflows/test/first/runs?wait=30s", "{}", "", []string{"traceparent", "00-not-valid"}},
	} {
		s.answers(http.StatusOK, way.pattern, way.body, way.headers...)
		c.await("test/first", i+1)
		c.await("test/second", i+1)
		equal(t, way.pattern, c.ancestry(c.named("heard")[i]), "heard < test/second < tell < test/first"+way.want)
	}
}

func TestSpansShowAttemptsAndRetriesButNoData(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	s := c.user().with("OTEL_EXPORTER_OTLP_HEADERS=x-key=collectors-key,bad-collectors-key", "OTEL_SERVICE_NAME=flows").serve()
	must(s.api.PutSecret(s.ctx, "key", "private-secret"))(t)
	s.apply("fails", `
use: {secrets: [key]}
do:
  - keep: {set: {text: '${ .text }'}}
  - guard:
      try:
        - fail: {raise: {error: {type: '${ "https://example.com/" + .text }', status: 418, title: '${ $secrets.key }', detail: '${ .text }'}}}
      catch: {retry: {delay: {milliseconds: 1}, limit: {attempt: {count: 2}}}}`)
	id := decode[client.Run](t, s.answers(http.StatusOK, "POST /v1/workflows/test/fails/runs?wait=30s&source=private-source", `{"text": "private-input"}`)).ID
	c.await("test/fails", 1)
	attempts := c.named("fail")
	equal(t, "the spans of attempts", len(attempts), len(s.tasks(id))-2)
	for _, span := range attempts {
		equal(t, "the ancestry", c.ancestry(span), "fail < guard < test/fails")
		equal(t, "the status", span.Status.Code, otlp.Status_STATUS_CODE_ERROR)
	}
	must(s.api.Retry(s.ctx, id))(t)
	c.await("test/fails", 2)
	equal(t, "the ancestry after a retry", c.ancestry(c.named("fail")[len(attempts)]), "fail < guard < test/fails < test/fails")

	contains(t, c.everything(), id, "flows")
	equal(t, "the collector's header", c.header("/v1/traces", "x-key"), "collectors-key")
	if strings.Contains(c.everything(), "private") || strings.Contains(s.log(), "collectors-key") {
		t.Errorf("data or a credential got out:\n%q\n%s", c.everything(), s.log())
	}
}

func TestSpansNameTheLimitThatHeldThemButNotItsKey(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	s := c.user().serve()
	must(s.api.PutLimit(s.ctx, "cmdb", client.LimitSpec{Concurrency: 1}))(t)
	must(s.api.PauseLimit(s.ctx, "cmdb", client.LimitPause{}))(t)
	s.apply("held", c.in(`
do:
  - send: {metadata: {weir: {limits: [{name: cmdb, key: '${ .key }'}]}}, call: http, with: {method: get, endpoint: SERVICE/send}}`))
	s.start("held", `{"key": "private"}`)
	waitFor(t, "the task to be held", func() bool { return s.metrics()[`weir_limit_waiting_tasks{limit="cmdb",org="default"}`] == 1 })
	s.measures(map[string]float64{`weir_limit_paused{limit="cmdb",org="default"}`: 1})
	must(s.api.ResumeLimit(s.ctx, "cmdb", client.LimitPause{}))(t)
	contains(t, c.await("send", 1)[0].String(), "weir.held_by", "cmdb")
	if strings.Contains(c.everything(), "private") {
		t.Errorf("the key got out: %q", c.everything())
	}
}

func TestTracingObeysItsSwitchesAndTheSampler(t *testing.T) {
	t.Parallel()
	for _, setup := range []struct {
		env   string
		flags string // of the call's traceparent
		spans int
	}{
		{"OTEL_EXPORTER_OTLP_ENDPOINT=", "", 0},
		{"OTEL_SDK_DISABLED=true", "", 0},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "", 0},
		{"OTEL_TRACES_SAMPLER=always_off", "00", 0},
		{"OTEL_BSP_SCHEDULE_DELAY=600000", "01", 1}, // the command sends them before it ends
	} {
		c := newCollector(t)
		u := c.user().with(setup.env)
		u.weir("run", u.define("one", c.in("\ndo: [{send: {call: http, with: {method: get, endpoint: SERVICE/send}}}]")))
		header := c.header("/send", "traceparent")
		equal(t, setup.env+": flags", header[max(0, len(header)-2):], setup.flags)
		equal(t, setup.env+": spans", len(c.named("send")), setup.spans)
	}
}

func TestACollectorThatNeverAnswersHoldsUpNoRun(t *testing.T) {
	t.Parallel()
	d := newDownstream(t)
	s := newUser(t).with("WEIR_TRACING_ENDPOINT=" + d.URL + "/hold").serve()
	s.apply("loop", "\ndo: [{each: {for: {in: '${ [range(1000)] }'}, do: [{step: {set: {n: 1}}}]}}]")
	for range 22 { // more spans than the queues hold
		s.output(s.start("loop", "{}"))
	}
	d.await("/hold/v1/traces", 1)
	if lost := s.metrics()[`weir_spans_total{outcome="dropped"}`]; lost == 0 {
		t.Error("no span was dropped, so they are piling up")
	}
	s.stop()
}

func TestATraceAndItsCountsCrossNodes(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	shared := []string{"WEIR_DATABASE=" + storetest.Postgres(t).URL, "WEIR_ADMIN_TOKEN=the-token", "WEIR_SECRETS_KEY=" + strings.Repeat("A", 43) + "="}
	join := func(role string) *server {
		u := c.user().with(shared...)
		u.write("weir-data/admin.token", "the-token")
		return u.serve("--role", role)
	}
	front := join("front")
	must(front.api.PutLimit(front.ctx, "api", client.LimitSpec{Concurrency: 1}))(t)
	front.apply("one", c.in("\ndo: [{send: {metadata: {weir: {limits: [api]}}, call: http, with: {method: get, endpoint: SERVICE/send}}}]"))
	id := decode[client.Run](t, front.answers(http.StatusAccepted, "POST /v1/workflows/test/one/runs", "{}", "traceparent", caller)).ID
	worker := join("worker")
	front.output(id)
	c.await("test/one", 1)
	equal(t, "the ancestry", c.ancestry(c.await("send", 1)[0]), "send < test/one < "+caller)
	const accepted, started = `weir_runs_accepted_total{org="default"}`, `weir_runs_started_total{org="default"}`
	front.measures(map[string]float64{accepted: 1, started: 0})
	worker.measures(map[string]float64{accepted: 0, started: 1, `weir_run_duration_seconds_count{org="default"}`: 1})
}
