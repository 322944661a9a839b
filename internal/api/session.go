package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/console"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
)

// sameOrigin guards what a browser's cookie allows. A token in a header needs no
// guard, and some senders of webhooks give an Origin of their own.
func sameOrigin(v *visit) error {
	if new(http.CrossOriginProtection).Check(v.request) != nil {
		return problem.New(http.StatusForbidden, "this request came from another site's page; use the console itself, or send a token")
	}
	return nil
}

// identify finds the caller by the token that it gave, or else by its session.
func (s *server) identify(v *visit, token string) (err error) {
	if token == "" {
		if token = console.SessionToken(s.Vault, v.request, time.Now()); token != "" {
			if err := sameOrigin(v); err != nil {
				return err
			}
			// No cache knows that a cookie is a credential, and no page may run a reply as a script.
			v.writer.Header().Set("Cache-Control", "no-store")
			v.writer.Header().Set("X-Content-Type-Options", "nosniff")
		}
	}
	v.Caller, err = s.Directory.Authenticate(token, v.request.Header.Get("Weir-Org"))
	return err
}

func sessionOf(c directory.Caller) (*reply[client.Session], error) {
	return ok(client.Session{SignedIn: true, Name: c.Name, Role: string(c.Role), Org: c.Org.Name, Instance: c.Instance}, nil)
}

func (s *server) sessionRoutes() {
	open(s, describe("getSession", "GET /v1/session", "Say who is calling, if anyone"), nil, func(v *visit, _ *struct{}) (*reply[client.Session], error) {
		if s.identify(v, token(v.request, false)) != nil {
			return ok(client.Session{}, nil)
		}
		return sessionOf(v.Caller)
	})
	open(s, describe("signIn", "POST /v1/session", "Sign a browser in, with a token or a link's code"), sameOrigin, s.signIn)
	open(s, describe("signOut", "DELETE /v1/session", "Sign a browser out"), sameOrigin, func(v *visit, _ *struct{}) (*struct{}, error) {
		http.SetCookie(v.writer, console.SignedOutCookie(v.request))
		return nil, nil
	})

	link := describe("createLink", "POST /v1/session/links", "Make a link that signs a browser in as this token, once")
	link.DefaultStatus = http.StatusCreated
	route(s, directory.NeedView, link, func(v *visit, _ *struct{}) (*reply[client.ConsoleLink], error) {
		bearer := token(v.request, false)
		if bearer == "" { // or a session could renew itself for ever
			return nil, problem.New(http.StatusForbidden, "a link needs the token itself; run `weir console`")
		}
		v.writer.Header().Set("Cache-Control", "no-store")
		return ok(console.NewLink(s.Store, bearer, time.Now()))
	})
}

func (s *server) signIn(v *visit, in *struct{ Body client.SignIn }) (_ *reply[client.Session], err error) {
	token := strings.TrimSpace(in.Body.Token)
	if (token == "") == (in.Body.Code == "") {
		return nil, problem.Invalid("give either a token or a link's code")
	}
	if token == "" {
		if token, err = console.SpendLink(s.Store, in.Body.Code, time.Now()); err != nil {
			return nil, err
		}
	}
	caller, err := s.Directory.Authenticate(token, "")
	if err == nil {
		err = caller.May(directory.NeedView)
	}
	if err != nil {
		return nil, err
	}
	http.SetCookie(v.writer, console.SessionCookie(s.Vault, v.request, token, time.Now()))
	return sessionOf(caller)
}
