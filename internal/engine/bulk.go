package engine

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
)

const (
	// bulkPage is how many runs are changed at once, so that they share commits.
	bulkPage = 256
	// bulkTime ends a request well within any proxy's patience.
	bulkTime = 5 * time.Second
)

// The reasons for which a bulk call skips a run.
const (
	skippedMovedOn  = "its status changed meanwhile, or its state cannot be read"
	skippedByParent = "its parent is selected too, and decides whether it runs again"
)

// A drive is one request of a bulk call.
type drive struct {
	*selection
	engine *Engine
	org    *directory.Org
	verb   client.Verb
	by     string
	result *client.BulkResult
}

// Bulk cancels, suspends, resumes or retries the runs of a selection for a few
// seconds, and gives a cursor if more are left. With an error it also returns
// what it has done.
func (e *Engine) Bulk(ctx context.Context, org *directory.Org, verb client.Verb, in client.Selection, by string) (*client.BulkResult, error) {
	result := &client.BulkResult{DryRun: in.DryRun, Sample: []string{}}
	selected, err := e.selection(org, verb, in)
	if err != nil {
		return result, err
	}
	s := &drive{selected, e, org, verb, by, result}
	for deadline := time.Now().Add(bulkTime); s.pass < int64(len(s.passes)); {
		if time.Now().After(deadline) {
			result.Next = s.cursor()
			break
		}
		// A refusal reaches the caller at the next request, which has nothing else to tell.
		if err := s.turnPage(ctx); Refused(err) && result.Matched > 0 {
			result.Next = s.cursor()
			break
		} else if err != nil {
			return result, err
		}
	}
	return result, nil
}

// turnPage moves the cursor on only if the whole page is dealt with.
func (s *drive) turnPage(ctx context.Context) error {
	page, err := s.engine.candidates(s.selection)
	if err != nil {
		return err
	}
	ids, left, err := s.sift(page)
	if err != nil {
		return err
	}
	skipped, failure := map[string]int64{skippedByParent: left}, ctx.Err()
	for i, err := range s.steer(ctx, ids) {
		switch p, _ := errors.AsType[*client.Problem](err); {
		case err == nil:
			s.result.Add(&client.BulkResult{Matched: 1, Changed: 1, Sample: []string{s.engine.Name(ids[i])}})
		case p != nil && (p.Status == http.StatusConflict || p.Status == http.StatusNotFound):
			skipped[skippedMovedOn]++
		default:
			failure = err
		}
	}
	if failure != nil {
		return failure
	}
	for reason, n := range skipped {
		if n > 0 {
			s.result.Add(&client.BulkResult{Matched: n, Skipped: n, Reasons: map[string]int64{reason: n}})
		}
	}
	if len(page) < bulkPage {
		s.pass, s.after = s.pass+1, 0
	} else {
		s.after = page[bulkPage-1].id
	}
	return nil
}

// sift returns the runs to change, and counts the retries that are left to a
// parent. A child that was cancelled before its parent would fault it, and one
// retried beside its parent would do its work twice.
func (s *drive) sift(page []candidate) (ids []int64, left int64, err error) {
	decides := map[int64]bool{0: false}
	for _, c := range page {
		if _, known := decides[c.awaitedBy]; !known {
			if decides[c.awaitedBy], err = s.parentDecides(c.awaitedBy); err != nil {
				return nil, 0, err
			}
		}
		switch {
		case c.endedAt > s.began: // it faulted since, perhaps after this very call retried it
		case !decides[c.awaitedBy]:
			ids = append(ids, c.id)
		case s.verb == client.Retry:
			left++
		}
	}
	return ids, left, nil
}

func (s *drive) parentDecides(id int64) (bool, error) {
	if s.verb != client.Cancel && s.verb != client.Retry {
		return false, nil
	}
	parent, err := s.engine.Store.Run(s.org.ID, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return false, nil
	case err != nil || !s.picks(parent):
		return false, err
	case s.verb == client.Retry: // one that ended since may have been retried by this call
		return !parent.Status.Ended() || parent.Status == store.Faulted || parent.EndedAt > s.began, nil
	}
	return parent.Status == store.Cancelled || slices.Contains(s.filter.Statuses, parent.Status), nil
}

func (s *drive) steer(ctx context.Context, ids []int64) []error {
	errs := make([]error, len(ids))
	if s.result.DryRun {
		return errs
	}
	verb := map[client.Verb]verb{client.Cancel: toCancel, client.Suspend: toSuspend, client.Resume: toResume, client.Retry: toRetry}[s.verb]
	var orders sync.WaitGroup
	for n, id := range ids {
		// Each waits until the one before is in its run's mail, so the oldest is first to any slot.
		posted, post := context.WithCancel(context.Background())
		// An order is carried out even if the caller goes, so it is waited for and counted.
		orders.Go(func() {
			defer post()
			_, errs[n] = s.engine.order(context.WithoutCancel(ctx), s.org, instruction{Run: id, Verb: verb, By: s.by, posted: post})
		})
		<-posted.Done()
	}
	orders.Wait()
	return errs
}
