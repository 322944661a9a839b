package store

import (
	"database/sql"
	"iter"
)

// An Approval is the copy of a question that is kept for listing.
type Approval struct {
	Run, Visit        int64
	Open              bool
	Question, Answers []byte // JSON
	Choice            string
}

// InsertApproval stores an open approval.
func (o *Ops) InsertApproval(org int64, a Approval) {
	o.add(`INSERT INTO approvals (run, visit, org, open, question, answers, choice) VALUES (?, ?, ?, ?, ?, ?, '')`, a.Run, a.Visit, org, true, a.Question, []byte("[]"))
}

// UpdateApproval stores an approval's answers and whether it is still open.
func (o *Ops) UpdateApproval(a Approval) {
	o.add(`UPDATE approvals SET open = ?, answers = ?, choice = ? WHERE run = ? AND visit = ?`, a.Open, a.Answers, a.Choice, a.Run, a.Visit)
}

const selectApproval = `SELECT run, visit, open, question, answers, choice FROM approvals `

func scanApproval(rows *sql.Rows) (a Approval, err error) {
	err = rows.Scan(&a.Run, &a.Visit, &a.Open, &a.Question, &a.Answers, &a.Choice)
	return a, err
}

// Approval returns one of an org's approvals, or ErrNotFound.
func (r *Reader) Approval(org, run, visit int64) (Approval, error) {
	return one(r, scanApproval, selectApproval+`WHERE run = ? AND visit = ? AND org = ?`, run, visit, org)
}

// Approvals yields an org's open or closed approvals that follow one, oldest run first.
func (r *Reader) Approvals(org int64, open bool, afterRun, afterVisit int64) iter.Seq2[Approval, error] {
	return paged(r, scanApproval, func(last Approval) []any { return []any{org, open, last.Run, last.Visit} },
		selectApproval+`WHERE org = ? AND open = ? AND (run, visit) > (?, ?) ORDER BY run, visit`, org, open, afterRun, afterVisit)
}
