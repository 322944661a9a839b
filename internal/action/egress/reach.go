package egress

import (
	"fmt"
	"hash/maphash"
	"net/netip"
)

// A Reach is the private and loopback addresses that a caller may connect to.
// The zero value has none.
type Reach struct {
	All  bool
	List []netip.Prefix
}

var seed = maphash.MakeSeed()

// Digest tells reaches apart within one process.
func (r Reach) Digest() uint64 {
	if r.All {
		return 1
	}
	type link struct {
		before uint64
		prefix netip.Prefix
	}
	var digest uint64
	for _, prefix := range r.List {
		digest = maphash.Comparable(seed, link{digest, prefix})
	}
	return digest
}

// A Refusal is the error for a host that has no allowed address.
type Refusal struct{ reason string }

func (r *Refusal) Error() string { return r.reason }

// check returns nil for an address within reach.
func (r Reach) check(addr netip.Addr) *Refusal {
	addr = addr.WithZone("") // no prefix contains an address with a zone
	if kind := forbidden(addr); kind != "" {
		return &Refusal{fmt.Sprintf("%s is %s address, which workflows may not call; no setting allows it", addr, kind)}
	}
	if r.All || within(r.List, addr) {
		return nil
	}
	if kind := internal(addr); kind != "" {
		return &Refusal{fmt.Sprintf("%s is %s address; to allow it, an admin adds it to this org's egress list", addr, kind)}
	}
	if inner, ok := carried(addr); ok {
		return r.check(inner)
	}
	return nil
}
