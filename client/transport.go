package client

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

func newHTTP(trust *tls.Config) *http.Client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: 50 * time.Second,
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// Trust replaces HTTP with a client that accepts these authorities instead of
// the system's. An empty serverName is the host in the server's URL.
func (c *Client) Trust(authorities *x509.CertPool, serverName string) {
	c.HTTP = newHTTP(&tls.Config{RootCAs: authorities, ServerName: serverName})
}

// checkRedirect stops where net/http would repeat a POST or a DELETE as a GET,
// whose success would pass for that of a change that was never made, and where
// the token would travel in the clear.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.Method != first.Method || first.URL.Scheme == "https" && next.URL.Scheme != "https" || len(via) >= 10 {
		return &Problem{
			Status: next.Response.StatusCode, Title: http.StatusText(next.Response.StatusCode),
			Detail: fmt.Sprintf("the server's address redirects to %s://%s; use its final address", next.URL.Scheme, next.URL.Host),
		}
	}
	return nil
}

// retryAfter is in whole seconds, and 0 for a response that may not be repeated
// unseen. Only 429 and 503 say that nothing was done: a gateway's 502 or 504 does not.
func retryAfter(response *http.Response) int {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	text := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return max(int(seconds), 1)
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(int((until.Sub(now)+time.Second-1)/time.Second), 1)
}
