package sink

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/vault"
)

const (
	// A round reads so many events, and sends them for so long before it deletes those that arrived.
	roundEvents = 64
	roundTime   = time.Second

	callTime     = 15 * time.Second
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 30 * time.Second
	// longestPause is the most of a Retry-After that is obeyed.
	longestPause = 10 * time.Minute
	trimEvery    = 5 * time.Second
)

type courier struct {
	*Couriers
	org     int64
	changed chan struct{} // the org's settings have
	trimmed time.Time
	// failures counts the rounds that have failed since one sent something.
	failures int
	revisits revisits

	// Guarded by the mutex of Couriers.
	out, woken  bool
	lastError   *client.Failure
	nextAttempt *client.Time
}

func (c *courier) run() {
	for backoff := firstBackoff; c.goOn(); {
		sent, retryAfter, err := c.round()
		if sent > 0 {
			backoff, c.failures = firstBackoff, 0
		}
		if sent > 0 || err != nil {
			c.Wake(c.org)
		}
		if err != nil && c.life.Err() == nil {
			if backoff == firstBackoff {
				c.engine.Log.Warn("A sink has not taken an event", "org", c.engine.Directory.OrgByID(c.org).Name, "error", err)
			}
			c.failures++
			c.backOff(err, max(backoff, min(retryAfter, longestPause)))
			backoff = min(2*backoff, lastBackoff)
		}
	}
}

// goOn reports whether there may be events, and otherwise sends the courier home.
func (c *courier) goOn() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out, c.woken, c.nextAttempt = c.woken && c.life.Err() == nil, false, nil
	return c.out
}

func (c *courier) failed(cause error, next time.Time) {
	c.share(cause, next)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastError, c.nextAttempt = &client.Failure{At: client.Time{Time: time.Now()}, Message: cause.Error()}, &client.Time{Time: next}
}

func (c *courier) backOff(cause error, pause time.Duration) {
	c.failed(cause, time.Now().Add(pause))
	for over := time.After(pause); ; {
		select {
		case <-time.After(trimEvery):
			_ = c.trim(c.bound) // the next round reports a failure
			continue
		case <-over:
		case <-c.changed:
			c.revisits.due = time.Time{}
		case <-c.life.Done():
		}
		return
	}
}

func (c *courier) round() (sent int, retryAfter time.Duration, err error) {
	began := time.Now()
	if c.engine.Directory.OrgByID(c.org).Sink == nil {
		return 0, 0, c.trim(Bound{})
	} else if began.Sub(c.trimmed) >= trimEvery {
		if c.trimmed, err = began, c.trim(c.bound); err != nil {
			return 0, 0, err
		}
	}
	select {
	case <-c.changed:
		c.revisits.due = time.Time{}
	default:
	}
	aside, err := c.revisit()
	if err != nil {
		return 0, 0, err
	}
	events, err := c.engine.Store.Outgoing(c.org, aside, roundEvents)
	for err == nil && sent < len(events) && (sent == 0 || time.Since(began) < roundTime) {
		org := c.engine.Directory.OrgByID(c.org)
		if org.Sink == nil {
			break
		}
		if retryAfter, err = c.send(org, events[sent]); err == nil {
			sent++
		} else if suspect := isRefusal(err) || isStumble(err) && (aside > 0 || c.failures >= patience); suspect && sent == 0 {
			sent, err = c.passOver(org, events, err)
			return sent, 0, err
		} else if suspect {
			err = nil // the next round begins with it
			break
		}
	}
	if sent > 0 {
		var ops store.Ops
		ops.DeleteOutgoing(c.org, aside, events[sent-1].ID)
		if unsaved := c.engine.Store.Commit(&ops); unsaved != nil {
			return 0, retryAfter, unsaved
		}
	}
	return sent, retryAfter, err
}

func (c *courier) send(org *directory.Org, outgoing store.Outgoing) (retryAfter time.Duration, err error) {
	if !c.engine.Cluster.Safe() {
		return 0, c.engine.Cluster.Err()
	}
	text, err := c.engine.Vault.Open(outgoing.Event)
	if err != nil {
		return 0, err
	}
	event, _ := value.Trusted(text).Value().(map[string]any)
	request := &effect.HTTP{Method: http.MethodPost, Header: http.Header{"Content-Type": {client.EventType}}, Body: event, Reply: effect.Reply{Output: effect.Raw}}
	if request.URL, err = url.Parse(org.Sink.URL); err != nil {
		return 0, errors.New("the sink's url is not valid")
	}
	if org.Sink.Secret != "" {
		secret, ok := c.engine.Directory.Secret(org.ID, org.Sink.Secret)
		if !ok {
			return 0, fmt.Errorf("the sink's secret %q is not set", org.Sink.Secret)
		}
		token, _ := value.Text(secret)
		request.Auth = &effect.Bearer{Token: token}
	}
	// A plan's limits are on what workflows send, and an event over one would stop all behind it.
	call := effect.Call{Request: request, Timed: true, Terms: engine.Terms(org)}
	call.InputSize, call.OutputSize = value.MaxSize, max(call.OutputSize, 1<<20)
	call.Key, _ = event["id"].(string)
	ctx, cancel := context.WithTimeout(c.life, callTime)
	defer cancel()
	result := c.engine.Act(ctx, call)
	switch {
	case result.Fault == nil:
		return 0, nil
	case ctx.Err() != nil:
		return 0, fmt.Errorf("%s did not answer within %v", request.URL.Host, callTime)
	}
	return result.RetryAfter, classify(result, errors.New(withoutCredentials(result, request.URL)))
}

// withoutCredentials also hides the URL's path and query, where many receivers put theirs.
func withoutCredentials(result effect.Result, to *url.URL) string {
	message := strings.ReplaceAll(result.Fault.Detail, to.Host+to.EscapedPath(), to.Host)
	secrets := vault.Texts(vault.Texts(result.Secrets, to.Path), to.RawQuery)
	return vault.NewMask(secrets).Text(message)
}
