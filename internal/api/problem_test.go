package api

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

func TestAStartThatMayBeStoredIsRepeatedOnlyWithAKey(t *testing.T) {
	refused := problem.Later(http.StatusServiceUnavailable, time.Second, "not now")
	unknown := errors.Join(refused, store.ErrUnavailable)
	for _, c := range []struct {
		err             error
		key, retryAfter string
	}{{refused, "", "1"}, {unknown, "alert-7", "1"}, {unknown, "", ""}} {
		w := httptest.NewRecorder()
		new(server).refuse(w, inDoubt(c.err, c.key))
		if got := w.Header().Get("Retry-After"); w.Code != http.StatusServiceUnavailable || got != c.retryAfter {
			t.Errorf("%v with the key %q: %d, Retry-After %q", c.err, c.key, w.Code, got)
		}
	}
}
