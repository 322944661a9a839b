package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// inMemory plays every server, over pipes. The proxy answers with a status, and
// then echoes; asked gets what was dialled, or what the proxy was asked for.
func inMemory(status int, asked chan<- string) Dial {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		if address != "10.0.0.9:3128" {
			asked <- "direct " + address
			return nil, errUnplugged
		}
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			if r, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				asked <- r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
				fmt.Fprintf(far, "HTTP/1.1 %d Done\r\n\r\n", status)
				_, _ = io.Copy(far, far)
			}
		}()
		return near, nil
	}
}

var company = Proxy{URL: &url.URL{Scheme: "http", Host: "10.0.0.9:3128", User: url.UserPassword("u", "hunter2")}, Domains: []string{"partner.test"}}

func TestTheProxyGetsOnlyCheckedAddressesAndNamesThatAreVouchedFor(t *testing.T) {
	const credentials = " Basic dTpodW50ZXIy"
	for _, c := range []struct {
		reach         Reach
		address, want string
	}{
		{Reach{}, "203.0.113.7:443", "CONNECT 203.0.113.7:443" + credentials},
		{Reach{}, "API.partner.test:443", "CONNECT API.partner.test:443" + credentials},
		{Reach{All: true}, "10.1.1.1:80", "direct 10.1.1.1:80"},
		{Reach{}, "10.1.1.1:80", ""},
		{Reach{}, "10.0.0.9:3128", ""},
		{Reach{All: true}, "[fe80::1]:80", ""},
	} {
		asked := make(chan string, 1)
		conn, err := company.Guard(inMemory(200, asked))(t.Context(), c.reach, c.address)
		close(asked)
		if _, refused := errors.AsType[*Refusal](err); <-asked != c.want || refused != (c.want == "") || (err == nil) != strings.HasPrefix(c.want, "CONNECT") {
			t.Fatalf("%+v: the error is %v", c, err)
		}
		if err == nil {
			fmt.Fprintln(conn, "through")
			if line, _ := bufio.NewReader(conn).ReadString('\n'); line != "through\n" {
				t.Errorf("the tunnel gave %q", line)
			}
			conn.Close()
		}
	}
	for _, host := range []string{"notpartner.test", "partner.test.other.test", "other.test#.partner.test"} {
		if company.vouchesFor(host) {
			t.Errorf("%s is vouched for", host)
		}
	}
}

func TestAProxysRefusalNamesTheSettingAndNoCredential(t *testing.T) {
	for status, advice := range map[int]string{407: "password in egress.proxy", 403: "egress.proxyDomains"} {
		_, err := company.Guard(inMemory(status, make(chan string, 1)))(t.Context(), Reach{}, "203.0.113.7:443")
		if err == nil || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%d gave %v", status, err)
		}
	}
}
