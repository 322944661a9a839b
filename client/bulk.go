package client

import (
	"context"
	"net/http"
)

// A Selection picks the runs for a bulk call, among those that existed when it
// began and that it can change.
type Selection struct {
	Status   string `json:"status,omitempty" doc:"One or more, with commas."`
	Workflow string `json:"workflow,omitempty" doc:"namespace/name, or the name alone."`
	Source   string `json:"source,omitempty"`
	Parent   string `json:"parent,omitempty"`
	Since    string `json:"since,omitempty" doc:"Accepted at or after this time, or within a duration such as 2h."`
	Until    string `json:"until,omitempty" doc:"Accepted before this time, or longer ago than a duration."`
	All      bool   `json:"all,omitempty" doc:"Needed when there is no other filter."`
	DryRun   bool   `json:"dryRun,omitempty" doc:"Count, and change nothing."`
	Cursor   string `json:"cursor,omitempty" doc:"The last reply's next, with the same filter."`
}

// A BulkResult says what a bulk call did, or in a dry run what it would do.
type BulkResult struct {
	DryRun  bool  `json:"dryRun"`
	Matched int64 `json:"matched"`
	Changed int64 `json:"changed"`
	Skipped int64 `json:"skipped"`
	// Reasons counts the skipped runs by why they were.
	Reasons map[string]int64 `json:"reasons,omitempty"`
	Sample  []string         `json:"sample" nullable:"false" doc:"The ids of the first few runs that were changed."`
	Next    *string          `json:"next" doc:"Set when there is more to do: repeat the call with this as its cursor."`
}

// BulkSample is the most ids in a BulkResult.
const BulkSample = 10

// Add counts in a later part of the same call.
func (b *BulkResult) Add(part *BulkResult) {
	b.Matched, b.Changed, b.Skipped, b.Next = b.Matched+part.Matched, b.Changed+part.Changed, b.Skipped+part.Skipped, part.Next
	b.Sample = append(b.Sample, part.Sample[:min(len(part.Sample), BulkSample-len(b.Sample))]...)
	for reason, n := range part.Reasons {
		if b.Reasons == nil {
			b.Reasons = map[string]int64{}
		}
		b.Reasons[reason] += n
	}
}

// A Verb is what a bulk call does to each run.
type Verb string

// The verbs.
const (
	Cancel  Verb = "cancel"
	Suspend Verb = "suspend"
	Resume  Verb = "resume"
	Retry   Verb = "retry"
)

// Bulk applies a verb to all the runs of a selection, in as many requests as
// that takes. With an error it also returns what is known to be done.
func (c *Client) Bulk(ctx context.Context, verb Verb, s Selection) (*BulkResult, error) {
	total := &BulkResult{DryRun: s.DryRun, Sample: []string{}}
	for {
		part, err := callWith[BulkResult](ctx, c, request{method: http.MethodPost, path: "/v1/runs/" + string(verb)}, s)
		if err != nil {
			return total, err
		}
		if total.Add(part); part.Next == nil {
			return total, nil
		}
		s.Cursor = *part.Next
	}
}
