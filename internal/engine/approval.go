package engine

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

const approvalsPage = 200

func (e *Engine) approvalID(run, visit int64) string {
	return e.Name(run) + "-" + strconv.FormatInt(visit, 10)
}

func (e *Engine) approvalNumbers(id string) (run, visit int64, err error) {
	name, digits, _ := strings.Cut(id, "-")
	run, ok := e.Number(name)
	if visit, err = strconv.ParseInt(digits, 10, 64); !ok || err != nil {
		return 0, 0, noApproval(id)
	}
	return run, visit, nil
}

func noApproval(id string) error { return problem.NotFound("there is no approval %.64s", id) }

func (r *run) ask(ask interp.Ask, now time.Time) {
	visit := int64(ask.Visit)
	question := client.Approval{
		ID: r.engine.approvalID(r.id, visit), Run: r.ID(), Workflow: r.workflow.Name, Task: ask.Path, Title: ask.Title, Detail: ask.Detail,
		Choices: ask.Choices, Approvers: ask.Approvers, Quorum: ask.Quorum, AskedAt: client.Time{Time: now},
	}
	r.change().ops.InsertApproval(r.tenant.id, store.Approval{Run: r.id, Visit: visit, Question: forDisplay(r, question)})
}

func (r *run) answered(a interp.Answered) {
	answers := make([]client.Answer, len(a.Answers))
	for i, answer := range a.Answers {
		answers[i] = client.Answer{Vote: client.Vote{Choice: answer.Choice, Comment: answer.Comment}, By: answer.By, At: client.Time{Time: time.UnixMicro(answer.At)}}
	}
	r.change().ops.UpdateApproval(store.Approval{Run: r.id, Visit: int64(a.Visit), Open: !a.Closed, Answers: forDisplay(r, answers), Choice: r.shelf.mask().Text(a.Choice)})
}

// forDisplay encodes a record that is only ever shown, so it is masked once, here.
func forDisplay[T client.Approval | []client.Answer](r *run, record T) []byte {
	text, _ := json.Marshal(record) // these types always encode
	return r.shelf.seal(r.shelf.mask().JSON(text))
}

func (e *Engine) viewApproval(row store.Approval) (*client.Approval, error) {
	view := new(client.Approval)
	question, err := e.Vault.Open(row.Question)
	answers, errAnswers := e.Vault.Open(row.Answers)
	if err = errors.Join(err, errAnswers); err == nil {
		err = errors.Join(json.Unmarshal(question, view), json.Unmarshal(answers, &view.Answers))
	}
	switch view.Choice = row.Choice; {
	case row.Open:
		view.Status = "open"
	case row.Choice != "":
		view.Status = "decided"
	default:
		view.Status = "withdrawn"
	}
	return view, err
}

// Approval returns one approval.
func (e *Engine) Approval(org *directory.Org, id string) (*client.Approval, error) {
	run, visit, err := e.approvalNumbers(id)
	if err != nil {
		return nil, err
	}
	deferred, err := e.Store.DeferredAnswers(run, 0) // first, so that none is missed on its way into the row
	if err != nil {
		return nil, err
	}
	row, err := e.Store.Approval(org.ID, run, visit)
	if errors.Is(err, store.ErrNotFound) {
		return nil, noApproval(id)
	} else if err != nil {
		return nil, err
	}
	view, err := e.viewApproval(row)
	return view, errors.Join(err, e.viewDeferred(view, visit, deferred))
}

// Approvals lists the open approvals or the closed ones.
func (e *Engine) Approvals(org *directory.Org, open bool, cursor string) (*client.Page[client.Approval], error) {
	run, visit, err := e.approvalNumbers(cursor)
	if err != nil && cursor != "" {
		return nil, errCursor
	}
	page := &client.Page[client.Approval]{Items: []client.Approval{}}
	for row, err := range e.Store.Approvals(org.ID, open, run, visit) {
		if err != nil {
			return nil, err
		}
		if len(page.Items) == approvalsPage {
			page.Next = &page.Items[approvalsPage-1].ID
			break
		}
		view, err := e.viewApproval(row)
		if err != nil {
			return nil, err
		}
		page.Items = append(page.Items, *view)
	}
	return page, nil
}
