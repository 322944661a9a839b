package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
)

func TestBodiesThatSwellWhenParsedGoOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor(128 << 20)
		receive := func(body string) (*visit, error) {
			v := &visit{Context: t.Context(), door: d, request: httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), writer: httptest.NewRecorder()}
			_, err := v.body(maxInput, "the body")
			return v, err
		}
		rows := "[" + strings.Repeat(`{"n":1},`, 60_000) + "{}]"
		first, err := receive(rows)
		if _, other := receive(`"` + strings.Repeat("x", len(rows)) + `"`); err != nil || other != nil {
			t.Fatalf("rows got %v, and as much text beside them %v", err, other)
		}
		if _, err := receive(rows); err == nil || !strings.Contains(err.Error(), "no memory") {
			t.Errorf("further rows got %v", err)
		}
		first.leave()
		if _, err := receive(rows); err != nil {
			t.Errorf("after the first had left: %v", err)
		}
	})
}
