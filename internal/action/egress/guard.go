package egress

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long an address is tried alone, so that a host whose
	// IPv6 route is broken is still reached quickly.
	headStart = 300 * time.Millisecond
)

// Dial opens a connection, as net.Dialer.DialContext does.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Guarded opens a TCP connection to a host and port that are within reach.
type Guarded func(ctx context.Context, reach Reach, address string) (net.Conn, error)

type guard struct {
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect Dial
}

// Guard returns a dialer that resolves the host once and hands connect only
// allowed IP addresses, so a name cannot change between the check and its use.
// A nil connect is the system's dialer.
func Guard(connect Dial) Guarded {
	if connect == nil {
		connect = new(net.Dialer).DialContext
	}
	return guard{net.DefaultResolver.LookupNetIP, connect}.dial
}

func (g guard) dial(ctx context.Context, reach Reach, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	var allowed []string
	for _, addr := range addrs {
		addr = addr.Unmap()
		if refusal := reach.check(addr); refusal != nil {
			err = refusal
		} else {
			allowed = append(allowed, net.JoinHostPort(addr.String(), port))
		}
	}
	switch len(allowed) {
	case 0:
		return nil, cmp.Or(err, fmt.Errorf("%s has no address", host))
	case 1:
		return g.connect(ctx, "tcp", allowed[0])
	}
	return g.race(ctx, allowed)
}

// race returns the first connection made. The caller cancels ctx afterwards.
func (g guard) race(ctx context.Context, addresses []string) (net.Conn, error) {
	won := make(chan net.Conn)
	failed := make(chan error, len(addresses))
	try := func(address string) {
		conn, err := g.connect(ctx, "tcp", address)
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			conn.Close()
			failed <- ctx.Err()
		}
	}
	var first error
	for unsettled := len(addresses); unsettled > 0; {
		var next <-chan time.Time
		if len(addresses) > 0 {
			go try(addresses[0])
			addresses, next = addresses[1:], time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			first = cmp.Or(first, err)
			unsettled--
		case <-next:
		}
	}
	return nil, first
}
