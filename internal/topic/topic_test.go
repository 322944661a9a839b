package topic

import (
	"slices"
	"testing"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

func compileFilter(t *testing.T, filter string) *workflow.Filter {
	t.Helper()
	def, err := workflow.Compile([]byte("document: {dsl: 1.0.3, namespace: a, name: b, version: 1.0.0}\ndo: [{l: {listen: {to: {one: " + filter + "}}}}]"))
	if err != nil {
		t.Fatal(err)
	}
	return Filters(def)[0]
}

func event(text string) map[string]any { return value.Trusted([]byte(text)).Value().(map[string]any) }

func TestAnAcceptedEventIsFiledWhereItsListenerLooks(t *testing.T) {
	const byID, byTwo = `{with: {type: a}, correlate: {id: {from: .data.id}}}`, `{with: {type: a}, correlate: {id: {from: .data.id}, n: {from: .data.n}}}`
	for _, test := range []struct {
		filter, event   string
		bound           Bound
		filed, accepted bool
	}{
		{`{with: {type: a.b}}`, `{"type":"a.b"}`, nil, true, true},
		{`{with: {type: a.b}}`, `{"type":"axb"}`, nil, false, false},
		{`{with: {type: 'a\..*'}}`, `{"type":"a.b"}`, nil, true, true},
		{`{with: {type: 'a\..*'}}`, `{"type":"xa.b"}`, nil, false, false},
		{`{with: {subject: '.*'}}`, `{"type":"a"}`, nil, false, false},
		{`{with: {data: {n: 1}}}`, `{"data":{"n":1.0,"more":2}}`, nil, true, true},
		{`{with: {data: {n: 1}}}`, `{"data":[1]}`, nil, true, false},
		{`{with: {data: '${ .n > 1 }'}}`, `{"data":"text"}`, nil, true, false},
		{byID, `{"type":"a","data":{"id":7}}`, nil, true, true},
		{byID, `{"type":"a","data":{}}`, nil, false, false},
		{byID, `{"type":"a","data":{"id":"7"}}`, Bound{"=id": "7"}, true, true},
		{byID, `{"type":"a","data":{"id":7.0}}`, Bound{"=id": "7"}, true, true},
		{byID, `{"type":"a","data":{"id":8}}`, Bound{"=id": "7"}, false, false},
		{byID, `{"type":"a","data":{"id":9007199254740993}}`, Bound{"=id": "9007199254740992"}, false, false},
		{byTwo, `{"type":"a","data":{"id":7,"n":1}}`, Bound{"=id": "7"}, true, true},
		{byTwo, `{"type":"a","data":{"id":8,"n":1}}`, Bound{"=id": "7"}, true, false},
	} {
		filter, e := compileFilter(t, test.filter), event(test.event)
		_, accepted := Accept(filter, e, test.bound, nil, nil)
		if filed := slices.Contains(Of(filter, e, nil), Wanted(filter, test.bound)); filed != test.filed || accepted != test.accepted {
			t.Errorf("%s on %s: filed %v, accepted %v", test.filter, test.event, filed, accepted)
		}
	}
}

func TestShape(t *testing.T) {
	shape := func(correlation string) Topic {
		return Shape(compileFilter(t, `{with: {type: a}, correlate: {id: `+correlation+`}}`))
	}
	if s := shape(`{from: .id, expect: .a}`); s != shape(`{from: .id, expect: .b}`) || s == shape(`{from: .id}`) || s == shape(`{from: .subject, expect: .a}`) {
		t.Error("a shape must follow from, and whether there is an expect")
	}
}

func TestRead(t *testing.T) {
	for text, want := range map[string]string{
		`{"data":{"a":1}}`: `[{"a":1},"eyJhIjoxfQ=="]`, `{"data":"hi"}`: `["hi","aGk="]`, `{"data_base64":"AA=="}`: `["AA==","AA=="]`, `{}`: `[null,null]`,
	} {
		if got := value.Of([]any{Read(event(text), workflow.ReadData), Read(event(text), workflow.ReadRaw)}).Encoded(); string(got) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
