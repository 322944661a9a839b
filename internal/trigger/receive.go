package trigger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cloudevent"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

const maxDeliveryID = 255

// Receive takes a webhook. It calls body once at most, and not for a request whose headers give it away.
func (ts *Triggers) Receive(ctx context.Context, orgName, name string, r *http.Request, body func() ([]byte, error)) (*client.Delivery, error) {
	body = sync.OnceValues(body)
	for {
		var t *trigger
		org, err := ts.engine.Directory.Org(orgName)
		if err == nil {
			t, err = mirror.Find(ts.edits, func() (*trigger, error) { return ts.lookUp(org, hookKind+":"+name) })
		}
		if errors.Is(err, store.ErrUnavailable) {
			return nil, err
		} else if err != nil { // one answer, so that nobody learns which orgs exist
			return nil, problem.NotFound("there is no such hook; the path is /v1/hooks/ORG/NAME, as `weir hooks` lists it")
		}
		delivery, err := ts.receive(ctx, org, t, r, body)
		// Another node may just have given it a new key, or enabled it.
		refused := hasStatus(err, http.StatusUnauthorized) || hasStatus(err, http.StatusConflict)
		if errors.Is(err, errRetired) || refused && ts.edits.Recheck() == nil && !ts.board(org.ID).has(t) {
			continue // it was edited meanwhile, so the new settings decide
		} else if err != nil {
			ts.fail(t, fmt.Errorf("a delivery was refused: %w", err))
		}
		return delivery, err
	}
}

func (ts *Triggers) receive(ctx context.Context, org *directory.Org, t *trigger, r *http.Request, body func() ([]byte, error)) (*client.Delivery, error) {
	key, err := ts.key(t)
	if err != nil {
		return nil, problem.Later(http.StatusServiceUnavailable, time.Minute,
			"the hook's secret is missing or is not a key; `weir hooks get %s` names it, and `weir secrets set` sets it", t.name)
	}
	ping := r.Header.Get("X-GitHub-Event") == "ping" && t.hook.Verify != client.VerifyStandard // there, an added header must not swallow a signed delivery
	id, badID := deliveryID(t, r.Header)
	// A signature takes the body, which a throttled node should not have to read.
	signed := func() ([]byte, error) {
		if err := ts.admits(org, t, id, r.Header); err != nil && !ping {
			return nil, err
		}
		return body()
	}
	if err := verifiers[t.hook.Verify](key, r, signed); err != nil {
		if _, unread := errors.AsType[*client.Problem](err); !unread {
			err = problem.New(http.StatusUnauthorized, "%v", err)
		}
		return nil, err
	}
	if !t.enabled() {
		return nil, problem.Conflict("the hook is disabled; `weir triggers enable %s` turns it on", t.row.ID)
	}
	if ping {
		return &client.Delivery{Delivery: client.Inline, Runs: []string{}}, nil
	}
	if err := cmp.Or(badID, ts.admits(org, t, id, r.Header)); err != nil {
		return nil, err
	}
	payload, err := readPayload(t, body)
	if err != nil {
		return nil, err
	}
	if t.hook.Workflow != "" {
		return ts.startFromHook(ctx, org, t, id, engine.Start{Input: payload, Source: t.row.ID, Trace: effect.TraceOf(r.Header)})
	}
	event := hookEvent(t, id, r.Header)
	event["data"] = payload.Value()
	if err := cloudevent.CheckIdentity(event); err != nil {
		return nil, problem.New(http.StatusBadRequest, "the payload does not make an event: %v", err)
	}
	return (&publication{Triggers: ts, org: org, hook: t}).deliver(ctx, []map[string]any{event}, effect.TraceOf(r.Header))
}

// hookEvent lacks only the data.
func hookEvent(t *trigger, id string, header http.Header) map[string]any {
	event := map[string]any{
		"specversion": "1.0", "id": cmp.Or(id, rand.Text()), "source": t.row.ID, "type": t.hook.EventType,
		"time": time.Now().UTC().Format(time.RFC3339Nano), "datacontenttype": "application/json",
	}
	if subject := header.Get("X-GitHub-Event"); subject != "" && utf8.ValidString(subject) {
		event["subject"] = subject
	}
	return event
}

// admits refuses for the system throttle before the payload costs anything. A repeat starts nothing.
func (ts *Triggers) admits(org *directory.Org, t *trigger, id string, header http.Header) error {
	if t.hook.Workflow == "" {
		return ts.AdmitsEvent(org, hookEvent(t, id, header))
	}
	refusal := ts.engine.Admits(org)
	if refusal != nil && id != "" {
		if _, err := ts.engine.Store.Delivery(org.ID, t.name, id, time.Now().Add(-duplicateWindow).UnixMicro()); err == nil {
			return nil
		}
	}
	return refusal
}

// deliveryID prefers the header that the hook's kind of sender sets. Standard
// Webhooks signs its own, so no added header makes a replay new.
func deliveryID(t *trigger, header http.Header) (string, error) {
	id := cmp.Or(header.Get("Webhook-Id"), header.Get("X-GitHub-Delivery"), header.Get("Idempotency-Key"))
	if t.hook.Verify == client.VerifyGitHub {
		id = cmp.Or(header.Get("X-GitHub-Delivery"), id)
	}
	if len(id) > maxDeliveryID || !utf8.ValidString(id) {
		return "", problem.New(http.StatusBadRequest, "a delivery's id must be text of at most %d bytes", maxDeliveryID)
	}
	return id, nil
}

func readPayload(t *trigger, body func() ([]byte, error)) (*value.Doc, error) {
	text, err := body()
	if err != nil {
		return nil, err
	}
	// GitHub sends a form unless it is told otherwise.
	if t.hook.Verify == client.VerifyGitHub && bytes.HasPrefix(text, []byte("payload=")) {
		if form, err := url.ParseQuery(string(text)); err == nil {
			text = []byte(form.Get("payload"))
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return value.Of(map[string]any{}), nil
	}
	payload, err := cloudevent.ParseJSON(text)
	if err != nil {
		return nil, problem.New(http.StatusBadRequest, "the payload must be JSON: %v", err)
	}
	return payload, nil
}

func (ts *Triggers) startFromHook(ctx context.Context, org *directory.Org, t *trigger, id string, start engine.Start) (*client.Delivery, error) {
	passage := ts.engine.Pass(org)
	defer passage.End()
	var runs []int64
	var first int64
	err := again(func() (err error) {
		runs, first, err = ts.startOnce(t, passage, id, start)
		return err
	})
	if err != nil {
		return nil, err
	}
	delivery := ts.advance(ctx, passage, runs)
	delivery.DuplicateOf = ts.engine.Name(first)
	return delivery, nil
}

// startOnce starts a run, or returns the one that the delivery started the first time.
func (ts *Triggers) startOnce(t *trigger, passage *engine.Passage, id string, start engine.Start) (runs []int64, first int64, err error) {
	org, now := t.row.Org, time.Now()
	remember := passage.Record
	if since := now.Add(-duplicateWindow).UnixMicro(); id != "" {
		defer ts.claims.take(claim{org, t.row.ID, id})()
		if first, err := ts.engine.Store.Delivery(org, t.name, id, since); !errors.Is(err, store.ErrNotFound) {
			return nil, first, err
		}
		remember = func(r engine.Receipt, ops *store.Ops) {
			if passage.Record(r, ops); ts.shared() {
				ops.RequireNoDelivery(org, t.name, id, since)
			}
			ops.PutDelivery(org, t.name, id, r.Runs[0], now.UnixMicro(), since)
		}
	}
	if start.Workflow, err = ts.engine.Catalog.Find(org, t.hook.Workflow, ""); err == nil {
		runs, err = ts.fire(t, []engine.Start{start}, 0, remember)
	}
	return runs, 0, err
}
