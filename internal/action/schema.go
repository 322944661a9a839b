package action

import (
	"context"
	"fmt"
	"net/url"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func (a *Actions) fetchSchema(ctx context.Context, request *effect.SchemaFetch, terms effect.Terms) effect.Result {
	if request.CachedOnly {
		schema, result := a.schemas.Cached(request.Source, terms)
		result.Schema = schema
		return result
	}
	schema, result := a.schemas.ParsedBy(func(text []byte, _ *url.URL) (_ effect.Schema, err error) {
		// This runs on the cache's goroutine, where a panic would end the process.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("internal error: %T", cause)
			}
		}()
		return request.Compile(text)
	}).Get(ctx, request.Source, terms)
	// As a timeout or a refusal, the failure would pass for that of the task itself.
	if f := result.Fault; f != nil && f.Type != fault.Configuration.Type() {
		result.Fault = outcome.Rejected(f.Status, "the schema at %s cannot be fetched: %s", web.Display(request.Source.URL), f.Detail)
	}
	result.Schema = schema
	return result
}
