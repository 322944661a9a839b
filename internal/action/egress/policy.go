// Package egress decides which addresses a workflow may connect to, and dials
// only those.
package egress

import (
	"net/netip"
	"slices"
)

// Metadata services outside the link-local ranges.
var metadata = []netip.Prefix{
	netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba Cloud
	netip.MustParsePrefix("168.63.129.16/32"),       // Azure
	netip.MustParsePrefix("192.0.0.192/32"),         // Oracle Cloud
	netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle Cloud
	netip.MustParsePrefix("fd00:ec2::/64"),          // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),       // Google Cloud
	netip.MustParsePrefix("fd00:a9fe:a9fe::1/128"),  // Akamai
	netip.MustParsePrefix("fd00:42::42/128"),        // Scaleway
}

// Ranges that the internet does not route, besides those of RFC 1918 and RFC 4193.
var unrouted = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"),  // carriers, overlay networks and clusters
	netip.MustParsePrefix("192.0.0.0/24"),   // protocol assignments
	netip.MustParsePrefix("198.18.0.0/15"),  // benchmarking
	netip.MustParsePrefix("240.0.0.0/4"),    // reserved, and used inside clouds
	netip.MustParsePrefix("64:ff9b:1::/48"), // local NAT64
	netip.MustParsePrefix("fec0::/10"),      // site-local
}

// IPv6 ranges that a gateway turns into the IPv4 address at a byte offset.
var carriers = []struct {
	netip.Prefix
	offset int
	invert byte
}{
	{netip.MustParsePrefix("::/96"), 12, 0},           // IPv4-compatible
	{netip.MustParsePrefix("::ffff:0:0/96"), 12, 0},   // IPv4-mapped
	{netip.MustParsePrefix("::ffff:0:0:0/96"), 12, 0}, // IPv4-translated
	{netip.MustParsePrefix("64:ff9b::/32"), 12, 0},    // NAT64, well-known and local
	{netip.MustParsePrefix("2002::/16"), 2, 0},        // 6to4
	{netip.MustParsePrefix("2001::/32"), 12, 0xff},    // Teredo
}

// forbidden names the kind of address that no workflow may call, and is empty
// for an address that is allowed.
func forbidden(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return ""
	case addr.IsUnspecified(), addr.Is4() && addr.As4()[0] == 0:
		return "an unspecified"
	case addr.IsLinkLocalUnicast():
		return "a link-local"
	case !addr.IsGlobalUnicast():
		return "a multicast or broadcast"
	case within(metadata, addr):
		return "a cloud metadata"
	}
	if inner, ok := carried(addr); ok {
		return forbidden(inner)
	}
	return ""
}

// internal names the kind of address that takes a Reach, and is empty for a
// public one.
func internal(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return "a loopback"
	case addr.IsPrivate(), within(unrouted, addr):
		return "a private"
	}
	return ""
}

// carried is the IPv4 address that an IPv6 one stands for.
func carried(addr netip.Addr) (netip.Addr, bool) {
	for _, carrier := range carriers {
		if carrier.Contains(addr) {
			inner := [4]byte(addr.AsSlice()[carrier.offset:])
			for i := range inner {
				inner[i] ^= carrier.invert
			}
			return netip.AddrFrom4(inner), true
		}
	}
	return netip.Addr{}, false
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
