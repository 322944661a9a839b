package interp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// Reasons for which an answer is refused.
var (
	ErrApprovalClosed = errors.New("the approval is closed")
	ErrAnsweredTwice  = errors.New("this token has already answered")
	ErrNotApprover    = errors.New("this token may not answer")
	ErrUnknownChoice  = errors.New("that is not one of the choices")
)

// An Answer is one approver's. The cbor keys are a stored format.
type Answer struct {
	By      string `cbor:"1,keyasint"`
	Choice  string `cbor:"2,keyasint"`
	Comment string `cbor:"3,keyasint,omitempty"`
	At      int64  `cbor:"4,keyasint"` // microseconds since 1970
}

type approvalState struct {
	Choices   []string `cbor:"1,keyasint"`
	Approvers []string `cbor:"2,keyasint,omitempty"`
	Quorum    int      `cbor:"3,keyasint"`
	Answers   []Answer `cbor:"4,keyasint,omitempty"`
}

func (r *Run) ask(f *Frame, request *effect.Approval) {
	f.Approval = &approvalState{Choices: request.Choices, Approvers: request.Approvers, Quorum: request.Quorum}
	r.command(Ask{f.Visit, f.task.Path, request})
}

// Answer records an answer to an approval.
func (r *Run) Answer(visit uint64, answer Answer, now time.Time) error {
	f := r.awaiting[visit]
	if f == nil || f.Approval == nil {
		return ErrApprovalClosed
	}
	a := f.Approval
	if len(a.Approvers) > 0 && !slices.Contains(a.Approvers, answer.By) {
		return fmt.Errorf("%w: it is named %q, and the approvers are %s", ErrNotApprover, answer.By, strings.Join(a.Approvers, ", "))
	}
	if !slices.Contains(a.Choices, answer.Choice) {
		return fmt.Errorf("%w: choose from %s", ErrUnknownChoice, strings.Join(a.Choices, ", "))
	}
	if slices.ContainsFunc(a.Answers, func(earlier Answer) bool { return earlier.By == answer.By }) {
		return ErrAnsweredTwice
	}
	f.Touch()
	answer.At = now.UnixMicro()
	a.Answers = append(a.Answers, answer)
	choice, closed := a.decide()
	r.command(Answered{visit, a.Answers, closed, choice})
	switch {
	case choice != "":
		r.Deliver(visit, effect.Result{Output: a.output(choice)}, now)
	case closed:
		r.Deliver(visit, effect.Result{Fault: fault.Runtime.New("the approvers disagree: no choice can reach the quorum of %d", a.Quorum)}, now)
	}
	return nil
}

// decide gives the approval to the first choice that reaches the quorum. When
// someone has rejected it, and the approvers who are left can carry nothing else,
// it is rejected.
func (a *approvalState) decide() (choice string, closed bool) {
	const reject = "reject"
	open := len(a.Approvers) == 0
	for _, choice := range a.Choices {
		votes := 0
		for _, answer := range a.Answers {
			if answer.Choice == choice {
				votes++
			}
		}
		if votes >= a.Quorum {
			return choice, true
		}
		open = open || choice != reject && votes+len(a.Approvers)-len(a.Answers) >= a.Quorum
	}
	if !open && slices.ContainsFunc(a.Answers, func(answer Answer) bool { return answer.Choice == reject }) {
		return reject, true
	}
	return "", !open
}

// output is the last answer for the choice, with all the answers beside it.
func (a *approvalState) output(choice string) *value.Doc {
	describe := func(answer Answer) map[string]any {
		return map[string]any{"choice": answer.Choice, "by": answer.By, "comment": answer.Comment, "at": instant(answer.At).iso8601()}
	}
	answers := make([]any, len(a.Answers))
	var output map[string]any
	for i, answer := range a.Answers {
		if answers[i] = describe(answer); answer.Choice == choice {
			output = describe(answer)
		}
	}
	output["answers"] = answers
	return value.Of(output)
}
