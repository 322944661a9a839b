package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Proxy is an HTTP proxy behind the guard. It is asked for a tunnel to the
// address that the guard has checked, and not to a name, which it might resolve
// to one that the guard refuses. Private and loopback addresses are dialled directly.
type Proxy struct {
	URL *url.URL // nil for none
	// Domains are the exception: the operator vouches for the names in them, so
	// the proxy gets those as they are, and they need not resolve here.
	Domains []string
	Roots   *x509.CertPool // for an https proxy; nil for the system's
}

// Guard is the package's Guard, through the proxy.
func (p Proxy) Guard(connect Dial) Guarded {
	direct := Guard(connect)
	if p.URL == nil {
		return direct
	}
	checked := Guard(func(ctx context.Context, _, address string) (net.Conn, error) {
		if to, err := netip.ParseAddrPort(address); err != nil || internal(to.Addr().WithZone("")) != "" {
			return direct(ctx, Reach{All: true}, address) // the caller's reach has been checked
		}
		return p.tunnel(ctx, direct, address)
	})
	return func(ctx context.Context, reach Reach, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); p.vouchesFor(host) {
			return p.tunnel(ctx, direct, address)
		}
		return checked(ctx, reach, address)
	}
}

func (p Proxy) vouchesFor(host string) bool {
	host = strings.ToLower(host)
	// A proxy could read another character as the end of the name.
	plain := strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
	return plain && slices.ContainsFunc(p.Domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) })
}

func (p Proxy) tunnel(ctx context.Context, direct Guarded, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	port := map[string]string{"http": "80", "https": "443"}[p.URL.Scheme]
	raw, err := direct(ctx, Reach{All: true}, net.JoinHostPort(p.URL.Hostname(), cmp.Or(p.URL.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("reaching the proxy: %w", err)
	}
	conn := raw
	if p.URL.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: p.URL.Hostname(), RootCAs: p.Roots})
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	if err = p.ask(conn, address); !stop() {
		err = fmt.Errorf("waiting for the proxy: %w", ctx.Err())
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

func (p Proxy) ask(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := p.URL.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return fmt.Errorf("asking the proxy: %w", err)
	}
	// Nothing follows the answer until the client speaks, so the buffer can be dropped.
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 64<<10)), request) //nolint:bodyclose // its body is the tunnel
	switch {
	case err != nil:
		return fmt.Errorf("reading the proxy's answer: %w", err)
	case answer.StatusCode == http.StatusProxyAuthRequired:
		return fmt.Errorf("the proxy answered %d; put the right user and password in egress.proxy", answer.StatusCode)
	case answer.StatusCode/100 != 2:
		return fmt.Errorf("the proxy answered %d to CONNECT %s; if it allows hosts by name, add the host to egress.proxyDomains", answer.StatusCode, address)
	}
	return nil
}
