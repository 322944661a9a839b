// Package directory holds who may do what: orgs, their plans, tokens and
// secrets, and the audit log of changes to them. It answers from memory.
package directory

import (
	"net/netip"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
)

// DefaultOrg names the operator's own org, which always exists.
const DefaultOrg = "default"

// An Org is an immutable snapshot. A change makes a new one with the same ID.
type Org struct {
	ID     int64
	Name   string
	Plan   *plan.Plan
	Weight int
	// Egress lists the private and loopback addresses that its workflows may
	// call. The default org may call all of them.
	Egress    []netip.Prefix
	Shell     bool
	Retention plan.Retention
	Sink      *Sink // nil for none
	// Limits holds the named limits. Their PausedKeys are sorted.
	Limits map[string]flow.Limit
}

// A Sink is where an org's lifecycle events go.
type Sink struct {
	URL string
	// Secret names a secret whose value is sent as a bearer token, or is empty.
	Secret string
	// Tasks also sends the events of tasks, not only those of workflows.
	Tasks bool
}
