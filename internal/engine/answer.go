package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

// Answer answers an approval in a caller's name.
func (e *Engine) Answer(ctx context.Context, org *directory.Org, id, by string, vote client.Vote) (*client.Approval, error) {
	approval, err := e.Approval(org, id)
	if err != nil {
		return nil, err
	}
	number, visit, _ := e.approvalNumbers(id)
	answer := client.Answer{Vote: vote, By: by, At: client.Time{Time: time.Now()}}
	p := e.Pass(org)
	defer p.End()
	path := client.Inline
	if p.inline {
		err = p.answerNow(ctx, number, visit, answer)
	} else if path, err = client.Deferred, foreseeRefusal(approval, answer); err == nil {
		err = p.answerLater(number, visit, answer)
	}
	if err == nil {
		approval, err = e.Approval(org, id)
	}
	if err != nil {
		return nil, err
	}
	approval.Delivery = path
	return approval, nil
}

func (p *Passage) answerNow(ctx context.Context, id, visit int64, answer client.Answer) error {
	e := p.engine
	p.item.Events = 1
	defer p.count(1)()
	if e.Delivery(p.org).Deferred > 0 { // an earlier event may close the approval
		if err := e.catchUp(ctx, p.org, id); err != nil {
			return err
		}
	}
	_, err := e.order(ctx, p.org, instruction{Run: id, Verb: toAnswer, Visit: visit, Answer: &answer})
	return err
}

func (p *Passage) answerLater(id, visit int64, answer client.Answer) error {
	e := p.engine
	e.mu.Lock()
	c := &change{tenant: e.tenant(p.org, time.Now()), letters: true}
	e.mu.Unlock()
	text, _ := json.Marshal(answer) // this type always encodes
	c.ops.DeferAnswer(id, visit, e.Vault.Seal(text))
	c.ops.PostLetter(p.org.ID, id, letter{Kind: newAnswer}.encode())
	p.item.Answered = id
	p.Record(Receipt{}, &c.ops)
	err := e.commit(c, func() {})
	if err == nil {
		p.handOver()
	}
	return err
}

// foreseeRefusal checks an answer against the approval as it is shown. Only the
// run can tell about a name or a choice that is masked there.
func foreseeRefusal(a *client.Approval, answer client.Answer) error {
	lacks := func(list []string, text string) bool {
		return len(list) > 0 && !slices.ContainsFunc(list, func(shown string) bool { return shown == text || strings.Contains(shown, vault.Hidden) })
	}
	var err error
	switch {
	case a.Status != "open":
		err = interp.ErrApprovalClosed
	case lacks(a.Approvers, answer.By):
		err = fmt.Errorf("%w: it is named %q, and the approvers are %s", interp.ErrNotApprover, answer.By, strings.Join(a.Approvers, ", "))
	case lacks(a.Choices, answer.Choice):
		err = fmt.Errorf("%w: choose from %s", interp.ErrUnknownChoice, strings.Join(a.Choices, ", "))
	case slices.ContainsFunc(a.Answers, func(earlier client.Answer) bool { return earlier.By == answer.By }),
		slices.ContainsFunc(a.Deferred, func(earlier client.DeferredAnswer) bool { return earlier.By == answer.By && earlier.Refusal == "" }):
		err = interp.ErrAnsweredTwice
	}
	return answerProblem(err, nil)
}

func answerProblem(err error, mask *vault.Mask) error {
	status := http.StatusConflict
	switch {
	case err == nil:
		return nil
	case errors.Is(err, interp.ErrNotApprover):
		status = http.StatusForbidden
	case errors.Is(err, interp.ErrUnknownChoice):
		status = http.StatusUnprocessableEntity
	}
	return problem.New(status, "%s", mask.Text(err.Error()))
}

func (r *run) answer(visit int64, answer client.Answer, now time.Time) error {
	err := interp.ErrApprovalClosed
	if r.machine != nil {
		err = r.machine.Answer(uint64(visit), interp.Answer{By: answer.By, Choice: answer.Choice, Comment: answer.Comment}, now)
	}
	return answerProblem(err, r.shelf.mask())
}

// takeAnswers gives the run its deferred answers, in order. Each one's outcome is in the commit of its effect.
func (r *run) takeAnswers(now time.Time) error {
	rows, err := r.engine.Store.DeferredAnswers(r.id, r.lastAnswer)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnread, err)
	}
	for _, row := range rows {
		if r.lastAnswer = row.ID; row.Refusal != "" {
			continue
		}
		answer, err := r.engine.openAnswer(row)
		if err != nil {
			return err
		}
		if refusal, refused := errors.AsType[*client.Problem](r.answer(row.Visit, answer, now)); refused {
			r.change().ops.RefuseAnswer(row.ID, refusal.Detail)
		} else {
			r.change().ops.DeleteAnswer(row.ID)
		}
	}
	return nil
}

func (e *Engine) openAnswer(row store.DeferredAnswer) (answer client.Answer, err error) {
	text, err := e.Vault.Open(row.Answer)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// viewDeferred leaves out the comments, and any choice that the approval does
// not show, since only the run knows the secrets to mask in them.
func (e *Engine) viewDeferred(view *client.Approval, visit int64, rows []store.DeferredAnswer) error {
	for _, row := range rows {
		if row.Visit != visit {
			continue
		}
		answer, err := e.openAnswer(row)
		if err != nil {
			return err
		}
		if !slices.Contains(view.Choices, answer.Choice) {
			answer.Choice = vault.Hidden
		}
		// One that was taken between the two reads is among the answers.
		if row.Refusal != "" || !slices.ContainsFunc(view.Answers, func(taken client.Answer) bool { return taken.By == answer.By }) {
			view.Deferred = append(view.Deferred, client.DeferredAnswer{Choice: answer.Choice, By: answer.By, At: answer.At, Refusal: row.Refusal})
		}
	}
	return nil
}
