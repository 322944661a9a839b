package directory

import (
	"net/url"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

const maxSinkURL = 4096

func (s *Sink) view(outcome client.Outcome) client.Sink {
	return client.Sink{URL: s.URL, Secret: s.Secret, Tasks: s.Tasks, Outcome: outcome}
}

// logged leaves out the URL's path and query, where many receivers put a credential.
func (s *Sink) logged() []byte {
	if s == nil {
		return nil
	}
	view := s.view("")
	if u, err := url.Parse(s.URL); err == nil {
		view.URL = u.Scheme + "://" + u.Host
	}
	return encode(view)
}

func (t *tenant) sinkUses(secret string) bool {
	return t.org.Sink != nil && t.org.Sink.Secret == secret
}

func isBearer(v any) bool {
	text, _ := value.Text(v)
	return text != "" && httpguts.ValidHeaderFieldValue(text)
}

func notBearer(name string) error {
	return problem.Invalid("the sink sends the secret %q as a bearer token, so its value must be one line of text", name)
}

// Sink returns the sink of the caller's org, or a 404 problem.
func (d *Directory) Sink(caller Caller) (client.Sink, error) {
	if sink := d.OrgByID(caller.Org.ID).Sink; sink != nil {
		return sink.view(""), nil
	}
	return client.Sink{}, problem.NotFound("the org %s has no sink; `weir sink set URL` gives it one", caller.Org.Name)
}

// PutSink sets the sink of the caller's org.
func (d *Directory) PutSink(caller Caller, spec client.Sink) (client.Sink, error) {
	return mirror.Changing(d.changing, func() (client.Sink, error) {
		t, err := d.tenantOf(caller)
		if err != nil {
			return client.Sink{}, err
		}
		sink := &Sink{URL: spec.URL, Secret: spec.Secret, Tasks: spec.Tasks}
		if err := t.checkSink(sink); err != nil {
			return client.Sink{}, err
		}
		if t.org.Sink != nil && *t.org.Sink == *sink {
			return sink.view(client.Unchanged), nil
		}
		outcome, action := put("sink", t.org.Sink != nil)
		return sink.view(outcome), d.setSink(caller, *t.org, action, sink)
	})
}

// checkSink repeats neither the URL nor an unknown name: either may be a credential.
func (t *tenant) checkSink(sink *Sink) error {
	u, err := url.Parse(sink.URL)
	s, known := t.secrets[sink.Secret]
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || len(sink.URL) > maxSinkURL:
		return problem.Invalid("the sink's url must begin with https:// or http:// and a host, and be at most %d bytes", maxSinkURL)
	case u.User != nil:
		return problem.Invalid("the sink's url cannot hold a user or password; keep a token in a secret, and give that secret's name")
	case sink.Secret != "" && !known:
		return problem.Invalid("the sink's secret must be the name of one of the org's secrets; set that first, with `weir secrets set NAME`")
	case known && !isBearer(s.value):
		return notBearer(sink.Secret)
	}
	return nil
}

// DeleteSink leaves the caller's org without a sink.
func (d *Directory) DeleteSink(caller Caller) error {
	return d.changing.Change(func() error {
		if _, err := d.Sink(caller); err != nil {
			return err
		}
		return d.setSink(caller, *d.OrgByID(caller.Org.ID), "sink.delete", nil)
	})
}

func (d *Directory) setSink(caller Caller, org Org, action string, sink *Sink) error {
	c := change{entry: store.Change{Org: org.ID, Action: action, Subject: org.Name, Before: org.Sink.logged(), After: sink.logged()}, orgs: []*Org{&org}}
	org.Sink = sink
	c.PutOrg(d.row(&org))
	return d.commit(caller, &c)
}
