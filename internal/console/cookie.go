package console

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/internal/vault"
)

const (
	cookieName  = "weir_session"
	sessionLife = 12 * time.Hour
	// purpose keeps anything else that the vault has sealed from passing for a session.
	purpose = "console session\x00"
)

// SessionCookie holds a token, sealed. So any node with the vault's key can
// read it, nothing is stored, and revoking the token ends the session.
func SessionCookie(v *vault.Vault, r *http.Request, token string, now time.Time) *http.Cookie {
	plain := binary.BigEndian.AppendUint64([]byte(purpose), uint64(now.Add(sessionLife).Unix()))
	return cookie(r, base64.RawURLEncoding.EncodeToString(v.Seal(append(plain, token...))), int(sessionLife.Seconds()))
}

// SignedOutCookie takes a session's place in the browser.
func SignedOutCookie(r *http.Request) *http.Cookie { return cookie(r, "", -1) }

func cookie(r *http.Request, value string, maxAge int) *http.Cookie {
	// Origin is the browser's own word on whether a proxy in front speaks TLS.
	secure := r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")
	return &http.Cookie{Name: cookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: secure}
}

// SessionToken returns the token in a request's session, or "" if it has none that is still good.
func SessionToken(v *vault.Vault, r *http.Request, now time.Time) string {
	c, err := r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	sealed, err := base64.RawURLEncoding.DecodeString(c.Value)
	if err != nil || !vault.Sealed(sealed) { // Open would pass plain data through
		return ""
	}
	plain, err := v.Open(sealed)
	rest, ours := bytes.CutPrefix(plain, []byte(purpose))
	if err != nil || !ours || len(rest) < 8 || now.Unix() >= int64(binary.BigEndian.Uint64(rest)) {
		return ""
	}
	return string(rest[8:])
}
