package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"
)

// certify writes NAME.pem and NAME.key for a host name or an address.
func (u *user) certify(name, host string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(u.t)
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(u.t)
	u.write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	u.write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))(u.t)})))
}

func TestTLSFollowsItsFilesAndLocalCommandsNeedNoSetup(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.certify("server", "weir.test")
	s := u.with("WEIR_TLS_CERT_FILE=server.pem", "WEIR_TLS_KEY_FILE=server.key").serve()
	contains(t, s.url, "https://")
	u.weir("status")

	afar := u.with("WEIR_URL="+s.url, "WEIR_TOKEN="+s.token, "WEIR_DATA=elsewhere")
	contains(t, afar.fails(1, "status", "--ca-file", "server.pem"), "is not trusted", "--ca-file")
	contains(t, afar.fails(1, "status", "--url", strings.Replace(s.url, "https", "http", 1)), "https://")

	u.certify("renewed", "127.0.0.1")
	u.write("server.pem", u.read("renewed.pem"))
	waitFor(t, "a warning about the pair that does not match", func() bool {
		contains(t, afar.fails(1, "status", "--ca-file", "renewed.pem"), "is not trusted")
		return strings.Contains(s.log(), "Still serving the previous TLS certificate")
	})
	u.write("server.key", u.read("renewed.key"))
	waitFor(t, "the renewed certificate", func() bool {
		p := afar.with("WEIR_CA_FILE=renewed.pem").launch("status")
		<-p.done
		return p.ProcessState.Success()
	})
	contains(t, afar.fails(1, "status"), "is not trusted")
	u.weir("status")
}

func TestHalfSetTLSStopsTheBoot(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("WEIR_LISTEN=127.0.0.1:0", "WEIR_TLS_CERT_FILE=a.pem")
	u.certify("a", "weir.test")
	u.certify("b", "weir.test")
	contains(t, u.fails(2, "serve"), "both tls.certFile and tls.keyFile")
	contains(t, u.with("WEIR_TLS_KEY_FILE=b.key").fails(2, "serve"), "a.pem and b.key", "does not match")
}

func TestServingBeyondLoopbackWithoutTLSWarns(t *testing.T) {
	t.Parallel()
	for address, warns := range map[string]bool{"127.0.0.1:0": false, ":0": true} {
		equal(t, "a warning on "+address, strings.Contains(newUser(t).serve("--listen", address).log(), "without TLS"), warns)
	}
}

func TestVersion(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	build := decode[struct{ Version, Go string }](t, u.weir("version", "--json"))
	equal(t, "the version of Go", build.Go, runtime.Version())
	contains(t, u.weir("version"), "weir "+build.Version+" (")
}
