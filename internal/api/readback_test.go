package api

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/client"
)

func TestALargeReplyWaitsForRoomAndASmallOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor(64 << 20)
		read := func(size int) (*visit, error) {
			v := &visit{Context: t.Context(), door: d}
			_, err := readBack(v, func(size int) int { return size }, func() (int, error) { return size, nil })
			return v, err
		}
		first, err := read(15 << 20)
		if _, small := read(1000); err != nil || small != nil {
			t.Fatal(err, small)
		}
		_, err = read(15 << 20)
		if refusal, _ := err.(*client.Problem); refusal == nil || refusal.Status != http.StatusServiceUnavailable { //nolint:errorlint // it is never wrapped
			t.Fatalf("a second large reply got %v", err)
		}
		go func() { synctest.Wait(); first.leave() }()
		if second, err := read(15 << 20); err != nil || second.held == 0 {
			t.Errorf("after the first had left: %v, holding %d", err, second.held)
		}
	})
}
