package email

import (
	"crypto/sha256"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func compose(e *effect.Email, sender *mail.Address, key string, limit outcome.Limit) (*gomail.Msg, *fault.Fault) {
	var size int64
	for _, text := range slices.Concat(e.To, e.Cc, e.Bcc, []string{e.Subject, e.Text, e.HTML}) {
		size += int64(len(text))
	}
	if size > int64(limit.Bytes) {
		return nil, limit.Exceeded("the email", size)
	}
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	narrowDomain(sender)
	msg.FromMailAddress(sender)
	if f := address(msg, e); f != nil {
		return nil, f
	}
	msg.Subject(subjectLine(e.Subject))
	msg.SetGenHeader("Auto-Submitted", "auto-generated") // RFC 3834: no out-of-office replies
	msg.SetMessageID()
	if key != "" {
		// Mail systems drop a second copy with the same Message-ID.
		hash := sha256.Sum256([]byte(key))
		msg.SetMessageIDWithValue(fmt.Sprintf("%x%s", hash[:16], sender.Address[strings.LastIndexByte(sender.Address, '@'):]))
	}
	switch {
	case e.HTML == "":
		msg.SetBodyString(gomail.TypeTextPlain, e.Text)
	case e.Text == "":
		msg.SetBodyString(gomail.TypeTextHTML, e.HTML)
	default:
		msg.SetBodyString(gomail.TypeTextPlain, e.Text)
		msg.AddAlternativeString(gomail.TypeTextHTML, e.HTML)
	}
	return msg, nil
}

func address(msg *gomail.Msg, e *effect.Email) *fault.Fault {
	count := 0
	for _, field := range []struct {
		name    string
		entries []string
		set     func(...*mail.Address)
	}{{"to", e.To, msg.ToMailAddress}, {"cc", e.Cc, msg.CcMailAddress}, {"bcc", e.Bcc, msg.BccMailAddress}} {
		var recipients []*mail.Address
		for _, entry := range field.entries {
			if entry = strings.TrimSpace(entry); entry == "" {
				continue
			}
			list, err := mail.ParseAddressList(entry)
			if err != nil {
				return fault.Validation.New("%s has %q, which is not an address; write ada@example.com or Ada <ada@example.com>, with commas between several", field.name, entry)
			}
			for _, recipient := range list {
				narrowDomain(recipient)
			}
			recipients = append(recipients, list...)
		}
		if len(recipients) > 0 {
			field.set(recipients...)
			count += len(recipients)
		}
	}
	if count == 0 {
		return fault.Validation.New("the email has no recipient; give to, cc or bcc")
	}
	return nil
}
