package api

import (
	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

type approvalQuery struct {
	Status string `query:"status" enum:"open,closed" default:"open"`
	CursorParam
}

type answerRequest struct {
	IDPath
	Body client.Vote
}

func (s *server) approvalRoutes() {
	route(s, directory.NeedView, describe("listApprovals", "GET /v1/approvals", "List approvals"),
		func(v *visit, in *approvalQuery) (*reply[*client.Page[client.Approval]], error) {
			return ok(s.Approvals(v.Org, in.Status == "open", in.Cursor))
		})
	route(s, directory.NeedView, describe("getApproval", "GET /v1/approvals/{id}", "Get an approval"),
		func(v *visit, in *IDPath) (*reply[*client.Approval], error) { return ok(s.Approval(v.Org, in.ID)) })
	route(s, directory.NeedOperate, deferrable(describe("answerApproval", "POST /v1/approvals/{id}/answer", "Answer an approval in the token's name")),
		func(v *visit, in *answerRequest) (*varied[*client.Approval], error) {
			approval, err := s.Answer(v, v.Org, in.ID, v.Name, in.Body)
			if err != nil {
				return nil, err
			}
			return byPath(approval.Delivery, approval), nil
		})
}
