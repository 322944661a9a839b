// Package email sends a workflow's mail through the operator's SMTP server.
package email

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fair"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

const (
	// maxConnections stays below what mail servers allow one client.
	maxConnections = 8
	// replyTimeout is the longest wait that RFC 5321 asks of a client. It frees
	// a connection's turn even when the task's own timeout is days.
	replyTimeout = 10 * time.Minute
	quitTimeout  = time.Second
	// badCredentials is the reply to a wrong username or password.
	badCredentials = 535
	badMailbox     = 553
)

// A Mailer is safe for concurrent use.
type Mailer struct {
	settings SMTP
	dial     egress.Guarded
	turns    *fair.Pool
}

// New does not check the settings: only a workflow that sends mail needs them.
func New(settings SMTP, dial egress.Guarded) *Mailer {
	return &Mailer{settings, dial, fair.NewPool(maxConnections)}
}

// Send hands one message to the server, for all of its recipients or for none.
func (m *Mailer) Send(ctx context.Context, e *effect.Email, key string, terms effect.Terms) effect.Result {
	s, f := m.settings.check()
	if f != nil {
		return effect.Result{Fault: f}
	}
	msg, f := compose(e, s.sender, key, outcome.Input(terms))
	if f != nil {
		return effect.Result{Fault: f}
	}
	if err := m.deliver(ctx, s, msg, terms.Party); err != nil {
		return effect.Result{Fault: s.explain(ctx, err)}
	}
	return effect.Result{Output: value.Of(map[string]any{"messageId": msg.GetMessageID()})}
}

func (m *Mailer) deliver(ctx context.Context, s *server, msg *gomail.Msg, party fair.Party) error {
	if err := m.turns.Acquire(ctx, party); err != nil {
		return err
	}
	defer m.turns.Release()
	// The operator chose the server, so no org's list applies.
	conn, err := m.dial(ctx, egress.Reach{All: true}, s.address())
	if err != nil {
		return err
	}
	defer conn.Close()
	// go-mail heeds a context only while it dials.
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	recipients, _ := msg.GetRecipients() // compose has made sure of some
	wide := slices.ContainsFunc(append(recipients, s.sender.Address), isWide)
	client, err := gomail.NewClient(s.Host, s.options(conn, wide)...)
	if err != nil {
		return err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	if offered, _ := session.Extension("SMTPUTF8"); wide && !offered {
		err = &textproto.Error{Code: badMailbox, Msg: "an address has letters outside ASCII before its @, and the server does not offer SMTPUTF8"}
	} else {
		err = client.SendWithSMTPClient(session, msg)
	}
	// A failed goodbye must not make a retry send the message again.
	if conn.SetDeadline(time.Now().Add(quitTimeout)) == nil {
		_ = session.Quit()
	}
	return err
}

func (s *server) options(conn net.Conn, wide bool) []gomail.Option {
	policy := gomail.NoTLS
	switch s.TLS {
	case startTLS:
		policy = gomail.TLSMandatory
	case implicitTLS:
		conn = tls.Client(conn, s.trust)
	}
	options := []gomail.Option{
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
		gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(s.trust),
		gomail.WithTimeout(replyTimeout), gomail.WithoutNoop(), gomail.WithoutRset(), gomail.WithHELO(greeting(conn)),
	}
	if !wide { // mail that asks for the extension may be returned by a later server that lacks it
		options = append(options, gomail.WithoutSMTPUTF8())
	}
	if s.Username != "" {
		options = append(options, gomail.WithUsername(s.Username), gomail.WithPassword(s.Password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthSCRAMSHA256, gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	return options
}

// explain gives a refusal the server's reply code as its status, so that a
// workflow can retry a 4xx and give up on a 5xx.
func (s *server) explain(ctx context.Context, err error) *fault.Fault {
	target := "mail server " + s.address()
	code := 0
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		code = refusal.ErrorCode()
	} else if reply, ok := errors.AsType[*textproto.Error](err); ok {
		code = reply.Code
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case code == badCredentials: // the reply is not quoted, as it may repeat them
		f := fault.Authentication.New("%s refused smtp.username and smtp.password", target)
		f.Status = code
		return f
	case code != 0:
		return outcome.Rejected(code, "%s: %v", target, err)
	case untrusted:
		return fault.Configuration.New("%s: %v; check smtp.host, or name the server's authority in smtp.caFile", target, err)
	case plaintext:
		return fault.Configuration.New("%s does not start with TLS; set smtp.tls to starttls, or change smtp.port", target)
	case strings.Contains(err.Error(), "does not support STARTTLS"): // go-mail has no value for this error
		return fault.Configuration.New("%s does not offer STARTTLS; change smtp.port, or set smtp.tls to none to send in the clear", target)
	case errors.Is(err, smtp.ErrUnencrypted):
		return fault.Configuration.New("%s: smtp.password is not sent in the clear; set smtp.tls to starttls or tls", target)
	}
	return outcome.Broken(ctx, target, err)
}
