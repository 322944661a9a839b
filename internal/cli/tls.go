package cli

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/syntax"
)

// The operator's certificate seldom names 127.0.0.1, and may change at any time.
// So commands that find a server through its data folder ask for localName, and
// get a certificate that was made at boot and left in that folder.
const (
	localName            = "weir.invalid"
	localCertificateFile = "server.pem"
)

// A secureListener speaks TLS.
type secureListener struct {
	net.Listener
	localCertificate []byte // in PEM
}

// listenAsConfigured opens the API's address, with TLS if there is a certificate.
func listenAsConfigured(settings *config.Settings, log *slog.Logger) (net.Listener, error) {
	if settings.TLS == (config.TLS{}) {
		listener, err := listen(settings.Listen)
		if err == nil && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			log.Warn("Serving beyond this machine without TLS, so tokens and data travel unencrypted; set tls.certFile and tls.keyFile, unless a proxy in front encrypts", "address", listener.Addr())
		}
		return listener, err
	}
	if settings.TLS.CertFile == "" || settings.TLS.KeyFile == "" {
		return nil, usage("set both tls.certFile and tls.keyFile, or neither; they may name the same file")
	}
	pair := &keyPair{files: settings.TLS, log: log}
	if err := pair.load(); err != nil {
		return nil, usage("%w", err)
	}
	local, err := selfSigned(localName)
	if err != nil {
		return nil, err
	}
	listener, err := listen(settings.Listen)
	if err != nil {
		return nil, err
	}
	choose := func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if hello.ServerName == localName {
			return local, nil
		}
		return pair.current(), nil
	}
	return &secureListener{
		tls.NewListener(listener, &tls.Config{GetCertificate: choose, MinVersion: tls.VersionTLS12}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: local.Certificate[0]}),
	}, nil
}

func selfSigned(name string) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// A keyPair follows its files. They are read again at most once a second, when
// a client connects, which also sees through the links that Kubernetes swaps.
type keyPair struct {
	files config.TLS
	log   *slog.Logger

	mu          sync.Mutex
	read        time.Time
	chain, key  []byte
	certificate *tls.Certificate
	complaint   string
}

// current keeps the last good pair while the files are broken, as they are halfway through a renewal.
func (p *keyPair) current() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.read) < time.Second {
		return p.certificate
	}
	if err := p.load(); err == nil {
		p.complaint = ""
	} else if err.Error() != p.complaint {
		p.complaint = err.Error()
		p.log.Warn("Still serving the previous TLS certificate", "error", err)
	}
	return p.certificate
}

func (p *keyPair) load() error {
	p.read = time.Now()
	chain, chainErr := os.ReadFile(p.files.CertFile)
	key, keyErr := os.ReadFile(p.files.KeyFile)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return fmt.Errorf("reading tls.certFile and tls.keyFile: %w", err)
	}
	if p.certificate != nil && bytes.Equal(chain, p.chain) && bytes.Equal(key, p.key) {
		return nil
	}
	certificate, err := tls.X509KeyPair(syntax.Decode(chain), syntax.Decode(key))
	if err != nil {
		return fmt.Errorf("%s and %s must be a certificate chain and its unencrypted key, both in PEM: %w", p.files.CertFile, p.files.KeyFile, err)
	}
	p.chain, p.key, p.certificate = chain, key, &certificate
	if expiry := certificate.Leaf.NotAfter; expiry.Before(p.read) {
		p.log.Warn("The TLS certificate has expired, so clients will refuse it", "file", p.files.CertFile, "expired", expiry)
	} else {
		p.log.Info("Loaded the TLS certificate", "file", p.files.CertFile, "expires", expiry)
	}
	return nil
}
