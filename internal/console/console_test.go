package console

import (
	"encoding/base64"
	"encoding/binary"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/vault"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestEveryFileIsServedWithItsTypeAndThePolicy(t *testing.T) {
	err := fs.WalkDir(files, "assets", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		request, reply := httptest.NewRequest(http.MethodGet, Path+name, nil), httptest.NewRecorder()
		if Serve(reply, request); reply.Code != http.StatusOK || mediaTypes[path.Ext(name)] == "" || !strings.HasPrefix(reply.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d %v", name, reply.Code, reply.Header())
		}
		request.Header.Set("If-None-Match", reply.Header().Get("ETag"))
		again := httptest.NewRecorder()
		if Serve(again, request); again.Code != http.StatusNotModified {
			t.Errorf("%s again: %d", name, again.Code)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestASessionNeedsTheKeyAndEnds(t *testing.T) {
	key, now := make([]byte, vault.KeySize), time.Now()
	v, otherNode := must(vault.New(key)), must(vault.New(key))
	key[0]++
	request := httptest.NewRequest(http.MethodGet, "https://weir.example/", nil)
	good := SessionCookie(v, request, "token", now)
	if !good.Secure {
		t.Error("under TLS the cookie is not Secure")
	}
	content := append(binary.BigEndian.AppendUint64(nil, 1<<40), "token"...)
	for _, c := range []struct {
		what, value string
		vault       *vault.Vault
		after       time.Duration
		want        string
	}{
		{"on another node", good.Value, otherNode, sessionLife - time.Second, "token"},
		{"too late", good.Value, v, sessionLife, ""},
		{"under another key", good.Value, must(vault.New(key)), 0, ""},
		{"not sealed", base64.RawURLEncoding.EncodeToString(append([]byte(purpose), content...)), v, 0, ""},
		{"sealed as something else", base64.RawURLEncoding.EncodeToString(v.Seal(content)), v, 0, ""},
	} {
		request.Header.Set("Cookie", cookieName+"="+c.value)
		if got := SessionToken(c.vault, request, now.Add(c.after)); got != c.want {
			t.Errorf("%s: got %q", c.what, got)
		}
	}
}

func TestALinkExpires(t *testing.T) {
	st, now := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "weir.db"))), time.Now()
	defer st.Close()
	_, code, _ := strings.Cut(must(NewLink(st, "token", now)).URL, "#code=")
	if token, err := SpendLink(st, code, now.Add(LinkLife)); err == nil {
		t.Errorf("too late, it gives %q", token)
	}
	if token, err := SpendLink(st, code, now.Add(LinkLife-time.Second)); token != "token" {
		t.Errorf("in time, it gives %q, %v", token, err)
	}
}
