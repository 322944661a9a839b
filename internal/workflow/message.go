package workflow

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/syntax"
)

func (c *compiler) email(n *node) *Action {
	f := c.fields(n, "to", "cc", "bcc", "subject", "text", "html")
	if !f.has("cc") && !f.has("bcc") {
		f.need("to")
	}
	if !f.has("text") && !f.has("html") {
		f.need("subject")
	}
	to, cc, bcc := typed(c, f.get("to"), asAddresses), typed(c, f.get("cc"), asAddresses), typed(c, f.get("bcc"), asAddresses)
	c.escapeHTML(f.get("html"))
	subject, text, html := typed(c, f.get("subject"), asLine), typed(c, f.get("text"), asTextOrJSON), typed(c, f.get("html"), asText)
	return action(func(e *evaluation) effect.Request {
		r := &effect.Email{To: to(e), Cc: cc(e), Bcc: bcc(e), Subject: subject(e), Text: text(e), HTML: html(e)}
		if len(r.To)+len(r.Cc)+len(r.Bcc) == 0 {
			e.fail(errors.New(`the email has no recipient; give "to", "cc" or "bcc" an address`))
		}
		return r
	})
}

// asAddresses takes a list, or addresses in one string with commas between.
func asAddresses(v any) ([]string, error) {
	texts, err := listOf(asText)(v)
	var addresses []string
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		list, err := mail.ParseAddressList(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("has %.80q, which is not an email address; write it like ops@example.com, with commas between several", text)
		}
		for _, address := range list {
			if spelled := address.String(); address.Name == "" {
				addresses = append(addresses, spelled[1:len(spelled)-1])
			} else {
				addresses = append(addresses, spelled)
			}
		}
	}
	return addresses, err
}

// asLine joins lines, so that the text cannot add a header.
func asLine(v any) (string, error) {
	text, err := asText(v)
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' }), " "), err
}

func (c *compiler) approval(n *node) *Action {
	f := c.fields(n, "title", "detail", "choices", "approvers", "quorum")
	title, detail := typed(c, f.need("title"), asGivenText), typed(c, f.get("detail"), asTextOrJSON)
	approvers := typed(c, f.get("approvers"), asNames)
	choices, quorum := fixed([]string{"approve", "reject"}), fixed(1)
	if f.has("choices") {
		choices = typed(c, f.get("choices"), asNames)
	}
	if f.has("quorum") {
		quorum = typed(c, f.get("quorum"), atLeast(1))
		if isConstant(f.get("quorum").template) && f.has("approvers") && isConstant(f.get("approvers").template) {
			if err := reachable(quorum(nil), approvers(nil)); err != nil {
				c.errorf(f.get("quorum"), "%v", err)
			}
		}
	}
	return action(func(e *evaluation) effect.Request {
		r := &effect.Approval{Title: title(e), Detail: detail(e), Choices: choices(e), Approvers: approvers(e), Quorum: quorum(e)}
		e.fail(reachable(r.Quorum, r.Approvers))
		return r
	})
}

func reachable(quorum int, approvers []string) error {
	if len(approvers) > 0 && quorum > len(approvers) {
		return fmt.Errorf(`"quorum" is %d, more than the approvers can give; lower it to %d or add approvers`, quorum, len(approvers))
	}
	return nil
}

// asNames refuses an empty list: approvers that an expression failed to find
// must not mean that anyone may answer.
func asNames(v any) ([]string, error) {
	names, err := listOf(asGivenText)(v)
	if err == nil && len(names) == 0 {
		err = errors.New("is empty; list at least one, or leave the key out")
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	}), err
}

func (c *compiler) emit(n *node) *Action {
	with := c.fields(n, "event").need("event")
	// The reference puts the attributes right under event, the schema under its with.
	if with.child("type") == nil || with.child("with") != nil {
		with = c.fields(with, "with").need("with")
	}
	if with.is(syntax.Null) || with.is(syntax.Object) && with.child("type") == nil {
		c.keyErrorf(with, `the event has no "type"; add one, such as com.example.order.placed`)
	}
	event := mapped(c, with, asEvent)
	return action(func(e *evaluation) effect.Request {
		r := &effect.Emit{Event: event(e)}
		if kind := r.Event["type"]; kind == nil || kind == "" {
			e.fail(errors.New(`the event has no "type"; give it a string`))
		}
		return r
	})
}

var textAttributes = []string{"id", "source", "type", "subject", "datacontenttype", "dataschema", "specversion"}

// asEvent drops null attributes, which CloudEvents counts as absent.
func asEvent(v any) (map[string]any, error) {
	attributes, err := asObject(v)
	event := make(map[string]any, len(attributes)+4)
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		attribute := attributes[name]
		var err error
		switch {
		case attribute == nil:
			continue
		case name == "time":
			attribute, err = asTimestamp(attribute)
		case slices.Contains(textAttributes, name):
			attribute, err = asText(attribute)
		case name != "data":
			if _, err = asText(attribute); err != nil {
				err = mustBe(attribute, `a string, number or boolean, or go under "data"`)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("has a %.80q that %w", name, err)
		}
		event[name] = attribute
	}
	return event, err
}

// asTimestamp also takes seconds since 1970, which is what jq's now gives.
func asTimestamp(v any) (string, error) {
	if text, ok := v.(string); ok {
		if _, err := time.Parse(time.RFC3339, text); err == nil {
			return text, nil
		}
	} else if seconds, ok := asNumber(v); ok && seconds >= 0 && seconds < 1e11 {
		return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC().Format(time.RFC3339Nano), nil
	}
	return "", errors.New("is not a time; write it like 2025-01-31T09:00:00Z, or as seconds since 1970")
}
