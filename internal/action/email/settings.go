package email

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/mail"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
)

// SMTP is the mail server, as the smtp.* settings describe it.
type SMTP struct {
	Host string
	// Port defaults to 587, or to 465 for "tls" and 25 for "none".
	Port               int
	Username, Password string
	// From is the sender, with or without a display name.
	From string
	// TLS is "starttls" (the default, which the server must offer), "tls" or "none".
	TLS string
	// CAFile is a PEM file of the authorities to trust instead of the system's.
	CAFile string
}

const (
	startTLS    = "starttls"
	implicitTLS = "tls"
	noTLS       = "none"
)

// A server is settings that have been checked, with their defaults filled in.
type server struct {
	SMTP
	sender *mail.Address
	trust  *tls.Config
}

func (s *server) address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// check runs for each message, so that a renewed CAFile needs no restart.
func (s SMTP) check() (*server, *fault.Fault) {
	switch {
	case s.Host == "" && s.From == "":
		return nil, fault.Configuration.New("email is not set up; set smtp.host to the mail server and smtp.from to the sender's address")
	case s.Host == "":
		return nil, fault.Configuration.New("email has no server; set smtp.host")
	case s.From == "":
		return nil, fault.Configuration.New("email has no sender; set smtp.from")
	case strings.Contains(s.Host, ":") && net.ParseIP(s.Host) == nil:
		return nil, fault.Configuration.New("smtp.host takes only a name or an IP address; the port goes in smtp.port")
	case s.Port < 0 || s.Port > 65535:
		return nil, fault.Configuration.New("smtp.port is %d; use 1 to 65535", s.Port)
	case s.Password != "" && s.Username == "":
		return nil, fault.Configuration.New("smtp.password is set without smtp.username")
	}
	sender, err := mail.ParseAddress(s.From)
	if err != nil {
		return nil, fault.Configuration.New("smtp.from is %q; use an address such as weir@example.com or Weir <weir@example.com>", s.From)
	}
	s.TLS = cmp.Or(strings.ToLower(s.TLS), startTLS)
	port, known := map[string]int{startTLS: 587, implicitTLS: 465, noTLS: 25}[s.TLS]
	if !known {
		return nil, fault.Configuration.New("smtp.tls is %q; use starttls, tls or none", s.TLS)
	}
	s.Port = cmp.Or(s.Port, port)
	trust := &tls.Config{ServerName: s.Host}
	if s.CAFile != "" {
		trust.RootCAs = x509.NewCertPool()
		if err := config.ReadAuthorities(trust.RootCAs, s.CAFile); err != nil {
			return nil, fault.Configuration.New("smtp.caFile: %v", err)
		}
	}
	return &server{s, sender, trust}, nil
}
