// Package action carries out the requests of package effect that reach outside
// the engine: HTTP and OpenAPI calls, mail, scripts and shell commands.
package action

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/action/email"
	"github.com/weir/weir/internal/action/openapi"
	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/action/script"
	"github.com/weir/weir/internal/action/shell"
	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const defaultTimeout = 5 * time.Minute

var errDefaultTimeout = errors.New("no answer within the default of 5 minutes; give the task a timeout to wait longer")

// SMTP is the mail server for call: email.
type SMTP = email.SMTP

// Config is the operator's part of how calls are made. The zero value works.
type Config struct {
	SMTP   SMTP
	Egress config.Egress
	Keeper web.Keeper
	// AllowShell opens run.shell to the operator's org, and to no other.
	AllowShell bool
	UserAgent  string
	// Dial replaces the system's dialer. It is behind the egress guard, so it
	// gets only allowed IP addresses, never names.
	Dial egress.Dial
}

// Actions holds what calls share: connections, tokens and fetched documents.
type Actions struct {
	web        *web.Client
	openAPI    *openapi.Client
	mailer     *email.Mailer
	sandbox    *script.Sandbox
	shell      *shell.Runner
	sources    *web.Documents[string]
	schemas    *web.Documents[effect.Schema]
	allowShell bool
}

// New opens nothing: connections are made when calls need them.
func New(c Config) *Actions {
	proxy := egress.Proxy{URL: c.Egress.Proxy, Domains: c.Egress.ProxyDomains, Roots: c.Egress.Roots}
	client := web.New(proxy.Guard(c.Dial), web.Options{UserAgent: cmp.Or(c.UserAgent, "weir"), Roots: c.Egress.Roots, Keeper: c.Keeper})
	return &Actions{
		web:        client,
		openAPI:    openapi.New(client),
		mailer:     email.New(c.SMTP, egress.Guard(c.Dial)),
		sandbox:    script.New(),
		shell:      shell.New(),
		sources:    web.NewDocuments(client, outcome.Script, func(code []byte, _ *url.URL) (string, error) { return string(code), nil }),
		schemas:    web.NewDocuments[effect.Schema](client, outcome.Output, nil),
		allowShell: c.AllowShell,
	}
}

// Do blocks until the call ends or ctx does. It is safe for concurrent use.
func (a *Actions) Do(ctx context.Context, call effect.Call) effect.Result {
	switch r := call.Request.(type) {
	case *effect.Script:
		return a.runScript(ctx, r, call.Terms)
	case *effect.Shell:
		return a.runShell(ctx, r, call.Terms)
	case *effect.SchemaFetch:
		return a.fetchSchema(ctx, r, call.Terms)
	}
	return a.callOut(ctx, call)
}

// callOut makes the calls that wait on another system, and so have a default timeout.
func (a *Actions) callOut(ctx context.Context, call effect.Call) effect.Result {
	ctx = web.WithTrace(ctx, call.Trace)
	if !call.Timed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, defaultTimeout, errDefaultTimeout)
		defer cancel()
	}
	switch r := call.Request.(type) {
	case *effect.HTTP:
		return a.web.Call(ctx, r, call.Key, call.Terms)
	case *effect.OpenAPI:
		return a.openAPI.Call(ctx, r, call.Key, call.Terms)
	case *effect.Email:
		return a.mailer.Send(ctx, r, call.Key, call.Terms)
	}
	return effect.Result{Fault: fault.Runtime.New("%T is not an action", call.Request)}
}

func (a *Actions) runShell(ctx context.Context, request *effect.Shell, terms effect.Terms) effect.Result {
	switch {
	case terms.Shell, terms.Operator && a.allowShell:
		return a.shell.Run(ctx, request, terms)
	case terms.Operator:
		return effect.Result{Fault: fault.Authorization.New("run.shell is turned off; pass --allow-shell to weir to let workflows run commands on this machine")}
	}
	return effect.Result{Fault: fault.Authorization.New("run.shell is turned off for this org; to allow it, an admin sets shell: true on the org")}
}

func (a *Actions) runScript(ctx context.Context, request *effect.Script, terms effect.Terms) effect.Result {
	if request.Source == nil {
		return a.sandbox.Run(ctx, request, terms)
	}
	code, fetch := a.sources.Get(ctx, *request.Source, terms)
	if fetch.Fault != nil {
		return fetch
	}
	fetched := *request
	fetched.Code, fetched.Source = code, nil
	result := a.sandbox.Run(ctx, &fetched, terms)
	result.Secrets = append(result.Secrets, fetch.Secrets...)
	return result
}

// Close releases idle connections. Calls in progress end with their contexts.
func (a *Actions) Close() { a.web.Close() }
