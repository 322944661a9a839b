package interp

import (
	"encoding/binary"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/workflow"
)

// maxBackoff is where a growing delay stops, unless the first is longer still.
const maxBackoff = time.Hour

type tryState struct {
	// Retries counts against the policy; Tries also counts an operator's.
	Retries int `cbor:"1,keyasint,omitempty"`
	Tries   int `cbor:"2,keyasint,omitempty"`
	// AttemptEnd and RetryEnd are the policy's two time limits.
	AttemptEnd instant `cbor:"3,keyasint,omitempty"`
	RetryEnd   instant `cbor:"4,keyasint,omitempty"`
}

// attempt runs the try tasks, or the catch tasks once a fault has been caught.
func (r *Run) attempt(f *Frame, try *workflow.Try) error {
	if f.Try == nil {
		f.Try = new(tryState)
	}
	if f.Fault != nil {
		r.runList(f, try.Catch.Tasks, 0, f.input)
		return nil
	}
	if err := r.armAttempt(f, try.Catch.Retry); err != nil {
		return err
	}
	r.runList(f, try.Tasks, 0, f.input)
	return nil
}

func (r *Run) armAttempt(f *Frame, policy *workflow.Retry) (err error) {
	if policy == nil {
		return nil
	}
	if f.Try.Retries == 0 {
		if f.Try.RetryEnd, err = r.deadline(f, policy.TotalLimit); err != nil {
			return err
		}
	}
	f.Try.AttemptEnd, err = r.deadline(f, policy.AttemptLimit)
	return err
}

// A verdict is what a try makes of a fault.
type verdict struct {
	handled, retry bool
	delay          time.Duration
}

// judge decides what f does with a fault from its try tasks. It changes nothing.
func (r *Run) judge(f *Frame, catch *workflow.Catch, cause *fault.Fault, retryAfter time.Duration) (verdict, error) {
	if !matches(catch.Filter, cause) {
		return verdict{}, nil
	}
	env := r.at(f)
	r.scope.inside, r.scope.caught = true, cause
	if caught, err := holds(catch.When, catch.ExceptWhen, cause, env); err != nil || !caught {
		return verdict{}, err
	}
	policy := catch.Retry
	if policy == nil {
		return verdict{handled: true}, nil
	}
	retry, err := holds(policy.When, policy.ExceptWhen, cause, env)
	if err != nil {
		return verdict{}, err
	}
	if retry && (policy.Count < 0 || f.Try.Retries < policy.Count) {
		delay, err := r.delay(f, policy, env)
		if err != nil {
			return verdict{}, err
		}
		delay = max(delay, retryAfter)
		if f.Try.RetryEnd == 0 || r.now.add(delay) < f.Try.RetryEnd {
			return verdict{handled: true, retry: true, delay: delay}, nil
		}
	}
	return verdict{handled: len(catch.Tasks) > 0 || catch.Then != nil}, nil
}

func (r *Run) handle(f *Frame, v verdict, cause *fault.Fault) {
	f.Try.AttemptEnd = 0
	if !v.retry {
		f.Fault = cause
		r.schedule(f)
		return
	}
	f.Try.Retries++
	f.Try.Tries++
	if v.delay > 0 {
		f.Phase, f.WakeAt = parked, r.now.add(v.delay)
	} else {
		r.schedule(f)
	}
}

func matches(filter fault.Fault, f *fault.Fault) bool {
	return (filter.Type == "" || fault.SameType(filter.Type, f.Type)) &&
		(filter.Status == 0 || filter.Status == f.Status) &&
		(filter.Title == "" || filter.Title == f.Title) &&
		(filter.Detail == "" || filter.Detail == f.Detail) &&
		(filter.Instance == "" || filter.Instance == f.Instance)
}

func holds(when, exceptWhen *expr.Expr, cause *fault.Fault, env *expr.Env) (bool, error) {
	if when != nil {
		if ok, err := when.Test(cause.Value(), env); err != nil || !ok {
			return false, err
		}
	}
	if exceptWhen == nil {
		return true, nil
	}
	excepted, err := exceptWhen.Test(cause.Value(), env)
	return !excepted && err == nil, err
}

// delay is the wait before f's next retry.
func (r *Run) delay(f *Frame, policy *workflow.Retry, env *expr.Env) (time.Duration, error) {
	var parts [3]time.Duration
	for i, part := range []workflow.Duration{policy.Delay, policy.JitterFrom, policy.JitterTo} {
		if part != nil {
			var err error
			if parts[i], err = part.Eval(f.input.Value(), env); err != nil {
				return 0, err
			}
		}
	}
	base, jitter, spread := parts[0], parts[1], parts[2]-parts[1]
	if spread > 0 {
		// A hash differs between runs as chance would, and keeps the interpreter pure.
		sum := r.fingerprint(f, f.Try.Tries)
		jitter += time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(spread))
	}
	growth := 1.0
	switch policy.Backoff {
	case workflow.Linear:
		growth = float64(f.Try.Retries + 1)
	case workflow.Exponential:
		growth = float64(uint64(1) << min(f.Try.Retries, 62))
		growth = min(growth, max(1, float64(maxBackoff)/float64(base)))
	}
	return time.Duration(min(float64(base)*growth+float64(jitter), 1<<62)), nil
}
