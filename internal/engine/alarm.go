package engine

import (
	"context"
	"time"
)

// An alarm is a timer that is cheap to set to the time that it already has.
type alarm struct {
	timer *time.Timer
	at    time.Time
}

// set has ring called at a time; a zero time stops the alarm. Ring must be the
// same function each time, and calls rang.
func (a *alarm) set(at time.Time, ring func()) {
	switch {
	case at.Equal(a.at):
	case at.IsZero():
		a.timer.Stop()
	case a.timer == nil:
		a.timer = time.AfterFunc(time.Until(at), ring)
	default:
		a.timer.Reset(time.Until(at))
	}
	a.at = at
}

func (a *alarm) rang() { a.at = time.Time{} }

// Stop stops the alarm.
func (a *alarm) Stop() { a.set(time.Time{}, nil) }

// sooner returns the earlier of two times, of which zero is never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func fromMicros(t int64) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(t)
}

// pause reports whether the node is still serving.
func (e *Engine) pause(length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-e.stopping:
		return false
	}
}

func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
