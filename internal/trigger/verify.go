package trigger

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/weir/weir/client"
)

// A verifier checks that a request comes from a holder of the key. It asks for
// the body only once the headers are in order. Its errors say what a sender
// can fix, and nothing that depends on the key but that it did not match.
type verifier func(key string, r *http.Request, body func() ([]byte, error)) error

var verifiers = map[string]verifier{client.VerifyToken: verifyToken, client.VerifyGitHub: verifyGitHub, client.VerifyStandard: verifyStandard}

// newKey makes a key that suits every verifier. Thirty bytes need no padding.
func newKey() string {
	for {
		random := make([]byte, 30)
		rand.Read(random)
		// Letters and digits alone survive a URL's password and any configuration file.
		if text := base64.StdEncoding.EncodeToString(random); !strings.ContainsAny(text, "+/") {
			return "whsec_" + text
		}
	}
}

func isStandardKey(key string) bool {
	_, err := webhooks.NewWebhook(key)
	return err == nil
}

func verifyToken(key string, r *http.Request, _ func() ([]byte, error)) error {
	_, token, basic := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); !basic && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	if token == "" {
		return errors.New("this hook needs its key, as Authorization: Bearer KEY or as the password of basic authentication")
	}
	// Comparing hashes hides the key's length too.
	if given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(key)); !hmac.Equal(given[:], wanted[:]) {
		return errors.New("the token is not this hook's key; a token of the API does not work here")
	}
	return nil
}

func verifyGitHub(key string, r *http.Request, body func() ([]byte, error)) error {
	header := r.Header.Get("X-Hub-Signature-256")
	digits, prefixed := strings.CutPrefix(header, "sha256=")
	given, err := hex.DecodeString(digits)
	if header == "" {
		return errors.New("the header X-Hub-Signature-256 is missing; give the webhook this hook's key as its secret in GitHub")
	} else if !prefixed || err != nil || len(given) != sha256.Size {
		return errors.New("the header X-Hub-Signature-256 must be sha256= and 64 hexadecimal digits")
	}
	payload, err := body()
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(key))
	if mac.Write(payload); !hmac.Equal(given, mac.Sum(nil)) {
		return errMismatch
	}
	return nil
}

var errMismatch = errors.New("the signature does not match; check that the sender has this hook's key, and that nothing on the way changes the body")

func verifyStandard(key string, r *http.Request, body func() ([]byte, error)) error {
	for _, name := range []string{webhooks.HeaderWebhookID, webhooks.HeaderWebhookTimestamp, webhooks.HeaderWebhookSignature} {
		if r.Header.Get(name) == "" {
			return errors.New("the header " + name + " is missing; this hook takes Standard Webhooks signatures")
		}
	}
	payload, err := body()
	if err != nil {
		return err
	}
	webhook, err := webhooks.NewWebhook(key)
	if err == nil {
		err = webhook.Verify(payload, r.Header)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, webhooks.ErrInvalidHeaders):
		return errors.New("the header webhook-timestamp must be whole seconds since 1970")
	case errors.Is(err, webhooks.ErrMessageTooOld), errors.Is(err, webhooks.ErrMessageTooNew):
		return errors.New("webhook-timestamp is more than 5 minutes from this server's time; give seconds since 1970, sign each attempt afresh, and check both clocks")
	}
	return errMismatch
}
