// Package action carries out the requests of package effect that reach outside
// the engine: HTTP and OpenAPI calls, mail, scripts and shell commands.
package action

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/action/email"
	"github.com/weir/weir/internal/action/openapi"
	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const defaultTimeout = 5 * time.Minute

var errDefaultTimeout = errors.New("no answer within the default of 5 minutes; give the task a timeout to wait longer")

// SMTP is the mail server for call: email.
type SMTP = email.SMTP

// Config is the operator's part of how calls are made. The zero value works.
type Config struct {
	SMTP       SMTP
	AllowShell bool
	UserAgent  string
	// Dial replaces the system's dialer. It is behind the egress guard, so it
	// gets only allowed IP addresses, never names.
	Dial egress.Dial
}

// Actions holds what calls share: connections, tokens and fetched documents.
type Actions struct {
	web     *web.Client
	openAPI *openapi.Client
	mailer  *email.Mailer
}

// New opens nothing: connections are made when calls need them.
func New(config Config) *Actions {
	dial := egress.Guard(config.Dial)
	client := web.New(dial, cmp.Or(config.UserAgent, "weir"))
	return &Actions{
		web:     client,
		openAPI: openapi.New(client),
		mailer:  email.New(config.SMTP, dial),
	}
}

// Do blocks until the call ends or ctx does. It is safe for concurrent use.
func (a *Actions) Do(ctx context.Context, call effect.Call) effect.Result {
	if !call.Timed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, defaultTimeout, errDefaultTimeout)
		defer cancel()
	}
	switch r := call.Request.(type) {
	case *effect.HTTP:
		return a.web.Call(ctx, r, call.Key)
	case *effect.OpenAPI:
		return a.openAPI.Call(ctx, r, call.Key)
	case *effect.Email:
		return a.mailer.Send(ctx, r, call.Key)
	}
	return effect.Result{Fault: fault.Runtime.New("%T is not an action", call.Request)}
}

// Close releases idle connections. Calls in progress end with their contexts.
func (a *Actions) Close() { a.web.Close() }
