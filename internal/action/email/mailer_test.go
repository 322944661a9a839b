package email

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"mime"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

// A delivery is an SMTP session, and what the server knows of it.
type delivery struct {
	inbox      chan delivery
	conn       *smtp.Conn
	encrypted  bool
	user, from string
	to         []string
	text       string
	greeting   string
}

func (*delivery) Reset()                   {}
func (*delivery) Logout() error            { return nil }
func (*delivery) AuthMechanisms() []string { return []string{sasl.Plain} }

func (d *delivery) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if d.user = user; password != "right-password" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (d *delivery) Mail(from string, _ *smtp.MailOptions) error {
	d.from, d.greeting = from, d.conn.Hostname()
	_, d.encrypted = d.conn.TLSConnectionState()
	return nil
}

func (d *delivery) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code := map[string]int{"busy@example.com": 451, "nobody@example.com": 550}[to]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "not now or not ever"}
	}
	d.to = append(d.to, to)
	return nil
}

func (d *delivery) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	d.text = string(text)
	d.inbox <- *d
	return err
}

func listen(t *testing.T) (net.Listener, SMTP) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, SMTP{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, From: "Weir <weir@example.com>"}
}

// serve runs a mail server in a TLS mode and returns the settings that fit it.
func serve(t *testing.T, mode string) (SMTP, chan delivery) {
	listener, settings := listen(t)
	settings.TLS, settings.Username, settings.Password = mode, "weir", "right-password"
	inbox := make(chan delivery, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &delivery{inbox: inbox, conn: c}, nil }))
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	if mode != noTLS {
		certified := httptest.NewTLSServer(nil) // for its certificate for 127.0.0.1
		certified.Close()
		server.TLSConfig = &tls.Config{Certificates: certified.TLS.Certificates}
		settings.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(settings.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if mode == implicitTLS {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return settings, inbox
}

func send(t *testing.T, settings SMTP, e effect.Email, key string) effect.Result {
	return New(settings, egress.Guard(nil)).Send(t.Context(), &e, key, calltest.Operator)
}

func header(t *testing.T, d delivery) mail.Header {
	msg, err := mail.ReadMessage(strings.NewReader(d.text))
	if err != nil {
		t.Fatal(err)
	}
	return msg.Header
}

var note = effect.Email{To: []string{"ada@example.com"}, Subject: "Hello", Text: "Hi"}

func TestEachTLSModeDelivers(t *testing.T) {
	for _, mode := range []string{"", implicitTLS, noTLS} {
		settings, inbox := serve(t, mode)
		calltest.Output(t, send(t, settings, note, "k"))
		if d := <-inbox; d.encrypted != (mode != noTLS) || d.user != "weir" || d.from != "weir@example.com" {
			t.Errorf("mode %q delivered %+v", mode, d)
		}
	}
}

func TestTheMessage(t *testing.T) {
	settings, inbox := serve(t, noTLS)
	calltest.Output(t, send(t, settings, effect.Email{
		To:      []string{"Adà <ada@example.com>, bob@example.com", "=?utf-8?q?x=0D=0AX-Added=3A_1?= <x@example.com>"},
		Cc:      []string{" ", "cy@example.com"},
		Bcc:     []string{"hidden@example.com"},
		Subject: "Café\r\nX-Added: 1",
		Text:    "one\n.\ntwo", HTML: "<p>three</p>",
	}, ""))
	d := <-inbox
	h := header(t, d)
	if want := strings.Fields("ada@example.com bob@example.com x@example.com cy@example.com hidden@example.com"); !slices.Equal(d.to, want) {
		t.Errorf("went to %v", d.to)
	}
	if subject, _ := new(mime.WordDecoder).DecodeHeader(h.Get("Subject")); subject != "Café X-Added: 1" || h.Get("X-Added") != "" {
		t.Errorf("the subject is %q in %v", subject, h)
	}
	if strings.Contains(d.text, "hidden") || !strings.HasPrefix(h.Get("Content-Type"), "multipart/alternative") ||
		!strings.Contains(d.text, "one\r\n.\r\ntwo") || !strings.Contains(d.text, "<p>three</p>") {
		t.Errorf("the message is\n%s", d.text)
	}
}

func TestTheMessageIDFollowsTheKey(t *testing.T) {
	settings, inbox := serve(t, noTLS)
	var ids []string
	for _, key := range []string{"run/1", "run/1", "run/2"} {
		output := calltest.Output(t, send(t, settings, note, key)).(map[string]any)
		id := header(t, <-inbox).Get("Message-ID")
		if ids = append(ids, id); output["messageId"] != id || !strings.HasSuffix(id, "@example.com>") {
			t.Errorf("sent %s and returned %v", id, output)
		}
	}
	if ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("got %v", ids)
	}
}

func TestFaults(t *testing.T) {
	good, inbox := serve(t, startTLS)
	plain, plainInbox := serve(t, noTLS)
	for _, tc := range []struct {
		change func(*SMTP, *effect.Email)
		kind   fault.Kind
		status int
		words  string
	}{
		{func(_ *SMTP, e *effect.Email) { e.Cc = []string{"busy@example.com"} }, fault.Communication, 451, "busy@example.com"},
		{func(_ *SMTP, e *effect.Email) { e.Cc = []string{"nobody@example.com"} }, fault.Communication, 550, "not now or not ever"},
		{func(_ *SMTP, e *effect.Email) { e.Cc = []string{"a@example.com\r\nBcc: b@example.com"} }, fault.Validation, 400, "cc has"},
		{func(_ *SMTP, e *effect.Email) { e.To = nil }, fault.Validation, 400, "no recipient"},
		{func(_ *SMTP, e *effect.Email) { e.HTML = strings.Repeat("a", 15<<20) }, fault.Runtime, 413, "actionInputSize"},
		{func(s *SMTP, _ *effect.Email) { s.Password = "wrong-password" }, fault.Authentication, 535, "smtp.password"},
		{func(s *SMTP, _ *effect.Email) { s.Port = plain.Port }, fault.Configuration, 400, "does not offer STARTTLS"},
		{func(s *SMTP, _ *effect.Email) { s.TLS = implicitTLS }, fault.Configuration, 400, "does not start with TLS"},
		{func(s *SMTP, _ *effect.Email) { s.TLS = "ssl" }, fault.Configuration, 400, "smtp.tls"},
		{func(s *SMTP, _ *effect.Email) { s.CAFile = "" }, fault.Configuration, 400, "smtp.caFile"},
		{func(s *SMTP, _ *effect.Email) { s.CAFile += ".missing" }, fault.Configuration, 400, "smtp.caFile"},
		{func(s *SMTP, _ *effect.Email) { s.Host = "" }, fault.Configuration, 400, "smtp.host"},
		{func(s *SMTP, _ *effect.Email) { s.Host += ":25" }, fault.Configuration, 400, "smtp.port"},
		{func(s *SMTP, _ *effect.Email) { s.From = "" }, fault.Configuration, 400, "smtp.from"},
	} {
		settings, e := good, note
		tc.change(&settings, &e)
		if detail := calltest.Fault(t, send(t, settings, e, "k"), tc.kind, tc.status, tc.words); strings.Contains(detail, settings.Password) {
			t.Errorf("the password is in %q", detail)
		}
	}
	if n := len(inbox) + len(plainInbox); n > 0 {
		t.Errorf("%d messages went out despite their faults", n)
	}
}

func TestOrgsTakeTurnsAtTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(SMTP{Host: "mail.test", From: "weir@example.com"}, func(context.Context, egress.Reach, string) (net.Conn, error) {
			time.Sleep(time.Second)
			return nil, io.EOF
		})
		var flood sync.WaitGroup
		defer flood.Wait()
		for range 20 * maxConnections {
			flood.Go(func() { m.Send(t.Context(), &note, "", calltest.Org(1)) })
		}
		synctest.Wait()
		start := time.Now()
		m.Send(t.Context(), &note, "", calltest.Org(2))
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("the quiet org took %v, want one wait and its own second", took)
		}
	})
}

func TestAnOrgsListDoesNotApplyToTheServer(t *testing.T) {
	settings, inbox := serve(t, noTLS)
	calltest.Output(t, New(settings, egress.Guard(nil)).Send(t.Context(), &note, "k", calltest.Org(1)))
	if d := <-inbox; !slices.Equal(d.to, note.To) {
		t.Errorf("went to %v", d.to)
	}
}

func TestCancellingStopsAWaitForASilentServer(t *testing.T) {
	listener, settings := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		conn, err := listener.Accept()
		if cancel(); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	calltest.Fault(t, New(settings, egress.Guard(nil)).Send(ctx, &note, "k", calltest.Operator), fault.Runtime, 500, "cancelled")
}

func TestTheSizeAtItsLimitAndOnePast(t *testing.T) {
	settings, _ := serve(t, noTLS)
	m, terms := New(settings, egress.Guard(nil)), calltest.Operator
	terms.InputSize = 22
	calltest.Output(t, m.Send(t.Context(), &note, "k", terms))
	terms.InputSize--
	calltest.Fault(t, m.Send(t.Context(), &note, "k", terms), fault.Runtime, 413, "22 bytes, over the actionInputSize limit of 21")
}
