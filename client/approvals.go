package client

import (
	"context"
	"net/http"
	"net/url"
)

// An Approval is a question that a run has asked.
type Approval struct {
	ID        string   `json:"id"`
	Run       string   `json:"run"`
	Workflow  string   `json:"workflow"`
	Task      string   `json:"task"`
	Title     string   `json:"title"`
	Detail    string   `json:"detail,omitempty"`
	Choices   []string `json:"choices"`
	Approvers []string `json:"approvers,omitempty" doc:"The names of the tokens that may answer. Without it, any operator may."`
	Quorum    int      `json:"quorum"`
	AskedAt   Time     `json:"askedAt"`
	// Status is "withdrawn" where the task ended without a decision.
	Status  string   `json:"status" enum:"open,decided,withdrawn"`
	Choice  string   `json:"choice,omitempty"`
	Answers []Answer `json:"answers"`
	// Deferred is left out of lists.
	Deferred []DeferredAnswer `json:"deferred,omitempty" doc:"Answers that got a 202, and that the run has yet to take or has refused."`
	// Delivery is only in the reply to an answer.
	Delivery string `json:"delivery,omitempty" enum:"inline,deferred"`
}

// A DeferredAnswer waits for its run, unless it has a Refusal.
type DeferredAnswer struct {
	Choice  string `json:"choice"`
	By      string `json:"by"`
	At      Time   `json:"at"`
	Refusal string `json:"refusal,omitempty" doc:"Why it did not count, such as that the approval closed first."`
}

// A Vote is what an approver sends.
type Vote struct {
	Choice  string `json:"choice"`
	Comment string `json:"comment,omitempty" maxLength:"10000"`
}

// An Answer is a vote with the name of the token that cast it.
type Answer struct {
	Vote
	By string `json:"by"`
	At Time   `json:"at"`
}

// Approvals lists the open approvals or the closed ones, oldest run first.
func (c *Client) Approvals(ctx context.Context, open bool, cursor string) (*Page[Approval], error) {
	status := "closed"
	if open {
		status = "open"
	}
	return call[Page[Approval]](ctx, c, request{method: http.MethodGet, path: "/v1/approvals", query: query("status", status, "cursor", cursor)})
}

// Approval returns one approval.
func (c *Client) Approval(ctx context.Context, id string) (*Approval, error) {
	return call[Approval](ctx, c, request{method: http.MethodGet, path: "/v1/approvals/" + url.PathEscape(id)})
}

// Answer answers an approval in the name of the client's token.
func (c *Client) Answer(ctx context.Context, id string, vote Vote) (*Approval, error) {
	return callWith[Approval](ctx, c, request{method: http.MethodPost, path: "/v1/approvals/" + url.PathEscape(id) + "/answer"}, vote)
}
