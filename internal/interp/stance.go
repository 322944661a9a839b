package interp

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/workflow"
)

// A Stance is a task under way, with what could end it or the tasks inside it.
type Stance struct {
	Kids []*Stance
	// Child is the run that it awaits, and Request what it has queued for.
	Child   int64
	Request *Request
	// Races says that one of its branches may end the others, without a fault.
	Races bool
	// Catches says that it may catch a fault of the tasks inside it.
	Catches bool
	// Timed says that a clock is running which would fault it, and AttemptTimed the tasks inside it.
	Timed, AttemptTimed bool
}

// StanceOf returns that of a whole run, from its encoded state.
func StanceOf(def *workflow.Definition, state []byte) (*Stance, error) {
	record, err := decodeRecord(state)
	if err != nil {
		return nil, err
	}
	return record.Root.stance(def), nil
}

func (f *frameRecord) stance(def *workflow.Definition) *Stance {
	o, ticking := &Stance{Child: f.Child}, f.HeldSince == 0
	o.Timed = ticking && f.Deadline != 0 || f.Pushback != nil
	o.AttemptTimed = ticking && f.Try != nil && f.Try.AttemptEnd != 0
	if f.Request != nil && f.Request.Stage == Queued {
		o.Request = f.Request
	}
	if task := def.Tasks[f.Path]; task != nil {
		fork, _ := task.Body.(*workflow.Fork)
		_, tries := task.Body.(*workflow.Try)
		o.Races = len(f.Kids) > 1 && (fork != nil && fork.Compete || mayEndWithin(def, f.Path))
		o.Catches = tries && f.Phase == running && f.Fault == nil
	}
	for _, kid := range f.Kids {
		o.Kids = append(o.Kids, kid.stance(def))
	}
	return o
}

// mayEndWithin reports whether a task inside the one at a path can end the workflow.
func mayEndWithin(def *workflow.Definition, path string) bool {
	ends := func(then *workflow.Directive) bool { return then != nil && then.Flow == workflow.End }
	for inner, task := range def.Tasks {
		if !strings.HasPrefix(inner, path+"/") {
			continue
		}
		thens := []*workflow.Directive{&task.Then}
		switch body := task.Body.(type) {
		case *workflow.Try:
			thens = append(thens, body.Catch.Then)
		case *workflow.Switch:
			thens = append(thens, body.Default)
			for _, c := range body.Cases {
				thens = append(thens, &c.Then)
			}
		}
		if slices.ContainsFunc(thens, ends) {
			return true
		}
	}
	return false
}
