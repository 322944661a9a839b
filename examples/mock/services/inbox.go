package services

import (
	"io"
	"log"
	"mime"
	"net/mail"
	"strings"

	"github.com/emersion/go-smtp"
)

// NewInbox takes any mail, logs it and delivers none.
func NewInbox(log *log.Logger) *smtp.Server {
	return smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &envelope{log: log}, nil }))
}

type envelope struct {
	log *log.Logger
	to  []string
}

func (e *envelope) Reset()                             { e.to = nil }
func (*envelope) Logout() error                        { return nil }
func (*envelope) Mail(string, *smtp.MailOptions) error { return nil }

func (e *envelope) Rcpt(to string, _ *smtp.RcptOptions) error {
	e.to = append(e.to, to)
	return nil
}

func (e *envelope) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	e.log.Printf("MAIL to %s: %q", strings.Join(e.to, ", "), subject)
	return err
}
