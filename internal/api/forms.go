package api

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

// maxSettingsSize limits the body of a plan, an org or a named limit.
const maxSettingsSize = 128 << 10

// NamePath picks one thing by its name.
type NamePath struct {
	Name string `path:"name"`
}

// IDPath names one thing by its id.
type IDPath struct {
	ID string `path:"id"`
}

// CursorParam asks for the page after the last.
type CursorParam struct {
	Cursor string `query:"cursor" doc:"The last reply's next."`
}

type pageQuery struct {
	Limit int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	CursorParam
}

// whole answers with a list that is not paged.
func whole[T any](items []T) (*reply[client.Page[T]], error) {
	return ok(client.Page[T]{Items: items}, nil)
}

func listing[T any](list func(*directory.Org) []T) func(*visit, *struct{}) (*reply[client.Page[T]], error) {
	return func(v *visit, _ *struct{}) (*reply[client.Page[T]], error) { return whole(list(v.Org)) }
}

func getting[T any](get func(*directory.Org, string) (T, error)) func(*visit, *NamePath) (*reply[T], error) {
	return func(v *visit, in *NamePath) (*reply[T], error) { return ok(get(v.Org, in.Name)) }
}

// putting serves a PUT whose body is read as a file of plans and orgs is, so
// that both take the same spellings and give the same messages.
func putting[T any](put func(directory.Caller, string, []byte) (T, error)) func(*visit, *NamePath) (*reply[T], error) {
	return func(v *visit, in *NamePath) (*reply[T], error) {
		text, err := v.body(maxSettingsSize, "the body")
		if err != nil {
			return nil, err
		}
		return ok(put(v.Caller, in.Name, text))
	}
}

// deleting serves a DELETE, which answers 204.
func deleting(remove func(directory.Caller, string) error) func(*visit, *NamePath) (*struct{}, error) {
	return func(v *visit, in *NamePath) (*struct{}, error) { return nil, remove(v.Caller, in.Name) }
}

func withSettings(op huma.Operation, description string, schema *huma.Schema) huma.Operation {
	op = withBody(op, description, "application/json", "application/yaml")
	for _, content := range op.RequestBody.Content {
		content.Schema = schema
	}
	return op
}
