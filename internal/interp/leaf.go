package interp

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/workflow"
)

func (r *Run) startLeaf(f *Frame) error {
	for p := f; p != nil; p = p.parent {
		r.unhold(p)
	}
	if err := r.begin(f); err != nil {
		return err
	}
	switch body := f.task.Body.(type) {
	case *workflow.Set:
		output, err := r.transform(f, body.Value, f.input)
		if err == nil {
			r.conclude(f, output)
		}
		return err
	case *workflow.Switch:
		return r.choose(f, body)
	case *workflow.Raise:
		raised, err := body.Fault(f.input.Value(), r.at(f))
		if err != nil {
			return err
		}
		return raised
	case *workflow.Wait:
		wake, err := r.deadline(f, body.For)
		if err == nil {
			f.Phase, f.WakeAt = parked, wake
		}
		return err
	case *workflow.Listen:
		return r.listen(f, body)
	case *workflow.Action:
		return r.act(f, body)
	}
	return nil
}

func (r *Run) choose(f *Frame, s *workflow.Switch) error {
	then := s.Default
	for i, c := range s.Cases {
		match, err := c.When.Test(f.input.Value(), r.at(f))
		if err != nil {
			return err
		}
		if match {
			then = &s.Cases[i].Then
			break
		}
	}
	if then != nil {
		f.steer(*then)
	}
	r.conclude(f, f.input)
	return nil
}

func (r *Run) act(f *Frame, action *workflow.Action) error {
	f.SentAt = cmp.Or(f.SentAt, r.now)
	env := r.at(f)
	env.Now = f.SentAt.time()
	request, err := action.Request(f.input.Value(), env)
	if err != nil {
		return err
	}
	r.await(f)
	f.Phase = parked
	switch request := request.(type) {
	case *effect.Child:
		r.command(StartChild{f.Visit, request, !action.Detached})
	case *effect.Approval:
		r.ask(f, request)
	default:
		if action.Detached && !r.Aside {
			r.command(Detach{f.Visit})
			break
		}
		f.Phase = calling
		key := r.fingerprint(f, 0)
		r.command(Call{f.Visit, effect.Call{Request: request, Key: hex.EncodeToString(key[:16]), Timed: f.timed()}})
	}
	return nil
}

// timed reports whether the task, or the function call that it is the body of,
// has a timeout that is running.
func (f *Frame) timed() bool {
	_, inFunction := f.parent.task.Body.(*workflow.Function)
	return f.Deadline != 0 || inFunction && f.parent.Phase == running && f.parent.timed()
}

// fingerprint identifies a visit by the way to it: each enclosing task with its
// item and lap, but no attempt. So it survives crashes and retries, and differs
// between iterations. Runs in flight depend on it staying as it is.
func (r *Run) fingerprint(f *Frame, salt int) [sha256.Size]byte {
	way := binary.AppendUvarint(append(make([]byte, 0, 128), r.host.ID()...), uint64(salt))
	for ; f != r.root; f = f.parent {
		way = append(append(way, f.task.Path...), 0)
		way = binary.AppendUvarint(binary.AppendUvarint(way, uint64(f.Slot)), uint64(f.Lap))
	}
	return sha256.Sum256(way)
}
