package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

// asHuma encodes as the other replies are, with a quicker encoder.
var asHuma = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// serveStart does by hand what huma does by reflection, which is a tenth of
// all that a start costs. huma still describes the operation.
func (s *server) serveStart(w http.ResponseWriter, r *http.Request) {
	v := &visit{Context: r.Context(), request: r, writer: w, door: s.door}
	defer v.leave()
	out, err := s.admitAndStart(v)
	if v.limitReply(); err != nil {
		s.refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(out.Status)
	if json.MarshalWrite(w, out.Body, asHuma) == nil { // or else the caller has gone
		_, _ = w.Write(newline)
	}
}

var newline = []byte("\n")

func (s *server) admitAndStart(v *visit) (*varied[*client.Run], error) {
	r := v.request
	if err := s.identify(v, token(r, false)); err != nil {
		return nil, err
	}
	if err := v.May(directory.NeedTrigger); err != nil {
		return nil, err
	}
	var in startRequest
	in.Namespace, in.Name, in.Key = r.PathValue("namespace"), r.PathValue("name"), r.Header.Get("Idempotency-Key")
	if r.URL.RawQuery != "" {
		query := r.URL.Query()
		in.Version, in.Source, in.Wait = query.Get("version"), query.Get("source"), query.Get("wait")
	}
	return s.start(v, &in)
}

// describing returns a server whose routes get into the description, and are not served.
func (s *server) describing() *server { return &server{api: describer{s.api}} }

type describer struct{ huma.API }

func (describer) Adapter() huma.Adapter { return nowhere{} }

type nowhere struct{ http.Handler }

func (nowhere) Handle(*huma.Operation, func(huma.Context)) {}
