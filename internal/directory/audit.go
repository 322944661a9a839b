package directory

import (
	"math"
	"strconv"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// Audit logs, in the caller's org, a change that was made elsewhere. An action
// is spelt like "plan.change". The detail must hold nothing secret.
func (d *Directory) Audit(caller Caller, action, subject, detail string) error {
	var ops store.Ops
	ops.LogChange(signed(caller, store.Change{Org: caller.Org.ID, Action: action, Subject: subject, Detail: detail}))
	return d.store.Commit(&ops)
}

func signed(caller Caller, entry store.Change) store.Change {
	entry.Actor, entry.At = caller.Name, time.Now().UnixMicro()
	return entry
}

// Changes returns up to limit entries, newest first, of the caller's org. With
// everywhere, the instance's admin gets those of all orgs and of plans.
func (d *Directory) Changes(caller Caller, everywhere bool, limit int, cursor string) (page client.Page[client.Change], err error) {
	org, below := caller.Org.ID, int64(math.MaxInt64)
	if everywhere && caller.Instance {
		org = 0
	}
	if cursor != "" {
		if below, err = strconv.ParseInt(cursor, 10, 64); err != nil {
			return page, problem.Invalid("the cursor must be the `next` of an earlier page")
		}
	}
	rows, err := d.store.Changes(org, below, limit+1)
	if len(rows) > limit {
		rows = rows[:limit]
		page.Next = new(strconv.FormatInt(rows[limit-1].ID, 10))
	}
	page.Items = make([]client.Change, len(rows))
	for i, row := range rows {
		page.Items[i] = client.Change{
			At: moment(row.At), Actor: row.Actor, Action: row.Action, Subject: row.Subject, Detail: row.Detail, Before: row.Before, After: row.After,
		}
		if org := d.OrgByID(row.Org); org != nil {
			page.Items[i].Org = org.Name
		}
	}
	return page, err
}

func moment(micros int64) client.Time { return client.Time{Time: time.UnixMicro(micros)} }
