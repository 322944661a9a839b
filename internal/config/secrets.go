package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir/weir/internal/value"
)

var controlEscapes = lazily(`^(?:[^\\]|\\[\\nrt"])*$`)

// ReadSecrets reads names and their values from YAML, JSON, .properties or
// .env. Names are kept as written. No error holds a value.
func ReadSecrets(path string) (map[string]*value.Doc, error) {
	f, err := readFile(path)
	faults := []error{err}
	secrets := map[string]*value.Doc{}
	for _, m := range f.profile {
		if m.Value.Value() == nil {
			faults = append(faults, fmt.Errorf("%s: the secret %.80q has no value; give it one, in quotes if it starts with # or &", f.place(m.Key.Line), m.Key.Text))
		}
		secret := m.Value.Value()
		if spelt, scalar := value.Text(secret); scalar && spelt != m.Value.Text {
			secret = m.Value.Text // +4712345678 or 0xBEEF would be sent as something else
		}
		secrets[m.Key.Text] = value.Of(secret)
	}
	for _, p := range f.properties {
		text, err := p.secret()
		if earlier, twice := secrets[p.key]; err == nil && twice && earlier.Value() != text {
			err = errors.New("is also set above, to another value; keep one of the two")
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: the secret %.80q %w", f.place(p.line), p.key, err))
		}
		secrets[p.key] = value.Of(text)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return secrets, nil
}

// secret is the property's value. Unlike a setting it may have several lines,
// as a PEM key does, which .env files write as \n inside double quotes.
func (p property) secret() (string, error) {
	switch {
	case p.comment > 0:
		return "", errors.New(unclearComment)
	case p.quote == '\'' || !strings.Contains(p.typed, `\`) || !controlEscapes().MatchString(p.typed):
		return p.text, nil
	case p.quote == '"':
		if text, err := jsontext.AppendUnquote(nil, `"`+p.typed+`"`); err == nil {
			return string(text), nil
		}
	}
	return "", errors.New(`has a backslash that could be part of it or an escape; use 'single quotes' to keep it, or "double quotes" for \n to be a new line`)
}
