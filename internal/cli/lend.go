package cli

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/value"
)

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// lendSecrets finds the secrets that definitions declare, in a file and in the
// environment, which wins. They are never stored. One that is missing stops the
// command before anything runs.
func lendSecrets(path string, definitions []definition) (secrets map[string]*value.Doc, err error) {
	secrets = map[string]*value.Doc{}
	if path != "" {
		if secrets, err = config.ReadSecrets(path); err != nil {
			return nil, usage("%w", err)
		}
	}
	// WEIR_SECRET_API_KEY is apiKey, api-key or api_key.
	fold := func(name string) string { return notInVariable.ReplaceAllString(strings.ToUpper(name), "") }
	given := map[string]*value.Doc{}
	for name, secret := range secrets {
		given[fold(name)] = secret
	}
	lent := map[string]*value.Doc{}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(name, "WEIR_SECRET_"); ok && text != "" {
			lent[fold(name)] = secretValue(text)
		}
	}
	for _, d := range definitions {
		for _, name := range d.Secrets {
			if secrets[name] = cmp.Or(lent[fold(name)], secrets[name], given[fold(name)]); secrets[name] == nil {
				variable := "WEIR_SECRET_" + notInVariable.ReplaceAllString(strings.ToUpper(name), "_")
				return nil, &exitError{exitFailed, fmt.Errorf("%s needs the secret %s; set %s, or put it in a file and pass --secrets FILE", d.path, name, variable)}
			}
		}
	}
	return secrets, nil
}

// secretValue reads a JSON object as one, for authentication policies, and all else as text.
func secretValue(text string) *value.Doc {
	if doc, err := value.Parse([]byte(text)); err == nil && doc.Encoded()[0] == '{' {
		return doc
	}
	return value.Of(text)
}
