package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/weir/weir/client"
)

const mails = `
do:
  - tell:
      call: email
      with: {to: owner@example.com, bcc: [audit@example.com], subject: 'Order ${ .n } has shipped', text: It arrives on Tuesday.}`

// A letter is an SMTP session that insists on signing in, and what it received.
type letter struct {
	inbox            chan<- letter
	user, from, text string
	to               []string
}

func (*letter) Reset()                   {}
func (*letter) Logout() error            { return nil }
func (*letter) AuthMechanisms() []string { return []string{sasl.Plain} }

func (l *letter) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if password != secret {
			return smtp.ErrAuthFailed
		}
		l.user = user
		return nil
	}), nil
}

func (l *letter) Mail(from string, _ *smtp.MailOptions) error {
	if l.from = from; l.user == "" {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (l *letter) Rcpt(to string, _ *smtp.RcptOptions) error {
	l.to = append(l.to, to)
	return nil
}

func (l *letter) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	l.text = string(text)
	l.inbox <- *l
	return err
}

// mailServer lets clients sign in only over TLS. It saves the settings that
// reach it, all but the certificate and the password, as mail.yaml.
func mailServer(u *user, mode string) <-chan letter {
	certified := httptest.NewTLSServer(nil) // for its certificate for 127.0.0.1
	certified.Close()
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})))

	inbox := make(chan letter, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &letter{inbox: inbox}, nil }))
	server.TLSConfig, server.ErrorLog = &tls.Config{Certificates: certified.TLS.Certificates}, log.New(io.Discard, "", 0)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(u.t)
	u.write("mail.yaml", fmt.Sprintf("smtp: {host: 127.0.0.1, port: %d, tls: %s, username: weir, from: Weir <weir@example.com>}", listener.Addr().(*net.TCPAddr).Port, mode))
	if mode == "tls" {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }() // until Close
	u.t.Cleanup(func() { server.Close() })
	return inbox
}

func TestEmailGoesOverTLSWithAuthentication(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"starttls", "tls"} {
		t.Run(mode, func(t *testing.T) {
			u := newUser(t).with("WEIR_SMTP_PASSWORD="+secret, "WEIR_SMTP_CA_FILE=ca.pem", "WEIR_LOG_LEVEL=debug")
			inbox := mailServer(u, mode)
			s := u.serve("--config", "mail.yaml")
			s.apply("mails", mails)
			for _, output := range []string{
				s.output(s.start("mails", `{"n": 7}`)),
				u.weir("run", u.define("mails", mails), "--input", `{"n": 7}`, "--config", "mail.yaml"),
			} {
				if len(inbox) == 0 {
					t.Fatal("the run completed, and no mail had arrived")
				}
				got := <-inbox
				equal(t, "the envelope", append([]string{got.user, got.from}, got.to...), []string{"weir", "weir@example.com", "owner@example.com", "audit@example.com"})
				contains(t, got.text, "Subject: Order 7 has shipped", "It arrives on Tuesday.", decode[struct{ MessageID string }](t, output).MessageID)
			}
			hidden(t, secret, "the API and the log", s.allShown()+s.log())
		})
	}
}

func TestEmailThatCannotBeSentSaysWhatToFix(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	inbox, file := mailServer(u, "starttls"), u.define("mails", mails)
	s := u.serve()
	s.apply("mails", mails)
	contains(t, s.ends(s.start("mails", `{}`), client.Faulted).Error.Detail, "smtp.host", "smtp.from")
	contains(t, u.fails(1, "run", file), "smtp.host", "smtp.from")

	contains(t, u.with("WEIR_SMTP_PASSWORD="+secret).fails(1, "run", file, "--config", "mail.yaml"), "certificate", "smtp.caFile")
	report := u.with("WEIR_SMTP_PASSWORD=not-the-password", "WEIR_SMTP_CA_FILE=ca.pem").fails(1, "run", file, "--config", "mail.yaml")
	contains(t, report, "535", "smtp.password")
	hidden(t, "not-the-password", "the error", report)
	equal(t, "mails", len(inbox), 0)
}
