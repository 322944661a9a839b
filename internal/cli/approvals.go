package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func approvalsCommand() *cobra.Command {
	cmd := listApprovalsCommand("approvals", "List and answer approvals")
	cmd.AddCommand(
		listApprovalsCommand("list", "List approvals"),
		oneCommand("get ID", "Show an approval", (*client.Client).Approval, (*remote).printApproval),
		answerCommand("answer ID CHOICE", "Answer with any of the approval's choices", ""),
		answerCommand("approve ID", "Answer with approve", "approve"),
		answerCommand("reject ID", "Answer with reject", "reject"),
	)
	return cmd
}

func listApprovalsCommand(use, short string) *cobra.Command {
	var closed bool
	cmd := remoteCommand(&cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}, func(r *remote, _ []string) error {
		page, err := everyPage(func(cursor string) (*client.Page[client.Approval], error) { return r.Approvals(r.ctx, !closed, cursor) })
		return show(r, page, err, func(page *client.Page[client.Approval]) {
			list(r, page.Items, "No approvals.", []string{"ID", "ASKED", "WORKFLOW", "TITLE", "CHOICES", "STATUS"}, func(a client.Approval) []string {
				return []string{a.ID, clock(&a.AskedAt), a.Workflow, shorten(a.Title, 60), strings.Join(a.Choices, "/"), approvalStatus(&a)}
			})
		})
	})
	cmd.Flags().BoolVar(&closed, "closed", false, "list those that are decided or withdrawn")
	return cmd
}

func approvalStatus(a *client.Approval) string {
	if a.Status == "open" && a.Quorum > 1 {
		return fmt.Sprintf("open: %d answered, quorum %d", len(a.Answers), a.Quorum)
	}
	return cmp.Or(a.Choice, a.Status)
}

func (r *remote) printApproval(a *client.Approval) {
	rows := [][]string{
		{"Approval", a.ID}, {"Title", a.Title}, {"Run", a.Run + " of " + a.Workflow}, {"Choices", strings.Join(a.Choices, ", ")},
		{"Approvers", cmp.Or(strings.Join(a.Approvers, ", "), "any operator")}, {"Status", approvalStatus(a)},
	}
	for _, answer := range a.Answers {
		rows = append(rows, []string{"Answer", fmt.Sprintf("%s by %s at %s  %s", answer.Choice, answer.By, clock(&answer.At), answer.Comment)})
	}
	for _, answer := range a.Deferred {
		outcome := "is stored, and waits for the run to take it"
		if answer.Refusal != "" {
			outcome = "did not count: " + answer.Refusal
		}
		rows = append(rows, []string{"Deferred", fmt.Sprintf("%s by %s at %s %s", answer.Choice, answer.By, clock(&answer.At), outcome)})
	}
	if table(r.out, rows...); a.Detail != "" {
		fmt.Fprintf(r.out, "\n%s\n", printable(a.Detail, "\n\t"))
	}
}

func answerCommand(use, short, choice string) *cobra.Command {
	vote := client.Vote{Choice: choice}
	cmd := remoteCommand(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " "))}, func(r *remote, args []string) error {
		if choice == "" {
			vote.Choice = args[1]
		}
		approval, err := r.Answer(r.ctx, args[0], vote)
		return show(r, approval, err, r.printApproval)
	})
	cmd.Flags().StringVar(&vote.Comment, "comment", "", "a comment, which the workflow receives")
	return cmd
}
