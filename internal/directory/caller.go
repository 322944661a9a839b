package directory

import (
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/problem"
)

// A Role is what a token may do in its org.
type Role string

// The roles.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Trigger  Role = "trigger"
	Viewer   Role = "viewer"
)

// A Need is what a request takes. The zero Need is the strictest.
type Need uint8

const (
	// NeedInstance is for plans, orgs, nodes and throttles.
	NeedInstance Need = iota
	// NeedAdmin is for definitions, secrets, hooks, the sink and the org's tokens.
	NeedAdmin
	// NeedOperate is for steering runs, answering approvals and switching triggers.
	NeedOperate
	// NeedTrigger is for starting runs and sending events.
	NeedTrigger
	// NeedView is for reading.
	NeedView
	// NeedReadRun is for reading one run by its id.
	NeedReadRun
)

var rolesFor = [...][]Role{
	NeedInstance: nil,
	NeedAdmin:    {Admin},
	NeedOperate:  {Operator, Admin},
	NeedTrigger:  {Trigger, Operator, Admin},
	NeedView:     {Viewer, Operator, Admin},
	NeedReadRun:  {Viewer, Trigger, Operator, Admin},
}

// A Caller is the bearer of a token.
type Caller struct {
	Name string
	Role Role
	Org  *Org
	// Instance marks the instance's admin token, which may act in any org.
	Instance bool
}

// May returns nil, or a 403 problem that names the roles that would do.
func (c Caller) May(need Need) error {
	if c.Instance || slices.Contains(rolesFor[need], c.Role) {
		return nil
	}
	return problem.New(http.StatusForbidden, "the token %q has the role %s, and this needs %v", c.Name, c.Role, need)
}

// String says who meets the need.
func (n Need) String() string {
	if n == NeedInstance {
		return "the instance's admin token"
	}
	var names []string
	for _, role := range rolesFor[n] {
		names = append(names, string(role))
	}
	return "the role " + strings.Join(names, " or ")
}

// sees reports whether the caller may know that an org exists.
func (c Caller) sees(org string) bool { return c.Instance || c.Org.Name == org }

// Authenticate finds the bearer of a token, acting in the org that a Weir-Org
// header names, which may be empty. The error is a 401 or 404 problem.
func (d *Directory) Authenticate(token, orgHeader string) (Caller, error) {
	if token == "" {
		return Caller{}, problem.New(http.StatusUnauthorized, "this call needs a token; send it as Authorization: Bearer TOKEN")
	}
	// Only hashes are compared, so the time taken says nothing of any token.
	sum := sha256.Sum256([]byte(token))
	return mirror.Find(d.changing, func() (Caller, error) { return d.bearer(sum, orgHeader) })
}

func (d *Directory) bearer(sum hash, orgHeader string) (Caller, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	known := d.byHash[sum]
	if known == nil {
		return Caller{}, problem.New(http.StatusUnauthorized, "the token is unknown or revoked; an admin can make another with `weir tokens create`")
	}
	home := known.tenant
	if home == nil {
		if home = d.byID[defaultID]; orgHeader != "" {
			home = d.byName[orgHeader]
		}
	}
	if home == nil || orgHeader != "" && orgHeader != home.org.Name {
		return Caller{}, noOrg(orgHeader)
	}
	return Caller{Name: known.name, Role: known.role, Org: home.org, Instance: known.tenant == nil}, nil
}
